//! `tfbrace run`: guards every Terraform or OpenTofu that a command starts from `PATH`.
//!
//! A private folder of links to tfbrace goes first in `PATH`. Started through one of them, tfbrace
//! stands in for that CLI process: it serves the providers itself, and runs the real CLI with
//! `TF_REATTACH_PROVIDERS`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Context;

use super::arguments::Invocation;
use super::command::{command, not_started};
use super::notice::say;
use super::runtime::block_on;
use super::session::Session;
use super::signals::SignalForwarder;
use super::stand_in::{self, is_stand_in};
use crate::environment::Environment;
use crate::platform;
use crate::proxy::rules::SavedPlan;

pub fn run(words: &[OsString]) -> anyhow::Result<ExitStatus> {
    let (program, args) = words.split_first().context("no command was given")?;
    let env = with_absolute_folders(Environment::current());
    if !platform::CAN_GUARD {
        let Invocation { chdir, plan_file, .. } = Invocation::parse(args, &env);
        if let Some(file) = plan_file {
            SavedPlan::to_apply(&chdir.join(file))?.check_guarded(&[])?;
        }
        say("providers cannot be guarded on this system yet, so the command runs unguarded");
        return Ok(command(program.as_ref(), args, &env).status().map_err(not_started(program))?);
    }
    match is_stand_in(program.as_ref()) {
        Some(flavor) => stand_in::run_cli(flavor, program.as_ref(), args, env),
        None => block_on(run_wrapper(program.as_ref(), args, env))?,
    }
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

async fn run_wrapper(
    program: &Path,
    args: &[OsString],
    mut env: Environment,
) -> anyhow::Result<ExitStatus> {
    let session = Session::begin(&mut env)?;
    let mut forwarder = SignalForwarder::new(session.dir())?;
    let status = forwarder.run(command(program, args, &env)).await?;
    // A shell dies of a signal at once, and leaves the CLI that it started to save its state alone.
    if forwarder.was_signalled() {
        forwarder.outlast_guards(&session).await;
    }
    if !session.saw_cli() && status.success() {
        say("the command started no terraform or tofu from PATH, so no provider was guarded. \
             A CLI that is started by its full path needs `tfbrace install`");
    }
    Ok(status)
}
