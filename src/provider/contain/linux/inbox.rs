//! tfbrace's end of the socket: the stub's questions, and the traces of its reporters.

use std::collections::VecDeque;
use std::io::ErrorKind::WouldBlock;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, Shutdown,
};
use rustix::process::Pid;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::examiner::Examiner;
use super::reporter::Reporter;
use super::stub::{Answer, Hook, MESSAGE_SIZE, Question, StubMessage};
use crate::provider::contain::findings::Parked;

const REPORTER_POLL: Duration = Duration::from_millis(2);
/// More than the socket can hold, so one turn empties it unless somebody writes without end.
const READS_PER_TURN: usize = 4096;

pub struct Inbox {
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

struct Shared {
    socket: UnixStream,
    examiner: Arc<Examiner>,
    state: Mutex<State>,
    /// Wakes those who wait for `State::parked`.
    delivered: Notify,
}

#[derive(Default)]
struct State {
    panics_heard: usize,
    panics_taken: usize,
    questions: VecDeque<Question>,
    reporters: Vec<Reporter>,
    /// Each goroutine, with its trace.
    parked: VecDeque<(u64, String)>,
}

#[derive(PartialEq)]
enum Socket {
    Empty,
    Unread,
    Closed,
}

impl Inbox {
    pub fn open(socket: OwnedFd, examiner: Arc<Examiner>) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&socket, true)?;
        let socket = UnixStream::from_std(socket.into())?;
        let shared = Arc::new(Shared {
            socket,
            examiner,
            state: Mutex::default(),
            delivered: Notify::new(),
        });
        Ok(Self { listener: tokio::spawn(Arc::clone(&shared).listen()), shared })
    }

    pub async fn next_parked(&self) -> Parked {
        loop {
            let delivered = self.shared.delivered.notified();
            let next = self.shared.state.lock().parked.pop_front();
            if let Some((goroutine, trace)) = next {
                self.shared.state.lock().panics_taken += 1;
                return Parked {
                    trace,
                    handler: self.shared.examiner.handler_lost_with(goroutine),
                };
            }
            delivered.await;
        }
    }

    pub fn has_heard_of_a_panic(&self) -> bool {
        self.shared.state.lock().panics_heard > 0
    }

    pub fn owes_a_panic(&self) -> bool {
        let state = self.shared.state.lock();
        state.panics_heard > state.panics_taken
    }

    /// From here on the stub gets no answer, and lets Go go on. What it has sent can still be read.
    pub fn close(&self) {
        let _ = net::shutdown(&self.shared.socket, Shutdown::Both);
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.listener.abort();
        self.close();
        let mut state = self.shared.state.lock();
        self.shared.receive(&mut state);
        state.reporters.clear();
    }
}

impl Shared {
    async fn listen(self: Arc<Self>) {
        let mut socket = Socket::Empty;
        loop {
            let is_reporting = !self.state.lock().reporters.is_empty();
            tokio::select! {
                _ = self.socket.readable(), if socket == Socket::Empty => {}
                () = tokio::task::yield_now(), if socket == Socket::Unread => {}
                () = tokio::time::sleep(REPORTER_POLL), if is_reporting => {}
                else => return,
            }
            // If the socket was ready, this tells tokio that the turn below will empty it.
            let _ = self.socket.try_io(Interest::READABLE, || Err::<(), _>(WouldBlock.into()));
            socket = self.take_turn();
            while let Some(question) = self.next_question() {
                self.answer(question).await;
            }
        }
    }

    fn next_question(&self) -> Option<Question> {
        self.state.lock().questions.pop_front()
    }

    async fn answer(&self, question: Question) {
        let examiner = self.examiner.clone();
        let answer = tokio::task::spawn_blocking(move || examiner.answer(question)).await;
        let answer = question.encode(answer.unwrap_or(Answer::Proceed));
        // The socket has room: each thread has at most one question open.
        let _ = net::send(&self.socket, &answer, SendFlags::NOSIGNAL);
    }

    fn take_turn(&self) -> Socket {
        let state = &mut *self.state.lock();
        // In this order, so that all that an ended reporter wrote is read before it is delivered.
        state.reporters.iter_mut().for_each(Reporter::watch);
        let watched = state.reporters.len();
        let socket = self.receive(state);
        for reporter in state.reporters.extract_if(..watched, |reporter| reporter.is_finished()) {
            state.parked.extend(reporter.goroutine.map(|goroutine| (goroutine, reporter.trace())));
        }
        if !state.parked.is_empty() {
            self.delivered.notify_waiters();
        }
        socket
    }

    fn receive(&self, state: &mut State) -> Socket {
        let mut buffer = [0; 100 * MESSAGE_SIZE];
        let child = Pid::from_raw(self.examiner.runtime.pid as i32);
        for _ in 0..READS_PER_TURN {
            match read(&self.socket, &mut buffer) {
                Err(rustix::io::Errno::AGAIN) => return Socket::Empty,
                Err(_) | Ok((_, 0)) => return Socket::Closed,
                Ok((writer, size)) if writer == child => {
                    let messages = buffer[..size].as_chunks().0.iter();
                    messages.filter_map(StubMessage::parse).for_each(|it| state.hear(it));
                }
                Ok((writer, size)) => {
                    if let Some(reporter) = writer.and_then(|pid| state.reporter(pid)) {
                        reporter.hear(&buffer[..size]);
                    }
                }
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
    fn hear(&mut self, message: StubMessage) {
        match message {
            StubMessage::Question(question) => {
                self.panics_heard += usize::from(question.hook == Hook::Panic);
                self.questions.push_back(question);
            }
            StubMessage::Parked { goroutine, reporter } => {
                match Pid::from_raw(reporter.max(0)).and_then(|pid| self.reporter(pid)) {
                    Some(reporter) => reporter.goroutine = Some(goroutine),
                    None => self.parked.push_back((goroutine, String::new())),
                }
            }
        }
    }

    /// A reporter may write before the stub has named it.
    fn reporter(&mut self, pid: Pid) -> Option<&mut Reporter> {
        if !self.reporters.iter().any(|reporter| reporter.pid == pid) {
            self.reporters.push(Reporter::adopt(pid)?);
        }
        self.reporters.iter_mut().find(|reporter| reporter.pid == pid)
    }
}
