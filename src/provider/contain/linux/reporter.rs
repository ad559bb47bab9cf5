//! A copy of the child, forked by the stub, in which a panic takes its stock course. So Go itself
//! prints the trace, and the copy exits.

use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

/// A reporter hangs if another thread held one of the runtime's locks when it was forked.
const LIFETIME: Duration = Duration::from_secs(5);
const LONGEST_TRACE: usize = 4 << 20;

/// It is reaped only when dropped, so until then its pid cannot be anybody else's.
pub struct Reporter {
    pub pid: Pid,
    /// The one whose panic it prints, once the stub has said so.
    pub goroutine: Option<u64>,
    started: Instant,
    trace: Vec<u8>,
    has_ended: bool,
}

impl Reporter {
    /// `None` for any process but a child of tfbrace, such as a subprocess of the provider's that
    /// has inherited the socket.
    pub fn adopt(pid: Pid) -> Option<Self> {
        let (has_ended, started) = (has_ended(pid).ok()?, Instant::now());
        Some(Self { pid, goroutine: None, started, trace: Vec::new(), has_ended })
    }

    pub fn hear(&mut self, bytes: &[u8]) {
        self.trace.extend(&bytes[..bytes.len().min(LONGEST_TRACE - self.trace.len())]);
    }

    pub fn watch(&mut self) {
        self.has_ended = has_ended(self.pid).unwrap_or(true);
        if !self.has_ended && self.is_overdue() {
            let _ = kill_process(self.pid, Signal::KILL);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.has_ended && (self.goroutine.is_some() || self.is_overdue())
    }

    pub fn trace(&self) -> String {
        String::from_utf8_lossy(&self.trace).into_owned()
    }

    fn is_overdue(&self) -> bool {
        self.started.elapsed() > LIFETIME
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        if has_ended(self.pid) == Ok(false) {
            let _ = kill_process(self.pid, Signal::KILL);
        }
        let _ = retry_on_intr(|| waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED));
    }
}

fn has_ended(pid: Pid) -> rustix::io::Result<bool> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Ok(waitid(WaitId::Pid(pid), options)?.is_some())
}
