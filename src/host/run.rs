//! `tfbrace run`: guards every Terraform or OpenTofu that a command starts from `PATH`.
//!
//! A private folder goes first in `PATH`, with tfbrace under each CLI's name. Started so, tfbrace
//! stands in for that CLI process: it serves the providers itself, and runs the real CLI with
//! `TF_REATTACH_PROVIDERS`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Context;

use super::command::become_command;
use super::control::Job;
use super::foreground::run_with_server;
use super::stand_in::{is_stand_in, run_cli};
use crate::environment::{Environment, REHEARSE_VARIABLE};

pub fn run(words: &[OsString], rehearses: bool) -> anyhow::Result<ExitStatus> {
    let (program, args) = words.split_first().context("no command was given")?;
    let (program, mut env) = (Path::new(program), with_absolute_folders(Environment::current()));
    if rehearses {
        env.set(REHEARSE_VARIABLE, "on");
    }
    match is_stand_in(program) {
        Some(flavor) => run_cli(flavor, program, args, env),
        None => run_with_server(Job::Wrapper, program, args, &env, become_command),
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
