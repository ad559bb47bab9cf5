//! Reads a Go executable, stripped or not, and a running Go process.

mod executable;
mod functions;
mod literals;
mod neighbours;
#[cfg(contains_panics)]
pub mod process;
mod relocations;
mod strings;

pub use self::executable::{Executable, Literal};
#[cfg(contains_panics)]
pub use self::executable::{Image, Region};
pub use self::functions::{Function, FunctionTable};
pub use self::neighbours::Neighbours;

fn u32_at(bytes: &[u8], offset: u64) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset as usize..)?.first_chunk()?))
}

pub fn u64_at(bytes: &[u8], offset: u64) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset as usize..)?.first_chunk()?))
}
