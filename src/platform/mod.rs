//! What differs between operating systems: folders, files, sockets, signals and processes.

mod files;
mod folders;
mod process;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::net::SocketAddr;
use std::path::PathBuf;

pub use files::*;
pub use folders::*;
pub use process::*;
pub use system::*;
use tokio::io::{AsyncRead, AsyncWrite};

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub type Connection = Box<dyn Io>;

/// Where a plugin listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

impl Address {
    /// The network and the address, as Go spells them.
    pub fn parts(&self) -> (&'static str, String) {
        match self {
            Self::Unix(path) => ("unix", path.display().to_string()),
            Self::Tcp(address) => ("tcp", address.to_string()),
        }
    }
}

/// Starts the name of a [`PrivateDir`]. With a dot, so that `rm -rf "$TMPDIR"/*` spares the folder.
const PRIVATE_PREFIX: &str = ".tfbrace-run.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Signal {
    Interrupt,
    Terminate,
    HangUp,
    Quit,
    Kill,
    Pause,
    Resume,
    User1,
    User2,
    Alarm,
    /// tfbrace's own: "have the CLI stop gracefully, unless it has been told to already".
    EnsureStopping,
}
