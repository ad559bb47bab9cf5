//! A process that does nothing, in tfbrace's process group.
//!
//! A signal for the whole group has reached the CLI too, and a second one would end it without
//! saving its state. A signal for tfbrace alone has to be passed on. The two look the same, so
//! tfbrace asks whether its probe has died. The probe also clears up if tfbrace is killed.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::session::live_guards;
use crate::platform::{self, Signal};

/// Without "tfbrace" in it, so that `pkill tfbrace` is a signal for tfbrace alone.
pub const NAME: &str = "group-signal-probe";

pub struct GroupSignalProbe {
    folder: PathBuf,
    process: Child,
}

impl GroupSignalProbe {
    /// `folder` is tfbrace's private one.
    pub fn start(folder: &Path) -> std::io::Result<Self> {
        platform::link(&std::env::current_exe()?, &folder.join(NAME))?;
        Ok(Self { folder: folder.into(), process: spawn(folder)? })
    }

    /// Whether the whole group has had a signal since the last call. A probe with a signal
    /// pending never answers, however slow the machine is.
    pub async fn saw_signal(&mut self) -> bool {
        let ping = async {
            self.process.stdin.as_mut()?.write_u8(0).await.ok()?;
            self.process.stdout.as_mut()?.read_u8().await.ok()
        };
        if ping.await.is_some() {
            return false;
        }
        if let Ok(process) = spawn(&self.folder) {
            self.process = process;
        }
        true
    }
}

fn spawn(folder: &Path) -> std::io::Result<Child> {
    let mut command = std::process::Command::new(folder.join(NAME));
    platform::rename(&mut command, NAME);
    command.current_dir(folder).env_clear();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Command::from(command).kill_on_drop(true).spawn()
}

/// The probe's own life. Its input ends only if tfbrace has died.
pub fn main() -> ExitCode {
    let mut byte = [0];
    while std::io::stdin().read_exact(&mut byte).is_ok() {
        let _ = std::io::stdout().write_all(&byte).and_then(|()| std::io::stdout().flush());
    }
    if let Some(folder) =
        std::env::current_dir().ok().filter(|folder| platform::is_private_dir(folder))
    {
        live_guards(&folder)
            .into_iter()
            .for_each(|pid| platform::send(pid, Signal::EnsureStopping));
        let _ = std::fs::remove_dir_all(folder);
    }
    ExitCode::SUCCESS
}
