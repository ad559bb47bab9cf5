//! What Windows has no counterpart of, or no need for.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::platform::{Connection, Signal};

fn unsupported<T>(what: &str) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, format!("tfbrace uses no {what} on Windows")))
}

/// Making one takes a right that most users lack.
pub fn link(_target: &Path, _name: &Path) -> io::Result<()> {
    unsupported("symbolic links")
}

/// While a program runs, its other names could be neither deleted nor replaced.
pub fn hard_link_program(_program: &Path, _name: &Path) -> io::Result<()> {
    unsupported("hard links")
}

pub async fn connect(_socket: &Path) -> io::Result<Connection> {
    unsupported("socket files")
}

pub fn spare_socket_dir(_temp_dir: &Path) -> Option<&'static Path> {
    None
}

/// An open file cannot be deleted, so its own name lasts.
pub struct LastingPath {
    pub path: PathBuf,
}

impl LastingPath {
    pub fn to(file: &Path) -> io::Result<Self> {
        Ok(Self { path: file.into() })
    }
}

/// A folder's access list is what keeps others out.
pub fn is_own(_: &Metadata) -> bool {
    true
}

pub use {is_own as is_owner_of, is_own as is_private};

pub fn changes_user(_program: &Path) -> bool {
    false
}

pub fn largest_file() -> u64 {
    u64::MAX
}

pub fn descriptor_limit() -> u64 {
    u64::MAX
}

pub fn raise_descriptor_limit() {}

pub fn with_first_limits(_command: &mut Command) {}

pub fn return_free_memory() {}

/// No server here outlives its launch with work still to do.
pub fn release_stderr() -> io::Result<()> {
    Ok(())
}

pub fn without_shell_fallback(_command: &mut Command) -> io::Result<()> {
    Ok(())
}

/// A `Tie` does it, once the child has started.
pub fn tie_to_this_process(_command: &mut Command, _signal: Signal) {}

/// An interrupt always reaches the whole console, so there is nothing to pass on.
pub fn send(_pid: u32, _signal: Signal) {}

/// For the same reason, no probe has to find out whom it reached.
pub fn probe_program() -> io::Result<PathBuf> {
    unsupported("probe for signals")
}

/// A new process group would have Ctrl-C turned off, for the providers' subprocesses too.
pub fn in_group(_command: &mut Command, _leader: Option<u32>) {}

pub fn leads_group() -> bool {
    false
}

pub fn has_split_off(_child: u32) -> bool {
    false
}

pub fn grandchildren_in_group(_leader: u32) -> Vec<u32> {
    Vec::new()
}

/// Every process of a console may use it at any time, so it never has to be lent.
pub fn has_terminal() -> bool {
    false
}

pub async fn share_terminal(_child: u32) -> Option<()> {
    None
}

pub enum SuspendedTogether {}

impl SuspendedTogether {
    pub fn with(_child: u32) -> Option<Self> {
        None
    }
}

/// The CLI takes a process that has exited for gone, whoever still holds its ID.
pub enum Decoy {}

impl Decoy {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn id(&self) -> i64 {
        match *self {}
    }

    pub fn group_id(&self) -> Option<i64> {
        match *self {}
    }
}
