//! Containment on Linux.

mod activity;
mod gate;
mod goroutines;
mod inbox;
mod landmarks;
mod memory;
mod patch;
mod procfs;
mod stream;

#[cfg_attr(target_arch = "x86_64", path = "amd64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm64.rs")]
mod processor;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair, sockopt};

use self::activity::Monitor;
use self::gate::Gate;
use self::goroutines::Goroutines;
use self::inbox::Inbox;
use self::landmarks::Landmarks;
use self::memory::Memory;
use super::{Activity, Parked, Unarmed, Verdict};
use crate::golang::Executable;

/// Whether this binary has all that containment needs. Only arming a running child shows whether
/// the kernel allows the write.
pub fn check(executable: &Path) -> Result<(), Unarmed> {
    Landmarks::find(&open(executable)?).map(drop)
}

fn open(file: &Path) -> Result<Executable, Unarmed> {
    Executable::open(file).map_err(refused("open the provider's binary"))
}

/// The socket on which a child will announce its panics.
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

    /// Patches the child, which must be past its handshake and not yet reaped.
    pub async fn arm(self, pid: u32) -> Result<Containment, Unarmed> {
        let inbox = Inbox::open(self.ours, pid).map_err(refused("watch the socket"))?;
        // The binary's pages may have to come from a slow disk.
        let (memory, goroutines) =
            tokio::task::spawn_blocking(move || patch::apply(pid, &self.theirs))
                .await
                .map_err(refused("finish arming"))??;
        Ok(Containment {
            inbox,
            memory,
            goroutines,
            gate: Gate::default(),
            monitor: Mutex::new(Monitor::new(pid)),
        })
    }
}

/// An armed child. Once this is dropped, a panic takes its stock course again.
pub struct Containment {
    inbox: Inbox,
    memory: Memory,
    goroutines: Goroutines,
    gate: Gate,
    monitor: Mutex<Monitor>,
}

impl Containment {
    /// The next parked goroutine, once its trace is complete or given up. Cancel-safe.
    pub async fn next_panic(&self) -> Parked {
        self.inbox.next_parked().await
    }

    /// Whether the child must get no more calls. This is known before any trace is.
    pub fn has_panicked(&self) -> bool {
        self.inbox.has_heard_of_a_panic() || self.gate.is_shut()
    }

    /// Judges a reply that has been received and not yet passed on. This takes one read of the
    /// child's memory, unless a panic is unwinding there.
    pub async fn gate(&self) -> Verdict {
        self.gate.judge(|| self.goroutines.unwinding(&self.memory)).await
    }

    /// Which of the `open` HTTP/2 streams the goroutine seems to have served. It is read from
    /// gRPC's private structures, so no call may be abandoned on this alone.
    pub fn stream_id(&self, parked: &Parked, open: &[u32]) -> Option<u32> {
        stream::id(&self.memory, &parked.trace).filter(|id| open.contains(id))
    }

    /// How many handlers are asleep in Go's `sync.Mutex` or `sync.RWMutex` at this moment.
    pub fn handlers_waiting_for_a_lock(&self) -> usize {
        self.goroutines.handlers_waiting_for_a_lock(&self.memory)
    }

    /// Takes a sample of the child and its subprocesses. Call it about once a second.
    pub fn activity(&self) -> Activity {
        self.monitor.lock().sample()
    }
}

fn refused<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Unarmed {
    move |cause| Unarmed::Refused { action, cause: cause.into() }
}

/// The one distinct candidate. A guess could corrupt the child, so two are as bad as none.
fn only<T: PartialEq>(
    candidates: impl IntoIterator<Item = T>,
    what: &'static str,
) -> Result<T, Unarmed> {
    let mut candidates = candidates.into_iter();
    let first = candidates.next();
    first.filter(|first| candidates.all(|other| other == *first)).ok_or(Unarmed::Unrecognised(what))
}

fn u64_at(bytes: &[u8], offset: u64) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset as usize..)?.first_chunk()?))
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}
