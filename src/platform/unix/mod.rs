//! Linux and macOS.

#[cfg(any(test, target_os = "macos"))]
mod darwin;
mod decoy;
mod files;
mod loopback;
mod signals;
mod socket;
mod start;
mod terminal;
mod tie;

pub use std::env::args_os as arguments;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use tokio::runtime::{Builder, Runtime};

#[cfg(target_os = "macos")]
pub use self::darwin::started_with;
pub use self::decoy::Decoy;
pub use self::files::*;
pub use self::loopback::is_another_user;
use self::signals::native;
pub use self::signals::{
    Signals, SuspendedTogether, has_split_off, is_in_group, leads_group, send, send_to_group,
};
pub use self::socket::{LastingPath, Listener, connect, connect_to_child, connect_to_parent};
pub use self::start::{
    command, command_name, descriptor_limit, find_programs, in_group, is_script, probe_program,
    raise_descriptor_limit, rename, tie_to_this_process, with_first_limits, without_shell_fallback,
};
pub use self::terminal::{
    has_terminal, release_inherited_files, release_stderr, share_terminal, stderr_of,
};
pub use self::tie::Tie;
use super::Signal;

pub fn prepare_process() {
    signals::keep_exit_statuses();
}

pub fn new_runtime() -> io::Result<Runtime> {
    raise_descriptor_limit();
    Builder::new_current_thread().enable_all().build()
}

pub fn end_runtime(_runtime: Runtime) {}

/// A command starts in an instant here, so it misses no interrupt.
pub fn end_if_interrupted(_child: u32) {}

/// For a process that has done its work, and will only wait from now on.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only releases pages that the allocator holds free.
    unsafe {
        libc::malloc_trim(0)
    };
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
