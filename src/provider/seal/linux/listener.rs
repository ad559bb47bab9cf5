//! The descriptor on which the kernel asks about a system call, and is answered.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use libc::{c_long, seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

pub struct Listener(pub OwnedFd);

/// A thread waits in this system call, which has not run.
#[derive(Clone, Copy)]
pub struct Question {
    id: u64,
    pub thread: u32,
    pub call: c_long,
    pub arguments: [u64; 6],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Run,
    /// It does not run, and seems to have succeeded.
    Skip,
    /// It fails with this error, and was no attempt to reach out.
    Fail(i32),
    Refuse,
}

#[derive(PartialEq, Eq)]
pub enum Delivery {
    Made,
    /// The thread had stopped waiting. After a signal, it asks again.
    Missed,
    Failed,
}

impl Question {
    pub fn repeats(&self, earlier: &Self) -> bool {
        (self.thread, self.call, self.arguments)
            == (earlier.thread, earlier.call, earlier.arguments)
    }
}

impl Listener {
    /// `None` once `until` is closed at its other end, or nothing is under the filter any more.
    pub fn next(&self, until: &io::PipeReader) -> Option<Question> {
        loop {
            let mut both = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(until, PollFlags::IN)];
            retry_on_intr(|| poll(&mut both, None)).ok()?;
            (both[0].revents().contains(PollFlags::IN) && both[1].revents().is_empty())
                .then_some(())?;
            match self.receive() {
                Ok(question) => return Some(question),
                // A signal has interrupted the thread, which will ask again.
                Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {}
                Err(_) => return None,
            }
        }
    }

    fn receive(&self) -> io::Result<Question> {
        // SAFETY: the struct is all integers, and the request's number holds its size, so the
        // kernel writes no more than that.
        let (status, seccomp_notif { id, pid, data, .. }) = unsafe {
            let mut asked: seccomp_notif = std::mem::zeroed();
            (libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut asked), asked)
        };
        match status {
            0 => Ok(Question { id, thread: pid, call: data.nr.into(), arguments: data.args }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn answer(&self, question: &Question, answer: Answer) -> Delivery {
        let (error, flags) = match answer {
            Answer::Run => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Skip => (0, 0),
            Answer::Fail(error) => (-error, 0),
            Answer::Refuse => (-libc::EPERM, 0),
        };
        let response = seccomp_notif_resp { id: question.id, val: 0, error, flags };
        loop {
            let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
            // SAFETY: the kernel only reads the struct, whose size is in the request's number.
            let status = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const response) };
            match (status, io::Error::last_os_error().raw_os_error()) {
                (0, _) => return Delivery::Made,
                (_, Some(libc::ENOENT)) => return Delivery::Missed,
                (_, Some(libc::EINTR)) => {}
                _ => return Delivery::Failed,
            }
        }
    }
}
