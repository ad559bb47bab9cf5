//! Reads a Go executable, stripped or not, and a running Go process.

mod executable;
mod functions;
mod literals;
mod neighbours;
mod numbers;
#[cfg(contains_panics)]
pub mod process;
mod relocations;
mod strings;

pub use self::executable::{Executable, Literal};
#[cfg(contains_panics)]
pub use self::executable::{Image, Region};
pub use self::functions::{Function, FunctionTable};
pub use self::neighbours::Neighbours;
#[cfg(contains_panics)]
pub use self::numbers::u64_at;
