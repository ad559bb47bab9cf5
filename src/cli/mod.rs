//! Arguments and terminal output, a file per command.

mod doctor;
mod fix;
mod install;
mod manual;
pub mod probe;
mod rules;
mod run;
mod scan;
mod triage;
mod uninstall;

use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::host::{self, say};
use crate::install::Launch;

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
    Scan(scan::Args),
    #[command(hide = true)]
    Manual(manual::Args),
}

/// The name under which tfbrace was started decides what it is.
pub fn main() -> ExitCode {
    let mut args = crate::platform::arguments();
    let started_as = args.next().unwrap_or_default();
    if started_as == host::group_probe::NAME {
        return host::group_probe::main();
    }
    crate::platform::prepare_process();
    start_logging();
    if started_as == host::SERVER_NAME {
        return host::server::main();
    }
    let (started_as, args) = (Path::new(&started_as), Vec::from_iter(args));
    if let Some(flavor) = host::is_stand_in(started_as) {
        return host::exit_code(host::stand_in(flavor, started_as, &args));
    }
    if let Some(launch) = Launch::detect(started_as) {
        return host::plugin::serve(&launch, started_as, &args);
    }
    let outcome = match Cli::parse().command {
        Command::Run(args) => Ok(run::run(args)),
        Command::Install(args) => install::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Triage(args) => triage::run(args),
        Command::Scan(args) => scan::run(args),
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
        match filter.parse::<Targets>() {
            Ok(wanted) => tracing_subscriber::registry().with(own).with(wanted).with(lines).init(),
            Err(error) => say(format_args!("TFBRACE_LOG is ignored: {error}. Try `debug`")),
        }
    }
}
