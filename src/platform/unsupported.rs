//! Systems without Unix sockets and signals. Commands run unguarded, and say so.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use super::{Connection, Signal};

pub const CAN_GUARD: bool = false;

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        "providers cannot be guarded on this system yet",
    ))
}

pub fn private_dir() -> io::Result<tempfile::TempDir> {
    unsupported()
}

pub fn spare_socket_dir(_temp_dir: &Path) -> Option<&'static Path> {
    None
}

pub fn is_private_dir(_path: &Path) -> bool {
    false
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn largest_file() -> u64 {
    u64::MAX
}

/// The profile's access list is what keeps others out.
pub fn is_own(_: &std::fs::Metadata) -> bool {
    true
}

pub use is_own as is_private;
pub use is_own as is_owner_of;

pub fn changes_user(_program: &Path) -> bool {
    false
}

pub fn return_free_memory() {}

pub fn link(_target: &Path, _name: &Path) -> io::Result<()> {
    unsupported()
}

pub async fn connect(_socket: &Path) -> io::Result<Connection> {
    unsupported()
}

pub fn connect_to_child(_command: &mut Command) -> io::Result<Connection> {
    unsupported()
}

pub fn connect_to_parent() -> io::Result<Connection> {
    unsupported()
}

pub struct LastingPath {
    pub path: PathBuf,
}

impl LastingPath {
    pub fn to(file: &Path) -> io::Result<Self> {
        Ok(Self { path: file.into() })
    }
}

pub struct Listener;

impl Listener {
    pub async fn bind(_socket: &Path) -> io::Result<Self> {
        unsupported()
    }

    pub fn address(&self) -> &Path {
        Path::new("")
    }

    pub async fn accept(&self) -> io::Result<(Connection, Option<u32>)> {
        unsupported()
    }
}

pub fn split_variable(entry: &OsStr) -> Option<(OsString, OsString)> {
    entry.to_str()?.split_once('=').map(|(name, value)| (name.into(), value.into()))
}

pub fn send(_pid: u32, _signal: Signal) {}

pub fn parent_id() -> Option<u32> {
    None
}

pub fn send_to_group(_leader: u32, _signal: Signal) {}

pub fn is_in_group(_pid: u32, _leader: u32) -> bool {
    false
}

pub fn leads_group() -> bool {
    false
}

pub fn has_split_off(_child: u32) -> bool {
    false
}

pub fn keep_exit_statuses() {}

pub struct SuspendedTogether;

impl SuspendedTogether {
    pub fn with(_child: u32) -> Option<Self> {
        None
    }
}

pub struct Decoy;

impl Decoy {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn id(&self) -> i64 {
        std::process::id().into()
    }

    pub fn group_id(&self) -> Option<i64> {
        None
    }
}

pub fn descriptor_limit() -> u64 {
    u64::MAX
}

pub fn raise_descriptor_limit() {}

pub fn with_first_limits(_command: &mut Command) {}

pub fn without_shell_fallback(_command: &mut Command) -> io::Result<()> {
    Ok(())
}

pub fn is_foreign_format(_error: &io::Error) -> bool {
    false
}

pub fn in_group(_command: &mut Command, _leader: Option<u32>) {}

pub fn own_program_unnamed() -> io::Result<PathBuf> {
    unsupported()
}

pub fn has_terminal() -> bool {
    false
}

pub fn stderr_of(_pid: u32) -> Option<std::fs::File> {
    None
}

pub fn release_inherited_files() -> io::Result<()> {
    unsupported()
}

pub async fn share_terminal(_child: u32) -> Option<()> {
    None
}

pub fn rename(_command: &mut Command, _name: impl AsRef<OsStr>) {}

pub fn tie_to_this_process(_command: &mut Command, _signal: Signal) {}

pub fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

pub fn ending_signal(_status: ExitStatus) -> Option<i32> {
    None
}

pub fn ended_by(_signal: Signal) -> ExitStatus {
    ExitStatus::default()
}

pub fn was_ended_by(_status: ExitStatus, _signal: Signal) -> bool {
    false
}

pub fn exit_like(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

pub struct Signals;

impl Signals {
    pub fn catch(_wanted: &[Signal]) -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn next(&mut self) -> Signal {
        std::future::pending().await
    }
}
