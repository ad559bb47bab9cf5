//! A process ID that answers as a live one does, and that it is harmless to kill.

use rustix::process::{self, Pid, WaitId, WaitIdOptions};

/// A child that has exited, and that is not reaped until this is dropped.
pub struct Decoy(Pid);

impl Decoy {
    /// `None` on a system that counts such a child as gone.
    pub fn new() -> Option<Self> {
        // SAFETY: the child only takes a group of its own and exits, without running any handler.
        let pid = match unsafe { libc::fork() } {
            // SAFETY: as above.
            0 => unsafe {
                libc::setpgid(0, 0);
                libc::_exit(0)
            },
            -1 => return None,
            pid => Pid::from_raw(pid)?,
        };
        let decoy = Self(pid);
        process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).ok()?;
        process::test_kill_process(pid).ok().map(|()| decoy)
    }

    pub fn id(&self) -> i64 {
        self.0.as_raw_pid().into()
    }

    /// The negative number by which `kill` knows its group, if that answers too.
    pub fn group_id(&self) -> Option<i64> {
        process::test_kill_process_group(self.0).ok().map(|()| -self.id())
    }
}

impl Drop for Decoy {
    fn drop(&mut self) {
        let _ = process::waitid(WaitId::Pid(self.0), WaitIdOptions::EXITED);
    }
}
