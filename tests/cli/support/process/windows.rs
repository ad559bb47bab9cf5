//! Consoles and their keys.

pub use std::os::windows::io::OwnedHandle as Owned;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::super::tools::fixture;
use super::{Run, Running};

/// There are no groups to kill here: tfbrace's jobs end what it has started.
pub fn set_apart(command: &mut Command) -> &mut Command {
    command
}

pub fn kill_group(child: &mut Child) {
    let _ = child.kill();
}

impl Run {
    /// Starts it in a console of its own, in which keys can be pressed.
    pub fn spawn_in_console(mut self) -> Running {
        // A CI runner may have turned Ctrl-C off, and the command would inherit that.
        // SAFETY: without a handler, the call only clears a flag.
        unsafe { SetConsoleCtrlHandler(None, 0) };
        self.command.creation_flags(CREATE_NO_WINDOW);
        self.spawn()
    }
}

impl Running {
    /// Presses Ctrl and `c` or `break` in its console.
    pub fn press(&self, key: &str) {
        let press = Run::new(Command::new(fixture("client")));
        press.env("CLIENT_STEPS", format!("press:{key}:{}", self.pid())).finish().passed();
    }
}
