//! Unwinds a goroutine's stack as Go's own traceback does, by each function's table of frame sizes.

use std::ops::Range;

use foldhash::HashMap;

use super::memory::Memory;
use super::processor::HAS_LINK_REGISTER;
use super::program::Program;

/// A stack that has overflowed can have hundreds of megabytes, so it is read in pieces.
const PIECE: u64 = 64 << 10;
/// A signal handler calls these in the name of the code that it interrupted.
const INJECTED: [&str; 2] = ["runtime.sigpanic", "runtime.asyncPreempt"];

/// Where a goroutine stands.
#[derive(Clone, Copy)]
pub struct Position {
    pub pc: u64,
    pub sp: u64,
    /// The return address of a function that has not saved it yet.
    pub link: u64,
}

/// A function that was inlined has none.
#[derive(Clone)]
pub struct StackFrame<'a> {
    pub function: &'a str,
    pub locals: Range<u64>,
}

impl StackFrame<'_> {
    /// The address of a word of the arguments. One that came in a register has a place there too,
    /// and is in it if the function has needed it after a call.
    pub fn argument(&self, index: u64) -> u64 {
        self.locals.end.wrapping_add(8 * (index + u64::from(HAS_LINK_REGISTER)))
    }
}

/// Innermost first, with each turn of a recursion left out. `None` unless they lead all the way to
/// the goroutine's start.
pub fn unwind<'a>(
    program: &Program<'a>,
    memory: &Memory,
    stack: Range<u64>,
    start: Position,
) -> Option<Vec<StackFrame<'a>>> {
    let mut piece = (0, Vec::new());
    let mut word = |address: u64| {
        stack.contains(&address).then_some(())?;
        if address.wrapping_sub(piece.0) / 8 >= piece.1.len() as u64 {
            let end = stack.end.min(address.saturating_add(PIECE));
            piece = (address, memory.words(address..end).ok()?);
        }
        piece.1.get(((address - piece.0) / 8) as usize).copied()
    };
    let Position { mut pc, mut sp, link } = start;
    let mut link = Some(link);
    let (mut frames, mut sizes) = (Vec::new(), HashMap::default());
    loop {
        let known = sizes.get(&pc).copied();
        let (function, size) = known.or_else(|| program.frame_at(pc))?;
        if function == "runtime.goexit" {
            return Some(frames);
        }
        let end = sp.checked_add(size + if HAS_LINK_REGISTER { 0 } else { 8 })?;
        if known.is_none() {
            sizes.insert(pc, (function, size));
            frames.push(StackFrame { function, locals: sp..end });
        }
        pc = match (HAS_LINK_REGISTER, link.take()) {
            (false, _) => word(end - 8)?,
            (true, link) if size == 0 => link?,
            (true, _) => word(sp)?,
        };
        sp = end;
        if HAS_LINK_REGISTER && INJECTED.contains(&function) {
            link = Some(word(sp)?);
            sp = sp.checked_add(16)?;
        }
    }
}
