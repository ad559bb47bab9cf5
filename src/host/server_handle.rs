//! The foreground's hold on its server.

use std::process::Command;

use anyhow::{Context, ensure};
use tokio::process::Child;
use tokio::task::JoinSet;

use super::control::{Control, Job, SERVER_NAME};
use super::notice::say;
use crate::environment::Environment;
use crate::platform::{self, Signal, SuspendedTogether};

pub struct ServerHandle {
    pub control: Control,
    /// It leads the process group of the providers and their subprocesses.
    pub pid: u32,
    process: Child,
    _suspended: Option<SuspendedTogether>,
    _terminal: JoinSet<Option<()>>,
}

impl ServerHandle {
    /// The error says why nothing can be guarded.
    pub async fn start(job: Job, env: &Environment) -> anyhow::Result<Self> {
        ensure!(
            platform::can_inspect_processes(),
            "tfbrace cannot inspect processes here. On Linux, it needs /proc to be mounted"
        );
        let mut server = Self::spawn(env).context("tfbrace cannot start its server process")?;
        server.control.send(job).await;
        Ok(server)
    }

    fn spawn(env: &Environment) -> anyhow::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        platform::rename(&mut command, SERVER_NAME);
        command.env_clear().envs(env.iter());
        platform::in_group(&mut command, None);
        platform::with_first_limits(&mut command);
        let control = Control::new(platform::connect_to_child(&mut command)?);
        let process = tokio::process::Command::from(command).spawn()?;
        let pid = process.id().context("it has ended")?;
        let mut _terminal = JoinSet::new();
        _terminal.spawn(platform::share_terminal(pid));
        Ok(Self { control, pid, process, _suspended: SuspendedTogether::with(pid), _terminal })
    }

    /// Waits for a server that has done its work, or has died.
    pub async fn wait(mut self) {
        if let Some(status) = self.process.wait().await.ok().filter(|status| !status.success()) {
            platform::send_to_group(self.pid, Signal::Kill);
            say(format_args!(
                "its server process ended unexpectedly ({status}), and took the providers with it"
            ));
        }
    }

    /// Has the server end at once, with all that it has started.
    pub async fn abandon(mut self) {
        drop(self.control);
        let _ = self.process.wait().await;
    }
}
