//! A process that does nothing, and so shows which signals a process group has had.
//!
//! A signal for the whole group has reached the CLI too, and a second one would end it without
//! saving its state. A signal for tfbrace alone has to be passed on. The two look the same, so
//! tfbrace asks whether its probe has died.

use std::io::{self, Read, Write};
use std::process::{ExitCode, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::platform;

/// Without "tfbrace" in it, so that `pkill tfbrace` is a signal for tfbrace alone.
pub const NAME: &str = "group-signal-probe";

pub struct GroupSignalProbe(Child);

impl GroupSignalProbe {
    /// In the group of this leader, or else in tfbrace's own.
    pub fn start(leader: Option<u32>) -> io::Result<Self> {
        let mut command = std::process::Command::new(platform::probe_program()?);
        platform::rename(&mut command, NAME);
        if leader.is_some() {
            platform::in_group(&mut command, leader);
        }
        // With no variable at all, it would look like a process that is still starting.
        command.env_clear().env("PATH", "/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Command::from(command).kill_on_drop(true).spawn().map(Self)
    }

    pub fn id(&self) -> Option<u32> {
        self.0.id()
    }

    /// A probe with a signal pending never answers, however slow the machine is.
    pub async fn is_alive(&mut self) -> bool {
        let ping = async {
            self.0.stdin.as_mut()?.write_u8(0).await.ok()?;
            self.0.stdout.as_mut()?.read_u8().await.ok()
        };
        ping.await.is_some()
    }
}

/// The probe's own life. Its input ends when tfbrace does.
pub fn main() -> ExitCode {
    let mut byte = [0];
    while io::stdin().read_exact(&mut byte).is_ok() {
        let _ = io::stdout().write_all(&byte).and_then(|()| io::stdout().flush());
    }
    ExitCode::SUCCESS
}
