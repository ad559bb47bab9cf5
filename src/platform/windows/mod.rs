//! Windows: loopback ports in place of socket files, the console's events in place of signals, and
//! jobs in place of process groups.

mod access_list;
mod account;
mod command;
mod console;
mod files;
mod job;
mod loopback;
mod pipe;
mod processes;
mod unix_only;
mod win32;

use std::io;
use std::os::windows::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use windows_sys::Win32::Foundation::{
    ERROR_BAD_EXE_FORMAT, ERROR_EXE_MACHINE_TYPE_MISMATCH, STATUS_CONTROL_C_EXIT,
};

pub use self::command::{arguments, command, command_name, find_programs, is_script, rename};
pub use self::console::{Signals, end_if_interrupted, release_inherited_files, stderr_of};
pub use self::files::*;
pub use self::job::{Tie, kill_descendants, send_to_group};
pub use self::loopback::{Listener, is_another_user};
pub use self::pipe::{connect_to_child, connect_to_parent};
pub use self::processes::{is_running, younger_processes};
pub use self::unix_only::*;
use super::Signal;

/// A thread waits on each of a provider's two outputs, and tokio's usual limit is 512.
const MOST_THREADS: usize = 8192;

pub fn prepare_process() {
    console::keep_streams_from_children();
}

pub fn new_runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().max_blocking_threads(MOST_THREADS).build()
}

/// A read of a provider's output cannot be cancelled, and its subprocess may keep that open.
pub fn end_runtime(runtime: Runtime) {
    runtime.shutdown_timeout(Duration::from_millis(200));
}

/// The process that started tfbrace, or that started the tfbrace which handed over to this one.
pub fn parent_id() -> Option<u32> {
    let parent = processes::parent_of(std::process::id())?;
    if command::was_renamed() { processes::parent_of(parent) } else { Some(parent) }
}

/// Stands in for the command until it ends, and then exits as it did. It returns only if the
/// command does not start.
pub fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    let _signals = Signals::catch(&[Signal::Interrupt])?;
    let mut child = command.spawn()?;
    let _tie = Tie::new(child.id(), Signal::Terminate);
    end_if_interrupted(child.id());
    std::process::exit(child.wait()?.code().unwrap_or(1))
}

/// Whether a program did not start because the system does not know its format.
pub fn is_foreign_format(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(i32::cast_unsigned);
    matches!(code, Some(ERROR_BAD_EXE_FORMAT | ERROR_EXE_MACHINE_TYPE_MISMATCH))
}

/// The system's own reason for ending a process, such as 0xC0000005 for an access violation.
pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.code().filter(|code| code.cast_unsigned() >> 28 == 0xC)
}

pub fn ended_by(_interrupt: Signal) -> ExitStatus {
    ExitStatus::from_raw(STATUS_CONTROL_C_EXIT.cast_unsigned())
}

/// Whoever kills a process chooses its exit code, so only Ctrl-C can be told.
pub fn was_ended_by(status: ExitStatus, signal: Signal) -> bool {
    signal == Signal::Interrupt && status == ended_by(signal)
}

/// Ends as a command did. An exit code has 32 bits here, and `ExitCode` holds eight.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or(1);
    u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
}
