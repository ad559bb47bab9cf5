mod decoy;
mod signals;
mod socket;
mod start;
mod terminal;

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use rustix::process;

pub use self::decoy::Decoy;
use self::signals::native;
pub use self::signals::{
    Signals, SuspendedTogether, has_split_off, is_in_group, keep_exit_statuses, leads_group, send,
    send_to_group,
};
pub use self::socket::{LastingPath, Listener, connect, connect_to_child, connect_to_parent};
pub use self::start::{
    descriptor_limit, in_group, own_program_unnamed, raise_descriptor_limit, rename,
    tie_to_this_process, with_first_limits, without_shell_fallback,
};
pub use self::terminal::{has_terminal, release_inherited_files, share_terminal, stderr_of};
use super::Signal;

pub const CAN_GUARD: bool = true;

/// A socket's whole path has to fit in about a hundred bytes.
const LONGEST_TEMP_DIR: usize = 64;
const LONGEST_PLUGIN_DIR: usize = 86;
/// With a dot, so that `rm -rf "$TMPDIR"/*` spares the folder.
const PRIVATE_PREFIX: &str = ".tfbrace-run.";
const SPARE_TEMP_DIR: &str = "/tmp";

/// A temporary folder that no other user can enter, with a path short enough for sockets.
pub fn private_dir() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PRIVATE_PREFIX).permissions(std::fs::Permissions::from_mode(0o700));
    let usual = std::path::absolute(std::env::temp_dir())?;
    // The folder also goes into PATH, and into JSON.
    let is_usable =
        usual.to_str().is_some_and(|path| path.len() <= LONGEST_TEMP_DIR && !path.contains(':'));
    let preferred = is_usable.then(|| builder.tempdir_in(usual).ok()).flatten();
    preferred.map_or_else(|| builder.tempdir_in(SPARE_TEMP_DIR), Ok)
}

/// Another place for a provider's socket, if it could not be made in this temporary folder.
pub fn spare_socket_dir(temp_dir: &Path) -> Option<&'static Path> {
    let is_usable = temp_dir.as_os_str().len() <= LONGEST_PLUGIN_DIR && temp_dir.is_dir();
    (!is_usable).then_some(Path::new(SPARE_TEMP_DIR))
}

pub fn is_private_dir(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(PRIVATE_PREFIX.as_bytes()))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A write past `ulimit -f` does not fail: it kills the process.
pub fn largest_file() -> u64 {
    process::getrlimit(process::Resource::Fsize).current.unwrap_or(u64::MAX)
}

pub fn is_owner_of(metadata: &Metadata) -> bool {
    metadata.uid() == process::geteuid().as_raw()
}

/// Whether the program runs as its owner or its group, whoever starts it.
pub fn changes_user(program: &Path) -> bool {
    program.metadata().is_ok_and(|metadata| metadata.mode() & 0o6000 != 0)
}

/// For a process that has done its work, and will only wait from now on.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only releases pages that the allocator holds free.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The group may write, as it may to any folder that was made under umask 002.
pub fn is_own(metadata: &Metadata) -> bool {
    is_owner_of(metadata) && metadata.mode() & 0o002 == 0
}

pub fn is_private(metadata: &Metadata) -> bool {
    is_own(metadata) && metadata.mode() & 0o020 == 0
}

pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

/// Splits `NAME=value`, whatever its encoding.
pub fn split_variable(entry: &OsStr) -> Option<(OsString, OsString)> {
    let mut halves = entry.as_bytes().splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
    Some((halves.next()?.into(), halves.next()?.into()))
}

pub fn parent_id() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

/// Becomes the command. It returns only if that fails.
pub fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    Err(command.exec())
}

/// Whether a program did not start because the kernel does not know its format.
pub fn is_foreign_format(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ENOEXEC)
}

pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

pub fn ended_by(signal: Signal) -> ExitStatus {
    ExitStatus::from_raw(native(signal).as_raw())
}

pub fn was_ended_by(status: ExitStatus, signal: Signal) -> bool {
    status.signal() == Some(native(signal).as_raw())
}

/// Ends as a command did. A shell tells a death by Ctrl-C from an exit, and stops its loop for it.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    if [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL, libc::SIGPIPE].contains(&signal) {
        // SAFETY: restoring a signal's default action and raising it touch no memory of ours.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(128u8.wrapping_add(signal as u8))
}
