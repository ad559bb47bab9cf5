//! What differs between operating systems: folders, files, sockets, signals and processes.

mod files;
mod folders;
mod process;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod system;

pub use files::*;
pub use folders::*;
pub use process::*;
pub use system::*;
use tokio::io::{AsyncRead, AsyncWrite};

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub type Connection = Box<dyn Io>;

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
