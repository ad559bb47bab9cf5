//! Ctrl-C, Ctrl-Break and the standard streams.
//!
//! Windows gives either key to every process of the console. tfbrace starts nothing in another
//! console or process group, and passes nothing on, so the CLI gets each exactly once. tfbrace's
//! own processes only have to survive them.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, IntoRawHandle};
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{
    CloseHandle, HANDLE_FLAG_INHERIT, STATUS_CONTROL_C_EXIT, SetHandleInformation,
};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE,
    STD_OUTPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle,
};
use windows_sys::Win32::System::Threading::{PROCESS_TERMINATE, TerminateProcess};
use windows_sys::core::BOOL;

use super::processes;
use super::win32::check;
use crate::platform::Signal;

const STREAMS: [STD_HANDLE; 3] = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];

static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static INTERRUPTS: Notify = Notify::const_new();

pub struct Signals(());

impl Signals {
    /// From now on both keys are only reported. There is nothing else to catch. A closed window ends
    /// tfbrace, as it does the CLI.
    pub fn catch(_wanted: &[Signal]) -> io::Result<Self> {
        // Children would inherit "ignore Ctrl-C", but they inherit no handler.
        // SAFETY: the handler is a function, and so lasts as long as the process.
        check(unsafe { SetConsoleCtrlHandler(Some(on_event), 1) }).map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        INTERRUPTS.notified().await;
        Signal::Interrupt
    }
}

/// It runs on a thread of its own.
extern "system" fn on_event(event: u32) -> BOOL {
    let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    if is_key {
        WAS_INTERRUPTED.store(true, Ordering::SeqCst);
        INTERRUPTS.notify_one();
    }
    is_key.into()
}

/// Call this as soon as the command has been started. Starting can take a second while a virus
/// scanner reads the program, and a key that was pressed meanwhile has not reached it.
pub fn end_if_interrupted(child: u32) {
    if WAS_INTERRUPTED.load(Ordering::SeqCst)
        && let Ok(child) = processes::open(child, PROCESS_TERMINATE)
    {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(child.as_raw_handle(), STATUS_CONTROL_C_EXIT.cast_unsigned()) };
    }
}

/// A child would get these besides the streams that it is given, and keep their readers waiting.
pub fn keep_streams_from_children() {
    for stream in STREAMS {
        // SAFETY: it changes one flag of the handle, and fails if there is none.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Puts the null device in a stream's place.
pub fn close_stream(stream: STD_HANDLE) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("NUL")?;
    // SAFETY: the standard library looks a stream's handle up each time that it uses it. The old
    // one is closed only if no other stream has it.
    unsafe {
        let old = GetStdHandle(stream);
        check(SetStdHandle(stream, null.into_raw_handle()))?;
        if STREAMS.iter().all(|other| GetStdHandle(*other) != old) {
            CloseHandle(old);
        }
    }
    Ok(())
}

/// Lets go of the streams and of the working directory, so that nobody waits for this process to
/// end its output, and the directory can be deleted.
pub fn release_inherited_files() -> io::Result<()> {
    STREAMS.into_iter().try_for_each(close_stream)?;
    std::env::set_current_dir(std::env::temp_dir())
}

/// The console, which the CLI and its plugins share.
pub fn stderr_of(_pid: u32) -> Option<File> {
    File::options().write(true).open("CONOUT$").ok()
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::System::Console::CTRL_CLOSE_EVENT;

    use super::*;

    #[test]
    fn both_keys_are_survived_and_a_closed_window_is_not() {
        let events = [CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT];
        assert_eq!(events.map(|event| on_event(event)), [1, 1, 0]);
    }
}
