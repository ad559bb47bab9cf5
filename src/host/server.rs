//! The server: a second tfbrace process, which is the providers' parent.
//!
//! Whoever started tfbrace waits only for the process in the foreground. The server can therefore
//! stay for as long as any CLI needs it. It leads a process group of its own, which the providers
//! share, so that a signal to the job does not end them before the CLI has saved its state.

use std::process::ExitCode;

use super::control::{Control, Job};
use super::runtime::block_on;
use super::{command_server, plugin_server};
use crate::platform::{self, Signal, Signals};

pub fn main() -> ExitCode {
    match block_on(serve()).flatten() {
        Ok(()) => ExitCode::SUCCESS,
        // The foreground tells the user.
        Err(_) => ExitCode::FAILURE,
    }
}

async fn serve() -> anyhow::Result<()> {
    // These are meant for the providers' subprocesses.
    let _ignored = Signals::catch(&[Signal::Interrupt, Signal::Terminate, Signal::HangUp])?;
    let mut control = Control::new(platform::connect_to_parent()?);
    match control.receive().await {
        Some(Job::Wrapper) => command_server::serve(None, control).await,
        Some(Job::Cli(job)) => command_server::serve(Some(job), control).await,
        Some(Job::Plugin { started_as, cli }) => {
            plugin_server::serve(started_as.as_ref(), cli, control).await;
        }
        None => {}
    }
    Ok(())
}
