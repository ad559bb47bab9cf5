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
    /// `None` if another process started the server.
    child: Option<ServerChild>,
    _idle: Option<(ServerChild, Control)>,
    _suspended: Option<SuspendedTogether>,
}

/// A child whose process group may use the terminal.
struct ServerChild {
    process: Child,
    pid: u32,
    _terminal: JoinSet<Option<()>>,
}

impl ServerHandle {
    /// The error says why nothing can be guarded.
    pub async fn start(job: Job, env: &Environment) -> anyhow::Result<Self> {
        ensure!(
            platform::can_inspect_processes(),
            "tfbrace cannot inspect processes here. On Linux, it needs /proc to be mounted"
        );
        let (child, mut control) =
            ServerChild::spawn(None, env).context("tfbrace cannot start its server process")?;
        let (pid, _suspended) = (child.pid, SuspendedTogether::with(child.pid));
        control.send(job).await;
        Ok(Self { control, pid, child: Some(child), _idle: None, _suspended })
    }

    /// For a server whose parent has gone. The kernel keeps Ctrl-Z and the terminal from a group with
    /// no parent in the session, so a child that is given no job joins the server's.
    pub fn take_over(control: Control, pid: u32, env: &Environment) -> Self {
        let _idle = platform::has_terminal().then(|| ServerChild::spawn(Some(pid), env).ok());
        let (_idle, _suspended) = (_idle.flatten(), SuspendedTogether::with(pid));
        Self { control, pid, child: None, _idle, _suspended }
    }

    /// Waits for a server that has done its work, or has died.
    pub async fn wait(self) {
        let status = match self.child {
            Some(mut child) => match child.process.wait().await {
                Ok(status) if !status.success() => format!(" ({status})"),
                _ => return,
            },
            // Had it done its work, it would have said so.
            None => String::new(),
        };
        platform::send_to_group(self.pid, Signal::Kill);
        say(format_args!(
            "its server process ended unexpectedly{status}, and took the providers with it"
        ));
    }

    /// Has the server end at once, with all that it has started.
    pub async fn abandon(self) {
        drop(self.control);
        if let Some(mut child) = self.child {
            let _ = child.process.wait().await;
        }
    }
}

impl ServerChild {
    /// In the group of this leader, or else in a new one.
    fn spawn(leader: Option<u32>, env: &Environment) -> anyhow::Result<(Self, Control)> {
        let mut command = Command::new(std::env::current_exe()?);
        platform::rename(&mut command, SERVER_NAME);
        command.env_clear().envs(env.iter());
        platform::in_group(&mut command, leader);
        platform::with_first_limits(&mut command);
        let control = Control::new(platform::connect_to_child(&mut command)?);
        let process = tokio::process::Command::from(command).spawn()?;
        let pid = process.id().context("it has ended")?;
        let mut _terminal = JoinSet::new();
        _terminal.spawn(platform::share_terminal(pid));
        Ok((Self { process, pid, _terminal }, control))
    }
}
