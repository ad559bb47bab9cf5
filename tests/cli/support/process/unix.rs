//! Process groups, signals and terminals.

use std::fs::File;
pub use std::os::fd::OwnedFd as Owned;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty;

use super::{Capture, Run, Running};

pub fn set_apart(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn kill_group(child: &mut Child) {
    let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL);
}

impl Run {
    /// Starts it in the foreground of a new terminal, whose screen counts as stdout.
    pub fn spawn_on_terminal(mut self) -> Running {
        let screen = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
        let name = pty::ptsname(&screen, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        let handle = || terminal.try_clone().unwrap();
        self.command.stdin(handle()).stdout(handle()).stderr(handle());
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            self.command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let child = self.command.spawn().unwrap();
        let outputs = [Capture::start(screen.try_clone().unwrap()), Capture::start(&[][..])];
        self.running(child, screen, outputs)
    }
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn signal_group(&self, signal: Signal) {
        rustix::process::kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }
}
