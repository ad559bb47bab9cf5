//! `tfbrace run`: guards every Terraform or OpenTofu that a command starts from `PATH`.
//!
//! A private folder of links to tfbrace goes first in `PATH`. Started through one of them, tfbrace
//! stands in for that CLI process: it serves the providers itself, and runs the real CLI with
//! `TF_REATTACH_PROVIDERS`.

mod guard;
mod hosts;
mod reattach;
mod relay;
mod session;
mod stand_in;
pub mod witness;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::Context;

use self::relay::Relay;
use self::session::Session;
pub use self::stand_in::{is_stand_in, stand_in};
use super::{block_on, say};
use crate::environment::Environment;
use crate::platform;
use crate::workspace::Flavor;

/// Guard the providers of every terraform or tofu that COMMAND starts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfbrace run -- terraform apply
  tfbrace run -- tofu -chdir=envs/prod plan -out=prod.plan
  tfbrace run -- terragrunt run --all apply
  tfbrace run -- make deploy

The exit code, the terminal and the signals are COMMAND's own.")]
pub struct Args {
    /// terraform, tofu, or anything that starts them from PATH
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> ExitCode {
    finish((|| {
        let (program, args) = args.command.split_first().context("no command was given")?;
        let env = with_absolute_folders(Environment::current());
        if !platform::CAN_GUARD {
            say("providers cannot be guarded on this system yet, so the command runs unguarded");
            return Ok(command(program.as_ref(), args, &env)
                .status()
                .map_err(not_started(program))?);
        }
        match Flavor::of_program(program.as_ref())
            .filter(|flavor| is_named(program.as_ref(), *flavor))
        {
            Some(flavor) => stand_in::run_cli(flavor, program.as_ref(), args, env),
            None => block_on(run_wrapper(program.as_ref(), args, env))?,
        }
    })())
}

/// The command may change directory, and the user meant the one that they are in.
fn with_absolute_folders(mut env: Environment) -> Environment {
    for name in ["TFBRACE_CRASH_DIR", "TFBRACE_CACHE_DIR"] {
        if let Some(folder) = env.get(name).and_then(|folder| std::path::absolute(folder).ok()) {
            env.set(name, folder);
        }
    }
    env
}

fn is_named(program: &Path, flavor: Flavor) -> bool {
    program.file_name().is_some_and(|name| name == flavor.command())
}

async fn run_wrapper(
    program: &Path,
    args: &[OsString],
    mut env: Environment,
) -> anyhow::Result<ExitStatus> {
    let session = Session::begin(&mut env)?;
    let mut relay = Relay::new(session.dir())?;
    let status = relay.run(command(program, args, &env)).await?;
    // A shell dies of a signal at once, and leaves the CLI that it started to save its state alone.
    if relay.was_signalled() {
        relay.outlast_guards(&session).await;
    }
    if !session.saw_cli() && status.success() {
        say("the command started no terraform or tofu from PATH, so no provider was guarded. \
             A CLI that is started by its full path needs `tfbrace install`");
    }
    Ok(status)
}

fn command(program: &Path, args: &[OsString], env: &Environment) -> Command {
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(env.iter());
    command
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {}. Check its name, and that it is in PATH", self.reason())]
struct NotStarted {
    program: String,
    error: io::Error,
}

impl NotStarted {
    fn reason(&self) -> String {
        match self.error.kind() {
            io::ErrorKind::NotFound => "command not found".into(),
            _ => self.error.to_string(),
        }
    }
}

fn not_started(program: impl AsRef<Path>) -> impl FnOnce(io::Error) -> NotStarted {
    move |error| NotStarted { program: program.as_ref().display().to_string(), error }
}

/// tfbrace's own failures exit as a shell's do, and never with 2, which to `plan
/// -detailed-exitcode` means success.
fn finish(outcome: anyhow::Result<ExitStatus>) -> ExitCode {
    outcome.map(platform::exit_like).unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        ExitCode::from(match error.downcast_ref::<NotStarted>() {
            Some(failure) if failure.error.kind() == io::ErrorKind::NotFound => 127,
            Some(_) => 126,
            None => 1,
        })
    })
}
