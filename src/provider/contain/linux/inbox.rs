//! tfbrace's end of the socket: the stub's announcements, and the traces of its reporters.
//!
//! A reporter is a copy of the child, forked by the stub, in which the panic takes its stock
//! course. So Go itself prints the trace, and the copy exits.

use std::collections::VecDeque;
use std::io::ErrorKind::WouldBlock;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::retry_on_intr;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, Shutdown};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::Parked;

/// Announced for a panic that is about to end the child. Any other number is a parked handler: the
/// pid of its reporter or, below zero, the reason why there is none.
pub const NOT_A_HANDLER: i32 = 0;

/// A reporter hangs if another thread held one of the runtime's locks when it was forked.
const REPORTER_LIFETIME: Duration = Duration::from_secs(5);
const REPORTER_POLL: Duration = Duration::from_millis(2);
const LONGEST_TRACE: usize = 4 << 20;
/// More than the socket can hold, so one turn empties it unless somebody writes without end.
const READS_PER_TURN: usize = 4096;

pub struct Inbox {
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

struct Shared {
    socket: UnixStream,
    child: i32,
    state: Mutex<State>,
    /// Wakes those who wait for `State::parked`.
    delivered: Notify,
    /// Wakes the listener when somebody else has read the first word of a reporter.
    reporting: Notify,
}

#[derive(Default)]
struct State {
    announced: bool,
    reporters: Vec<Reporter>,
    parked: VecDeque<Parked>,
}

impl Inbox {
    pub fn open(socket: OwnedFd, child: u32) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&socket, true)?;
        let shared = Arc::new(Shared {
            socket: UnixStream::from_std(socket.into())?,
            child: child as i32,
            state: Mutex::default(),
            delivered: Notify::new(),
            reporting: Notify::new(),
        });
        // The stub blocks on a full socket, so it is read whether or not anybody asks.
        let listener = tokio::spawn(Arc::clone(&shared).listen());
        Ok(Self { shared, listener })
    }

    pub async fn next_parked(&self) -> Parked {
        loop {
            let delivered = self.shared.delivered.notified();
            if let Some(parked) = self.shared.state.lock().parked.pop_front() {
                return parked;
            }
            delivered.await;
        }
    }

    pub fn has_heard_of_a_panic(&self) -> bool {
        let mut state = self.shared.state.lock();
        self.shared.receive(&mut state);
        state.announced
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.listener.abort();
        // From here on the stub's announcement fails, and those made so far can still be read.
        let _ = net::shutdown(&self.shared.socket, Shutdown::Read);
        let mut state = self.shared.state.lock();
        self.shared.receive(&mut state);
        state.reporters.clear();
    }
}

enum Socket {
    Empty,
    Unread,
    Closed,
}

impl Shared {
    async fn listen(self: Arc<Self>) {
        let mut open = true;
        loop {
            let reporting = !self.state.lock().reporters.is_empty();
            tokio::select! {
                _ = self.socket.readable(), if open => {}
                () = tokio::time::sleep(REPORTER_POLL), if reporting => {}
                () = self.reporting.notified() => {}
            }
            // If the socket was ready, this tells tokio that the turn below will empty it.
            let _ = self.socket.try_io(Interest::READABLE, || Err::<(), _>(WouldBlock.into()));
            loop {
                match self.take_turn() {
                    Socket::Empty => break,
                    Socket::Closed => {
                        open = false;
                        break;
                    }
                    Socket::Unread => tokio::task::yield_now().await,
                }
            }
        }
    }

    fn take_turn(&self) -> Socket {
        let state = &mut *self.state.lock();
        // In this order, so that all that an ended reporter wrote is read before it is delivered.
        state.reporters.iter_mut().for_each(Reporter::watch);
        let socket = self.receive(state);
        let finished = |r: &mut Reporter| r.ended && (r.announced || r.is_overdue());
        for reporter in state.reporters.extract_if(.., finished).filter(|r| r.announced) {
            let trace = String::from_utf8_lossy(&reporter.trace).into_owned();
            state.parked.push_back(Parked { trace });
        }
        if !state.parked.is_empty() {
            self.delivered.notify_waiters();
        }
        socket
    }

    fn receive(&self, state: &mut State) -> Socket {
        let mut buffer = [0; 4096];
        for _ in 0..READS_PER_TURN {
            let known = (state.reporters.len(), state.parked.len());
            match read(&self.socket, &mut buffer) {
                Err(rustix::io::Errno::AGAIN) => return Socket::Empty,
                Err(_) | Ok((_, 0)) => return Socket::Closed,
                Ok((Some(writer), size)) if writer.as_raw_pid() == self.child => {
                    for announcement in buffer[..size].as_chunks().0 {
                        state.hear(i32::from_le_bytes(*announcement));
                    }
                }
                Ok((writer, size)) => {
                    if let Some(reporter) = writer.and_then(|pid| state.reporter(pid)) {
                        let room = LONGEST_TRACE - reporter.trace.len();
                        reporter.trace.extend(&buffer[..size.min(room)]);
                    }
                }
            }
            if known != (state.reporters.len(), state.parked.len()) {
                self.reporting.notify_one();
            }
        }
        Socket::Unread
    }
}

/// Reads bytes that all have one writer.
fn read(socket: &UnixStream, buffer: &mut [u8]) -> rustix::io::Result<(Option<Pid>, usize)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let size = net::recvmsg(socket, &mut [IoSliceMut::new(buffer)], &mut control, flags)?.bytes;
    // At the end of the stream the kernel supplies a pid of zero, which is no `Pid`.
    let writer =
        (size > 0).then(|| control.drain().next()).flatten().and_then(|message| match message {
            RecvAncillaryMessage::ScmCredentials(credentials) => Some(credentials.pid),
            _ => None,
        });
    Ok((writer, size))
}

impl State {
    fn hear(&mut self, announcement: i32) {
        self.announced = true;
        if announcement == NOT_A_HANDLER {
            return;
        }
        match Pid::from_raw(announcement.max(0)).and_then(|pid| self.reporter(pid)) {
            Some(reporter) => reporter.announced = true,
            None => self.parked.push_back(Parked { trace: String::new() }),
        }
    }

    /// A reporter may write before it is announced. It is known by being tfbrace's own child,
    /// which a subprocess of the provider that inherited the socket is not.
    fn reporter(&mut self, pid: Pid) -> Option<&mut Reporter> {
        if !self.reporters.iter().any(|reporter| reporter.pid == pid) {
            has_ended(pid).ok()?;
            let (started, trace) = (Instant::now(), Vec::new());
            self.reporters.push(Reporter { pid, started, trace, announced: false, ended: false });
        }
        self.reporters.iter_mut().find(|reporter| reporter.pid == pid)
    }
}

/// It is reaped only when dropped, so until then its pid cannot be anybody else's.
struct Reporter {
    pid: Pid,
    started: Instant,
    trace: Vec<u8>,
    announced: bool,
    ended: bool,
}

impl Reporter {
    fn is_overdue(&self) -> bool {
        self.started.elapsed() > REPORTER_LIFETIME
    }

    fn watch(&mut self) {
        self.ended = has_ended(self.pid).unwrap_or(true);
        if !self.ended && self.is_overdue() {
            let _ = kill_process(self.pid, Signal::KILL);
        }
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

/// Fails for any process but a child of tfbrace.
fn has_ended(pid: Pid) -> rustix::io::Result<bool> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Ok(waitid(WaitId::Pid(pid), options)?.is_some())
}
