//! Starting the user's command, and ending as it did.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use super::notice::say;
use crate::environment::Environment;
use crate::platform;

pub fn command(program: &Path, args: &[OsString], env: &Environment) -> Command {
    let mut command = platform::command(program, args, env);
    command.env_clear().envs(env.iter());
    command
}

/// Replaces tfbrace with the command.
pub fn become_command(mut command: Command) -> anyhow::Result<ExitStatus> {
    platform::with_first_limits(&mut command);
    Ok(platform::exec(&mut command).map_err(not_started(command.get_program()))?)
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {}", self.reason_and_hint())]
pub struct NotStarted {
    program: String,
    error: io::Error,
}

impl NotStarted {
    fn reason_and_hint(&self) -> String {
        match self.error.kind() {
            io::ErrorKind::NotFound => {
                "command not found. Check its name, and that it is in PATH".into()
            }
            _ => format!("{}. Check that it is a program that you may run", self.error),
        }
    }
}

pub fn not_started(program: impl AsRef<Path>) -> impl FnOnce(io::Error) -> NotStarted {
    move |error| NotStarted { program: program.as_ref().display().to_string(), error }
}

/// tfbrace's own failures exit as a shell's do, and never with 2, which to `plan
/// -detailed-exitcode` means success.
pub fn exit_code(outcome: anyhow::Result<ExitStatus>) -> ExitCode {
    outcome.map(platform::exit_like).unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        ExitCode::from(match error.downcast_ref::<NotStarted>() {
            Some(failure) if failure.error.kind() == io::ErrorKind::NotFound => 127,
            Some(_) => 126,
            None => 1,
        })
    })
}
