//! Stops every thread of the child, so that nothing moves while it is read or written.

use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::platform::procfs;

/// A thread that is waiting for a slow disk stops only afterwards.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_micros(50);

/// The child goes on when this is dropped.
pub struct Pause(Pid);

impl Pause {
    pub fn begin(pid: u32) -> io::Result<Self> {
        let pause = Self(Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?);
        let started = Instant::now();
        kill_process(pause.0, Signal::STOP)?;
        // Whoever reaps the child may take the kernel's word of the stop, so this asks each thread.
        while !procfs::threads(pid)?.all(|thread| "TtZX".contains(thread.state)) {
            if started.elapsed() > PATIENCE {
                return Err(io::ErrorKind::TimedOut.into());
            }
            std::thread::sleep(POLL);
        }
        Ok(pause)
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}
