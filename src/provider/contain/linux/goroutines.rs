//! Reads which goroutines of the running child are in the middle of a panic, or wait for a lock.

use std::io;
use std::ops::Range;

use super::landmarks::{HANDLER_ENTRIES, Landmarks};
use super::memory::Memory;
use super::patch::DYING;
use super::{Unarmed, only, refused, u64_at, words};

/// Every Go release has at least this much in a goroutine's record, and its start within it.
const RECORD_SIZE: usize = 368;
/// Go's compiler and linker know the first fields by offset, so they have never moved.
const STACK_TOP_OFFSET: u64 = 8;
const PANIC_OFFSET: u64 = 32;
const THREAD_OFFSET: u64 = 48;
const SAVED_STACK_POINTER_OFFSET: u64 = 56;
/// The last of the saved registers. Recent releases save one fewer.
const SAVED_FRAME_POINTER_OFFSETS: [u64; 2] = [96, 104];
/// From `gopark` to the function through which package `sync` went to sleep.
const LOCK_WAIT_DEPTH: usize = 3;

/// More than this is a torn read: their stacks alone would take 8 GiB.
const MOST_GOROUTINES: u64 = 1 << 22;

/// What the child is doing about panics.
pub enum Unwinding {
    /// The panics on goroutines that are no handlers. Each ends the child, unless it is recovered.
    Panics(Vec<Panic>),
    /// The list of goroutines moved while it was read.
    Unsettled,
    /// The child is dying or dead.
    Over,
}

#[derive(Clone, Copy)]
pub struct Panic {
    pub goroutine: u64,
    /// Tells one panic of a goroutine from the next, even if its stack has moved.
    pub depth: u64,
    /// A deferred function has called `recover`, and not yet returned.
    pub recovered: bool,
}

pub struct Goroutines {
    panic_count: u64,
    list: u64,
    handler_entries: [u64; HANDLER_ENTRIES],
    recovered_offset: u64,
    lock_waits: Vec<Range<u64>>,
    /// The offset, in a goroutine's record, of the function with which it started.
    pub start_offset: u64,
}

impl Goroutines {
    /// The first goroutine always starts with `runtime.main`. That shows where a record keeps its
    /// start, and proves that the list has been found.
    pub fn locate(
        memory: &Memory,
        landmarks: &Landmarks,
        loaded: impl Fn(u64) -> u64,
    ) -> Result<Self, Unarmed> {
        let list = loaded(landmarks.all_goroutines);
        let first = (memory.u64(list))
            .and_then(|array| memory.read(memory.u64(array)?, RECORD_SIZE))
            .map_err(refused("read the child's first goroutine"))?;
        let starts = words(&first).zip((0..).step_by(8));
        let starts = starts.filter(|&(word, _)| word == loaded(landmarks.runtime_main));
        Ok(Self {
            panic_count: loaded(landmarks.panic_count),
            list,
            handler_entries: landmarks.handler_entries.map(&loaded),
            recovered_offset: landmarks.recovered_offset,
            lock_waits: landmarks
                .lock_waits
                .iter()
                .map(|at| loaded(at.start)..loaded(at.end))
                .collect(),
            start_offset: only(starts, "the start of a goroutine")?.1,
        })
    }

    /// The count only says when to look: a parked goroutine stays in it, and Go itself loses count
    /// when one panic or `Goexit` cuts another short.
    pub fn unwinding(&self, memory: &Memory) -> Unwinding {
        match memory.u32(self.panic_count) {
            Ok(0) => Unwinding::Panics(Vec::new()),
            Ok(count) if count < DYING / 2 => {
                self.scan(memory).map_or(Unwinding::Unsettled, Unwinding::Panics)
            }
            _ => Unwinding::Over,
        }
    }

    pub fn handlers_waiting_for_a_lock(&self, memory: &Memory) -> usize {
        let waits = |goroutine: &u64| self.is_handler_in_lock(memory, *goroutine) == Some(true);
        self.all(memory).into_iter().flatten().filter(waits).count()
    }

    fn is_handler_in_lock(&self, memory: &Memory, goroutine: u64) -> Option<bool> {
        let record = memory.array::<RECORD_SIZE>(goroutine).ok()?;
        let field = |offset| u64_at(&record, offset).unwrap_or_default();
        if field(THREAD_OFFSET) != 0 || !self.handler_entries.contains(&field(self.start_offset)) {
            return Some(false);
        }
        // On arm64, a frame pointer is one word below its stack pointer.
        let stack = field(SAVED_STACK_POINTER_OFFSET).checked_sub(8)?..field(STACK_TOP_OFFSET);
        let first =
            SAVED_FRAME_POINTER_OFFSETS.map(field).into_iter().find(|at| stack.contains(at));
        let frames = std::iter::successors(first, |frame| memory.u64(*frame).ok());
        let mut callers =
            frames.take(LOCK_WAIT_DEPTH).filter_map(|frame| memory.u64(frame.checked_add(8)?).ok());
        Some(callers.any(|caller| self.lock_waits.iter().any(|wait| wait.contains(&caller))))
    }

    fn scan(&self, memory: &Memory) -> io::Result<Vec<Panic>> {
        let goroutines = self.all(memory)?.into_iter();
        goroutines.filter_map(|goroutine| self.panic_of(memory, goroutine).transpose()).collect()
    }

    fn all(&self, memory: &Memory) -> io::Result<Vec<u64>> {
        let array = memory.u64(self.list)?;
        let length = memory.u64(self.list + 8)?;
        let goroutines = memory.read(array, 8 * length.min(MOST_GOROUTINES) as usize)?;
        if length > MOST_GOROUTINES || memory.u64(self.list)? != array {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // An append raises the length before it fills the new place.
        Ok(words(&goroutines).filter(|&goroutine| goroutine != 0).collect())
    }

    fn panic_of(&self, memory: &Memory, goroutine: u64) -> io::Result<Option<Panic>> {
        let record = memory.array::<RECORD_SIZE>(goroutine)?;
        let field = |offset| u64_at(&record, offset).unwrap_or_default();
        let panic = field(PANIC_OFFSET);
        if panic == 0 || self.handler_entries.contains(&field(self.start_offset)) {
            return Ok(None);
        }
        Ok(Some(Panic {
            goroutine,
            depth: field(STACK_TOP_OFFSET).wrapping_sub(panic),
            recovered: memory.array(panic.wrapping_add(self.recovered_offset))? == [1],
        }))
    }
}
