//! Ends a child when tfbrace ends, however that happens.

#[cfg(any(test, not(target_os = "linux")))]
use self::watchdog::Watchdog;
use crate::platform::Signal;

/// If tfbrace ends while this lives, a child gets a signal. On Linux the kernel sees to that, for a
/// command that has been through `tie_to_this_process`.
pub struct Tie {
    pub child: u32,
    #[cfg(not(target_os = "linux"))]
    _watchdog: Option<Watchdog>,
}

impl Tie {
    pub fn new(child: u32, _signal: Signal) -> Self {
        Self {
            child,
            #[cfg(not(target_os = "linux"))]
            _watchdog: Watchdog::start(child, _signal)
                .inspect_err(|error| tracing::warn!(child, %error, "no watchdog"))
                .ok(),
        }
    }
}

#[cfg(any(test, not(target_os = "linux")))]
mod watchdog {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use crate::platform::Signal;

    /// A shell that waits for the end of a pipe, which comes when tfbrace has gone.
    pub struct Watchdog(pub(super) Child);

    impl Watchdog {
        /// It has neither tfbrace's name nor its group, so that what kills tfbrace spares it.
        pub fn start(child: u32, signal: Signal) -> io::Result<Self> {
            let name = if signal == Signal::Kill { "KILL" } else { "TERM" };
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &format!("read -r line; kill -s {name} {child}")]);
            shell.env_clear().current_dir("/").process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            shell.spawn().map(Self)
        }
    }

    impl Drop for Watchdog {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_watchdog_signals_the_child_when_its_pipe_ends_but_not_when_it_is_dropped() {
        for (signal, number) in [(Signal::Kill, libc::SIGKILL), (Signal::Terminate, libc::SIGTERM)]
        {
            let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
            let _input = child.stdin.take();
            Watchdog::start(child.id(), signal).unwrap().0.wait().unwrap();
            assert_eq!(child.wait().unwrap().signal(), Some(number));
        }
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        drop(Watchdog::start(child.id(), Signal::Kill).unwrap());
        assert!(child.wait().unwrap().success());
    }
}
