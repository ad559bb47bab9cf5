//! What can be read of the child without its type data: which goroutines are handlers, and which
//! are in the middle of a panic. A healthy run needs no more.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::addresses::RuntimeAddresses;
use super::stub::{DYING, Hook, PANIC_OFFSET, Question};
use crate::golang::process::{Memory, StackFrame, goroutine_addresses};
use crate::golang::u64_at;
use crate::provider::contain::unarmed::{Unarmed, only, refused};

/// Every Go release has at least this much in a goroutine's record, and its start within it.
const RECORD_SIZE: usize = 368;
/// Go's compiler knows this offset, so it has never moved.
const STACK_TOP_OFFSET: u64 = 8;

/// What the child is doing about panics.
pub enum Unwinding {
    /// The panics on goroutines that are no handlers. Each may end the child.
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

pub struct Runtime {
    pub pid: u32,
    pub memory: Arc<Memory>,
    /// How far from its linked address the program was loaded.
    pub bias: u64,
    /// The address of the stub.
    pub stub: u64,
    /// The goroutines that tfbrace has put to sleep for ever.
    pub parked: Mutex<HashSet<u64>>,
    /// At the last look, a goroutine that is no handler was in a panic that nothing had recovered.
    pub had_stray_panic: AtomicBool,
    passes_in_registers: bool,
    panic_count: u64,
    list: u64,
    handler_entries: Vec<u64>,
    recovered_offset: u64,
    /// The offset, in a goroutine's record, of the function with which it started.
    start_offset: u64,
}

impl Runtime {
    /// The first goroutine always starts with `runtime.main`. That shows where a record keeps its
    /// start, and proves that the list has been found.
    pub fn locate(
        pid: u32,
        memory: Arc<Memory>,
        addresses: &RuntimeAddresses,
        bias: u64,
    ) -> Result<Self, Unarmed> {
        let loaded = |address: u64| address.wrapping_add(bias);
        let list = loaded(addresses.all_goroutines);
        let first = (memory.u64(list).and_then(|array| memory.u64(array)))
            .and_then(|record| memory.words(record..record.saturating_add(RECORD_SIZE as u64)))
            .map_err(refused("read the child's first goroutine"))?;
        let starts = first.into_iter().zip((0..).step_by(8));
        let starts = starts.filter(|&(word, _)| word == loaded(addresses.runtime_main));
        Ok(Self {
            pid,
            memory,
            bias,
            stub: loaded(addresses.room.address),
            passes_in_registers: addresses.passes_in_registers,
            parked: Mutex::default(),
            had_stray_panic: false.into(),
            panic_count: loaded(addresses.panic_count),
            list,
            handler_entries: addresses.handler_entries.iter().copied().map(loaded).collect(),
            recovered_offset: addresses.recovered_offset,
            start_offset: only(starts, "the start of a goroutine")?.1,
        })
    }

    pub fn goroutines(&self) -> io::Result<Vec<u64>> {
        goroutine_addresses(&self.memory, self.list)
    }

    /// The function with which a goroutine started.
    pub fn start_of(&self, goroutine: u64) -> Option<u64> {
        self.memory.u64(goroutine.checked_add(self.start_offset)?).ok()
    }

    /// Whether gRPC started the goroutine for a call.
    pub fn is_handler(&self, goroutine: u64) -> bool {
        self.start_of(goroutine).is_some_and(|start| self.handler_entries.contains(&start))
    }

    /// That of the hooked function. `runtime.exit` is in assembly, and has it on the stack.
    pub fn first_argument(&self, question: Question) -> Option<u64> {
        let sp = question.position.sp;
        let on_stack = self.memory.u64(StackFrame { function: "", locals: sp..sp }.argument(0));
        let is_in_register = self.passes_in_registers && question.hook != Hook::Exit;
        on_stack.ok().map(|on_stack| if is_in_register { question.argument } else { on_stack })
    }

    /// The count only says when to look: a parked goroutine stays in it, and Go itself loses count
    /// when one panic or `Goexit` cuts another short.
    pub fn unwinding(&self) -> Unwinding {
        match self.memory.u32(self.panic_count) {
            Ok(0) => {
                self.had_stray_panic.store(false, Ordering::Relaxed);
                Unwinding::Panics(Vec::new())
            }
            Ok(count) if count < DYING / 2 => {
                self.panics().map_or(Unwinding::Unsettled, Unwinding::Panics)
            }
            _ => Unwinding::Over,
        }
    }

    pub fn panics(&self) -> io::Result<Vec<Panic>> {
        let goroutines = self.goroutines()?.into_iter();
        let panics = goroutines.filter_map(|goroutine| self.panic_of(goroutine).transpose());
        let panics: Vec<_> = panics.collect::<io::Result<_>>()?;
        self.had_stray_panic.store(panics.iter().any(|it| !it.recovered), Ordering::Relaxed);
        Ok(panics)
    }

    fn panic_of(&self, goroutine: u64) -> io::Result<Option<Panic>> {
        let record = self.memory.array::<RECORD_SIZE>(goroutine)?;
        let field = |offset| u64_at(&record, offset).unwrap_or_default();
        let panic = field(PANIC_OFFSET);
        if panic == 0 || self.is_handler(goroutine) || self.parked.lock().contains(&goroutine) {
            return Ok(None);
        }
        Ok(Some(Panic {
            goroutine,
            depth: field(STACK_TOP_OFFSET).wrapping_sub(panic),
            recovered: self.memory.array(panic.wrapping_add(self.recovered_offset))? == [1],
        }))
    }
}
