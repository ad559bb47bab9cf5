//! Containment on Linux.

mod activity;
mod addresses;
#[cfg_attr(target_arch = "x86_64", path = "amd64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm64.rs")]
mod assembly;
mod examiner;
mod framework;
mod gate;
mod grpc;
mod inbox;
mod origins;
mod patch;
mod pause;
mod reporter;
mod runtime;
mod sdk;
mod settings;
mod stub;
mod view;
mod waiter;
mod waits;

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair, sockopt};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use self::activity::Monitor;
use self::examiner::Examiner;
use self::gate::Gate;
use self::inbox::Inbox;
use self::origins::EarlierCalls;
pub use self::patch::check;
use self::view::View;
use super::findings::{Activity, HandlerWait, LastMoment, Origin, Parked, Standing, Verdict};
use super::unarmed::{Unarmed, refused};

/// The socket on which a child's stub will speak.
pub struct Channel {
    ours: OwnedFd,
    theirs: Arc<OwnedFd>,
}

impl Channel {
    pub fn new() -> Result<Self, Unarmed> {
        let (ours, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)
                .map_err(refused("make a socket pair"))?;
        // The kernel then names each writer, and never joins the bytes of two.
        sockopt::set_socket_passcred(&ours, true).map_err(refused("ask for credentials"))?;
        Ok(Self { ours, theirs: Arc::new(theirs) })
    }

    /// Lets this command's process, and no other that tfbrace starts, inherit the socket.
    pub fn attach(&self, command: &mut Command) {
        let theirs = Arc::clone(&self.theirs);
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
    }

    pub fn childs_end(&self) -> &OwnedFd {
        &self.theirs
    }

    /// Patches the child, which must be past its handshake and not yet reaped.
    pub async fn arm(self, pid: u32) -> Result<Containment, Unarmed> {
        // The binary's pages may have to come from a slow disk.
        let patching = spawn_blocking(move || patch::apply(pid, &self.theirs));
        let examiner = Arc::new(Examiner::new(patching.await.map_err(refused("finish arming"))??));
        Ok(Containment {
            inbox: Inbox::open(self.ours, examiner.clone()).map_err(refused("watch the socket"))?,
            examiner,
            gate: Gate::default(),
            monitor: Mutex::new(Monitor::new(pid)),
            earlier_calls: Arc::default(),
            is_readable: OnceCell::new(),
        })
    }
}

/// An armed child. Once this is dropped, a panic takes its stock course again.
pub struct Containment {
    inbox: Inbox,
    examiner: Arc<Examiner>,
    gate: Gate,
    monitor: Mutex<Monitor>,
    earlier_calls: Arc<Mutex<EarlierCalls>>,
    is_readable: OnceCell<Option<()>>,
}

impl Containment {
    /// The next contained panic, once its trace is complete or given up. Cancel-safe.
    pub async fn next_panic(&self) -> Parked {
        self.inbox.next_parked().await
    }

    /// This is known before any trace is.
    pub fn has_panicked(&self) -> bool {
        self.inbox.has_heard_of_a_panic() || self.gate.is_shut()
    }

    /// Whether a panic has begun that [`Self::next_panic`] has not returned yet.
    pub fn owes_a_panic(&self) -> bool {
        self.inbox.owes_a_panic()
    }

    /// Judges a reply that has been received and not yet passed on. This takes one read of the
    /// child's memory, unless a panic is unwinding there.
    pub async fn gate(&self) -> Verdict {
        self.gate.judge(|| self.examiner.runtime.unwinding()).await
    }

    /// What each handler that can still run is doing. `None` if that cannot be read.
    pub async fn waits(&self) -> Option<Vec<HandlerWait>> {
        let examiner = self.examiner.clone();
        spawn_blocking(move || examiner.waits()).await.ok()?
    }

    /// For a child that is given one call at a time. `None`, here and below, if its goroutines
    /// cannot be read.
    pub async fn can_follow_calls(&self) -> Option<()> {
        *self.is_readable.get_or_init(|| self.follow_calls(|_, _| Some(()))).await
    }

    /// From now on, the goroutines of the open call count as an earlier call's.
    pub async fn end_call(&self) {
        self.follow_calls(EarlierCalls::end_call).await;
    }

    /// The thread must be waiting in a system call. If that is the open call's, this ends the call.
    pub async fn origin_of_thread(&self, thread: u32) -> Option<Origin> {
        self.follow_calls(move |earlier, view| earlier.origin_of_thread(view, thread)).await
    }

    /// From now on, the goroutine on this waiting thread counts as an earlier call's.
    pub async fn set_aside(&self, thread: u32) {
        self.follow_calls(move |earlier, view| earlier.set_aside(view, thread)).await;
    }

    pub async fn standing(&self) -> Option<Standing> {
        self.follow_calls(|earlier, view| earlier.standing(view)).await
    }

    async fn follow_calls<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut EarlierCalls, &View) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let (examiner, earlier) = (self.examiner.clone(), self.earlier_calls.clone());
        spawn_blocking(move || look(&mut earlier.lock(), &examiner.view(None)?)).await.ok()?
    }

    /// Takes a sample of the child and its subprocesses. Call it about once a second.
    pub fn activity(&self) -> Activity {
        self.monitor.lock().sample()
    }

    /// Reads the last moment of a child that tfbrace is about to kill.
    pub async fn read_handlers(&self) {
        let examiner = self.examiner.clone();
        let _ = spawn_blocking(move || drop(examiner.read_handlers(None))).await;
    }

    /// For a child that has ended. It is empty if the child was killed by somebody else.
    pub fn last_moment(&self) -> LastMoment {
        self.examiner.last_moment()
    }

    /// How the child was about to end, if tfbrace has read it and killed it instead.
    pub fn intended_status(&self) -> Option<ExitStatus> {
        self.examiner.intended_status.get().copied()
    }

    /// Lets the child exit, or crash, without being read first.
    pub fn disarm(&self) {
        self.inbox.close();
    }
}
