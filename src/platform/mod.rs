//! What differs between operating systems: folders, files, sockets, signals and processes.

mod connection;
mod file_locks;
mod files;
mod folders;
mod named_socket;
mod names;
mod process;
#[cfg(target_os = "linux")]
pub mod procfs;
mod signal;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use connection::{Address, Connection};
pub use file_locks::{keeps_a_file_from_another, locks_a_file};
pub use files::*;
pub use folders::*;
pub use named_socket::{HAS_NAMED_SOCKETS, NamedSocket, Peer};
pub use process::*;
pub use signal::Signal;
pub use system::*;
