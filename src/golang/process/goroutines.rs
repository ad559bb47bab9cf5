//! The runtime's record of each goroutine.

use std::io;
use std::ops::Range;

use super::memory::Memory;
use super::objects::Object;
use super::processor::HAS_LINK_REGISTER;
use super::program::Program;
use super::stack::{self, Position, StackFrame};

/// Set in a status while the collector reads the stack.
const BEING_SCANNED: u64 = 0x1000;
/// No `select` has more cases in practice.
const MOST_CHANNELS: usize = 64;

/// `list` is the address of `runtime.allgs`. This fails if the list grows while it is read.
pub fn goroutine_addresses(memory: &Memory, list: u64) -> io::Result<Vec<u64>> {
    let (array, length) = (memory.u64(list)?, memory.u64(list + 8)?);
    let mut all = memory.words(array..array.saturating_add(length.saturating_mul(8)))?;
    if memory.u64(list)? != array {
        return Err(io::ErrorKind::Interrupted.into());
    }
    // An append raises the length before it fills the new place.
    all.retain(|&goroutine| goroutine != 0);
    Ok(all)
}

#[derive(Clone, Copy)]
pub struct Goroutine<'a>(pub Object<'a>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// On a thread, so that its record does not say where it stands.
    Running,
    /// Waits for a thread.
    Runnable,
    InSystemCall,
    Asleep,
    Ended,
}

/// A channel on which a goroutine waits.
#[derive(Clone, Copy)]
pub struct Channel {
    pub address: u64,
    pub length: u64,
    pub capacity: u64,
    pub element_size: u16,
    /// As a timer's does.
    pub carries_time: bool,
}

impl<'a> Goroutine<'a> {
    pub fn status(&self) -> Option<Status> {
        Some(match self.number("atomicstatus")? & !BEING_SCANNED {
            1 | 9 => Status::Runnable,
            2 | 8 => Status::Running,
            3 => Status::InSystemCall,
            4 | 10 => Status::Asleep,
            _ => Status::Ended,
        })
    }

    /// Its number, which is never used again.
    pub fn id(&self) -> Option<u64> {
        self.number("goid")
    }

    /// That of the goroutine that started it. Go keeps this from 1.21 on.
    pub fn parent_id(&self) -> Option<u64> {
        self.number("parentGoid")
    }

    /// The address of the function with which it started.
    pub fn start(&self) -> Option<u64> {
        self.number("startpc")
    }

    /// The runtime's record of the thread that it is on.
    pub fn thread(&self) -> Option<u64> {
        self.number("m").filter(|thread| *thread != 0)
    }

    /// The kernel's ID of that thread.
    pub fn system_thread(&self) -> Option<u64> {
        self.0.field("m")?.field("procid")?.bits()
    }

    pub fn is_panicking(&self) -> bool {
        self.number("_panic").is_some_and(|panic| panic != 0)
    }

    /// A number that changes each time it leaves its thread. Go keeps this from 1.17 on.
    pub fn turns(&self) -> Option<u64> {
        self.number("trackingSeq")
    }

    /// Where it stood when it last left its own stack.
    pub fn saved_position(&self) -> Option<Position> {
        let saved = self.0.field("sched")?;
        let [pc, sp, link] = ["pc", "sp", "lr"].map(|name| saved.field(name)?.bits());
        Some(Position { pc: pc?, sp: sp?, link: link? })
    }

    pub fn frames<'p>(&self, program: &Program<'p>, at: Position) -> Option<Vec<StackFrame<'p>>> {
        stack::unwind(program, self.0.types.memory(), self.stack()?, at)
    }

    pub fn stack(&self) -> Option<Range<u64>> {
        let stack = self.0.field("stack")?;
        Some(stack.word(0)?..stack.word(1)?)
    }

    pub fn channels(&self) -> Vec<Channel> {
        let first = self.0.field("waiting").and_then(|waiting| waiting.target());
        let waits = std::iter::successors(first, |wait| wait.field("waitlink")?.target());
        let channel = |wait: Object| {
            // From Go 1.26 this is a pair, whose last word is the pointer.
            let field = wait.field("c")?;
            let address = field.word((field.ty.size / 8).checked_sub(1)?)?;
            let words = self.0.types.memory().words(address..address.checked_add(48)?).ok()?;
            let is_time = |ty: &u64| {
                let fields = self.0.types.at(*ty).and_then(|ty| self.0.types.fields(ty));
                fields.is_some_and(|all| all.first().is_some_and(|first| first.name == "wall"))
            };
            Some(Channel {
                address,
                length: words[0],
                capacity: words[1],
                element_size: words[3] as u16,
                // From Go 1.23 a timer comes before the element's type.
                carries_time: words[4..].iter().any(is_time),
            })
        };
        waits.take(MOST_CHANNELS).filter_map(channel).collect()
    }

    /// Whether it is off its thread, and the collector is not at work on its stack.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.status(), Some(Status::Asleep | Status::Runnable))
            && self.number("atomicstatus").is_some_and(|status| status & BEING_SCANNED == 0)
    }

    /// Has it call a function without arguments when it next runs, as Go has a new goroutine do.
    /// It must be at rest in `gopark`, in a process that is paused.
    pub fn resume_in(&self, function: u64) -> Option<()> {
        let (saved, Position { pc, sp, .. }) = (self.0.field("sched")?, self.saved_position()?);
        let place = |name| Some(saved.field(name)?.address);
        let mut writes = match HAS_LINK_REGISTER {
            true => vec![(place("lr")?, pc)],
            false => vec![(sp.checked_sub(8)?, pc), (place("sp")?, sp - 8)],
        };
        writes.push((place("pc")?, function));
        let memory = self.0.types.memory();
        writes.iter().try_for_each(|(at, word)| memory.write(*at, &word.to_le_bytes())).ok()
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.0.field(name)?.bits()
    }
}
