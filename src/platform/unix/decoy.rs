//! A process ID that answers as a live one does, and that it is harmless to kill.

use rustix::process::{self, Pid, WaitId, WaitIdOptions};

/// A child that has exited, and that is not reaped until this is dropped.
pub struct Decoy(Pid);

impl Decoy {
    /// `None` on a system that counts such a child as gone.
    pub fn new() -> Option<Self> {
        // SAFETY: the child does nothing but exit, without running any handler.
        let pid = match unsafe { libc::fork() } {
            // SAFETY: as above.
            0 => unsafe { libc::_exit(0) },
            -1 => return None,
            pid => Pid::from_raw(pid)?,
        };
        let decoy = Self(pid);
        process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).ok()?;
        process::test_kill_process(pid).ok().map(|()| decoy)
    }

    pub fn id(&self) -> u32 {
        self.0.as_raw_pid().unsigned_abs()
    }
}

impl Drop for Decoy {
    fn drop(&mut self) {
        let _ = process::waitid(WaitId::Pid(self.0), WaitIdOptions::EXITED);
    }
}
