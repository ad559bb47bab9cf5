//! The seal on Linux.

mod filter;
mod listener;
mod members;
mod outlets;
mod policy;
mod refusals;
mod start_policy;

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc as blocking};
use std::{io, thread};

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::sync::mpsc;

use self::listener::{Answer, Delivery, Listener};
use self::members::Members;
use self::outlets::Outlets;
pub use self::refusals::Attempt;
use self::refusals::Refusals;
use super::unsealable::Unsealable;
use crate::platform::procfs;

/// Dropping it kills all that is under it.
pub struct Seal {
    state: Arc<Mutex<State>>,
    /// The two threads end when these are dropped.
    _parent: blocking::Sender<()>,
    _answerer: io::PipeWriter,
}

#[derive(Default)]
struct State {
    /// Set when the seal is closed, and never unset.
    outlets: Option<Outlets>,
    /// Set if it is sealed from its start.
    scratch: Option<PathBuf>,
    members: Members,
    given: Vec<PathBuf>,
    link: PathBuf,
    watcher: Option<mpsc::UnboundedSender<Attempt>>,
}

impl Seal {
    /// Sets up a command that [`Self::around`] will start, before it is given any descriptor.
    pub fn prepare(command: &mut Command) -> Result<(), Unsealable> {
        // Whoever started tfbrace shares these, and would notice a read.
        let inherited = procfs::descriptors(std::process::id())?.into_iter();
        let inherited = Vec::from_iter(inherited.map(|(number, _)| number).filter(|it| *it > 2));
        // A core dump is a file. A limit of one byte also stops one that is piped to a program.
        let limit = |size| setrlimit(Resource::Core, Rlimit { current: size, maximum: size });
        let set_up = move || {
            for number in &inherited {
                // SAFETY: it takes only numbers, and fails harmlessly on one that is closed.
                unsafe { libc::fcntl(*number, libc::F_SETFD, libc::FD_CLOEXEC) };
            }
            Ok(limit(Some(1)).or_else(|_| limit(Some(0)))?)
        };
        // SAFETY: the closure only makes system calls, and neither allocates nor takes a lock.
        unsafe { command.stdin(Stdio::null()).pre_exec(set_up) };
        Ok(())
    }

    /// Whatever `spawn` starts is under a new seal, which is not closed yet. With a `scratch`
    /// folder, it can reach nothing but that folder even until then.
    ///
    /// A filter holds for one thread and all that it starts, so `spawn` gets a thread of its own.
    /// The descriptor on which the kernel asks is then tfbrace's, and the provider never has it.
    pub fn around<T: Send + 'static>(
        spawn: impl FnOnce() -> T + Send + 'static,
        scratch: Option<PathBuf>,
    ) -> Result<(Self, T), Unsealable> {
        let refused = |error: io::Error| Unsealable::Filter(error.to_string());
        if !crate::platform::can_inspect_processes() {
            return Err(Unsealable::Unreadable(
                "/proc is missing, or is another namespace's".into(),
            ));
        }
        let state = Arc::new(Mutex::new(State { scratch, ..State::default() }));
        let (until, _answerer) = io::pipe().map_err(refused)?;
        let (_parent, released) = blocking::channel::<()>();
        let (listener_to, listener_from) = blocking::channel();
        let (result_to, result_from) = blocking::channel();

        let shared = state.clone();
        let answerer = move || {
            let listener = listener_from.recv().into_iter();
            listener.for_each(|it| answer_all(&Refusals::new(Listener(it)), &shared, &until));
        };
        let parent = move || {
            let installed = filter::install().map(|listener| drop(listener_to.send(listener)));
            let spawned = installed.map(|()| spawn());
            block_signals();
            let _ = result_to.send(spawned);
            // A child is killed when the thread that started it ends.
            let _ = released.recv();
        };
        thread::Builder::new().spawn(answerer).map_err(refused)?;
        thread::Builder::new().spawn(parent).map_err(refused)?;
        let spawned = result_from.recv().map_err(io::Error::other).flatten().map_err(refused)?;
        Ok((Self { state, _parent, _answerer }, spawned))
    }

    /// Lets the provider go on writing to a pipe or a socket whose other end is tfbrace's.
    pub fn keep_open(&self, given: &impl AsRawFd) {
        self.state.lock().given.extend(procfs::target(std::process::id(), given.as_raw_fd()));
    }

    /// The address that the provider gave in its handshake.
    pub fn note_link(&self, socket: &Path) {
        self.state.lock().link = socket.into();
    }

    /// Nothing opens it again. After an error it is closed too, but must not be relied on.
    pub fn close(&self) -> Result<(), Unsealable> {
        // No question is answered meanwhile, so what is checked stays true.
        let mut state = self.state.lock();
        state.outlets = Some(Outlets::default());
        let members = state.members.checked()?;
        state.outlets = Some(Outlets::find(&members, &state.link, &state.given)?);
        Ok(())
    }

    /// The attempts from now on. While nobody watches, each fails at once.
    pub fn watch(&self) -> mpsc::UnboundedReceiver<Attempt> {
        let (watcher, attempts) = mpsc::unbounded_channel();
        self.state.lock().watcher = Some(watcher);
        attempts
    }

    pub fn kill_all(&self) {
        let mut state = self.state.lock();
        state.outlets = Some(Outlets::default());
        state.members.kill_all();
    }
}

impl Drop for Seal {
    fn drop(&mut self) {
        self.kill_all();
    }
}

/// A handler that ran on a thread under the filter could not pass its signal on.
fn block_signals() {
    let mut all = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call fills the set, which the second only reads.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
    }
}

/// When this returns the listener is closed, and the kernel fails every call that it would ask about.
fn answer_all(refusals: &Arc<Refusals>, state: &Mutex<State>, until: &io::PipeReader) {
    while let Some(question) = refusals.listener.next(until) {
        let state = &mut *state.lock();
        state.members.note(&question);
        let answer = match (&state.outlets, &state.scratch) {
            (Some(outlets), _) => policy::judge(&question, outlets),
            (None, Some(scratch)) => start_policy::judge(&question, scratch),
            (None, None) => Answer::Run,
        };
        if answer != Answer::Refuse {
            if refusals.listener.answer(&question, answer) == Delivery::Failed {
                return;
            }
        } else if let Some(attempt) = refusals.refuse(question) {
            tracing::debug!(question.thread, question.call, "refused a system call");
            state.watcher.as_ref().map(|watcher| watcher.send(attempt));
        }
    }
}
