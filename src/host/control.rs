//! What a tfbrace in the foreground and its server tell each other.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};

use crate::platform::{Connection, Signal};
use crate::workspace::Flavor;

/// The name under which tfbrace starts itself as a server.
pub const SERVER_NAME: &str = "tfbrace-server";

/// The first message to a server.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Stand beside a command that may start CLIs from `PATH`.
    Wrapper,
    /// Serve the providers of a CLI that is about to be started.
    Cli(CliJob),
    /// Serve the provider that this CLI process has launched tfbrace as.
    Plugin { started_as: OsString, cli: u32 },
}

/// Paths are `OsString`s, which serde keeps whole in any encoding.
#[derive(Serialize, Deserialize)]
pub struct CliJob {
    pub flavor: Flavor,
    pub dir: OsString,
    /// The CLI, or a wrapper that has its name.
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl CliJob {
    pub fn program(&self) -> PathBuf {
        self.program.clone().into()
    }
}

/// From the foreground, about the command that it runs.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Started(u32),
    Ended(Exit),
    /// A signal that came after the command's end, and that the CLIs it left have not had.
    Signalled(Signal),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Exit {
    /// `None` if it died of a signal, or never started.
    pub code: Option<i32>,
    pub was_signalled: bool,
}

impl Exit {
    /// With `-detailed-exitcode`, 2 is a plan with changes.
    pub fn is_success(self) -> bool {
        matches!(self.code, Some(0 | 2))
    }
}

/// From the server.
#[derive(Serialize, Deserialize)]
pub enum Status {
    /// Start the command with this environment.
    Ready(Vec<(OsString, OsString)>),
    /// Print this line for the CLI.
    Handshake(String),
    /// The command must not run, or must not count as a success, for this reason.
    Failed(String),
    /// The work must be done without a server, for this reason.
    Unable(String),
    /// The server stays in the background, so do not wait for its exit.
    Detached,
}

/// One message a line.
pub struct Control(Lines<BufReader<Connection>>);

impl Control {
    pub fn new(connection: Connection) -> Self {
        Self(BufReader::new(connection).lines())
    }

    /// If the other side has gone, [`Self::receive`] says so.
    pub async fn send(&mut self, message: impl Serialize) {
        let mut line = serde_json::to_vec(&message).unwrap_or_default();
        line.push(b'\n');
        let _ = self.0.get_mut().write_all(&line).await;
    }

    /// `None` once the other side has gone. Cancel-safe.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }
}
