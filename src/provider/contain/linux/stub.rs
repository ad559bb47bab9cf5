//! What the stub and tfbrace agree on.
//!
//! At each [`Hook`] the stub sends a message and waits. The answer lets Go go on, or has the stub
//! fork a reporter, which prints the trace, and put the goroutine to sleep for ever. With nobody
//! listening, Go goes on.
//!
//! Called at its very start, as a function, the stub only puts its goroutine to sleep for ever.

use crate::golang::process::Position;
use crate::golang::u64_at;

/// A place in Go's runtime that leads to the stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// A panic has run every deferred function, and none has recovered.
    Panic,
    /// A channel is about to be closed. The stub asks only if the goroutine is panicking.
    Close,
    /// A signal is about to end the process.
    Signal,
    /// The process is about to exit.
    Exit,
}

impl Hook {
    pub const ALL: [Self; 4] = [Self::Panic, Self::Close, Self::Signal, Self::Exit];

    /// From the start of the stub.
    pub fn entry(self) -> u64 {
        8 + 8 * self as u64
    }
}

/// Five words: a hook or `PARKED`, the goroutine, its stack pointer, its address, and an argument.
pub const MESSAGE_SIZE: usize = 40;
pub const PARKED: u64 = 4;
/// Where a goroutine's record has its panic. Go's linker knows this offset, so it has never moved.
pub const PANIC_OFFSET: u64 = 32;
/// The reporter becomes a child of tfbrace, which can then kill and reap it.
pub const CLONE_FLAGS: i32 = libc::CLONE_PARENT | libc::SIGCHLD;
/// What the stub stores in Go's count of panics when it lets the process die. `fatalpanic` would
/// otherwise take the count back to zero, and the gate would open while the trace is printed.
pub const DYING: u32 = 1 << 30;

pub enum StubMessage {
    Question(Question),
    /// `reporter` is a process ID or, below zero, the reason why there is none.
    Parked {
        goroutine: u64,
        reporter: i32,
    },
}

#[derive(Clone, Copy)]
pub struct Question {
    pub hook: Hook,
    /// The address of its record. In a fatal error, that of the thread's own goroutine.
    pub goroutine: u64,
    pub position: Position,
    /// The register that has the first argument, in builds that pass it in one.
    pub argument: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Proceed,
    Park,
}

impl StubMessage {
    pub fn parse(bytes: &[u8; MESSAGE_SIZE]) -> Option<Self> {
        let [kind, goroutine, sp, pc, argument] =
            [0, 8, 16, 24, 32].map(|at| u64_at(bytes, at).unwrap_or_default());
        if kind == PARKED {
            return Some(Self::Parked { goroutine, reporter: argument as i32 });
        }
        let (hook, position) = (*Hook::ALL.get(kind as usize)?, Position { pc, sp, link: 0 });
        Some(Self::Question(Question { hook, goroutine, position, argument }))
    }
}

impl Question {
    /// Several threads may be waiting. Each knows its own answer by its stack pointer.
    pub fn encode(&self, answer: Answer) -> [u8; 8] {
        (self.position.sp | answer as u64).to_le_bytes()
    }
}

/// What the stub must know. It follows the stub's code, which reads it by these offsets.
#[repr(C)]
pub struct Parameters {
    /// The function that each hook called before.
    pub targets: [u64; Hook::ALL.len()],
    pub chanrecv1: u64,
    pub panic_count: u64,
    pub goroutine_tls: i64,
    pub socket: u64,
    pub socket_device: u64,
    pub socket_inode: u64,
    pub tfbrace_pid: u64,
}

impl Parameters {
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the struct is `repr(C)` and all 8-byte integers, so it has no padding.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}
