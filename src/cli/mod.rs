//! Arguments and terminal output, a file per command.

mod doctor;
mod fix;
mod install;
mod invocation;
mod manual;
mod plugin;
pub mod probe;
mod rules;
mod run;
mod triage;
mod uninstall;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::cache::Cache;
use crate::crash::Program;
use crate::install::Launch;
use crate::plugin::ProviderLog;
use crate::provider::Launcher;
use crate::proxy::{Provider, Proxy};
use crate::rules::Rules;
use crate::workspace::{Origin, Resolved, Workspace};

/// Explains, contains and works around crashes of Terraform and OpenTofu providers
#[derive(Parser)]
#[command(
    name = "tfbrace",
    version,
    after_help = "\
Examples:
  tfbrace run -- terraform apply    Guard one command
  tfbrace fix                       Turn its crashes into rules
  tfbrace triage logs/              Group the crashes in CI logs

`tfbrace COMMAND --help` has more."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Doctor(doctor::Args),
    Fix(fix::Args),
    Rules(rules::Args),
    Triage(triage::Args),
    #[command(hide = true)]
    Manual(manual::Args),
}

/// The name under which tfbrace was started decides what it is.
pub fn main() -> ExitCode {
    let mut args = std::env::args_os();
    let started_as = args.next().unwrap_or_default();
    if started_as == run::witness::NAME {
        return run::witness::main();
    }
    start_logging();
    if let Some(flavor) = run::is_stand_in(Path::new(&started_as)) {
        return run::stand_in(flavor, &args.collect::<Vec<OsString>>());
    }
    if let Some(launch) = Launch::detect(Path::new(&started_as)) {
        return plugin::serve(&launch);
    }
    let outcome = match Cli::parse().command {
        Command::Run(args) => Ok(run::run(args)),
        Command::Install(args) => install::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Triage(args) => triage::run(args),
        Command::Manual(args) => manual::run(args),
    };
    outcome.unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}

/// Only tfbrace's own events pass. Those of its libraries can hold headers and frames.
fn start_logging() {
    if let Ok(filter) = std::env::var("TFBRACE_LOG") {
        let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::TRACE);
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        tracing_subscriber::registry().with(own).with(EnvFilter::new(filter)).with(lines).init();
    }
}

/// A line on stderr, which may have been closed.
fn say(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "tfbrace: {text}");
}

/// One thread serves every call. It is also the one that starts the children, which the kernel
/// ends when it does.
fn block_on<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    crate::platform::raise_descriptor_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime
        .context("cannot start. Check the limits on open files and processes")?
        .block_on(work))
}

/// The proxy for a provider, as the workspace's CLI would run it.
fn guarded(
    workspace: &Workspace,
    found: Resolved,
    log: ProviderLog,
    rules: &Rules,
    cache: &Cache,
) -> Arc<Proxy> {
    let provider = Provider {
        program: Program { name: found.source.to_string(), version: found.version },
        // Any other executable may be a script, which stays the same when its provider changes.
        digest: (found.origin == Origin::Locked).then_some(found.digest),
        launcher: Launcher {
            executable: found.executable,
            dir: workspace.dir.clone(),
            env: workspace.env.clone(),
            log: log.into(),
        },
        cli: workspace.flavor.command(),
    };
    Proxy::new(provider, rules, cache)
}
