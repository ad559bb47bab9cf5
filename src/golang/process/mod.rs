//! A running Go process, read from outside: its goroutines, their stacks, and typed values.
//!
//! Layouts come from the program's own type data and function table, which a stripped binary
//! keeps. Every read may fail, and none trusts what it finds.

mod goroutines;
mod maps;
mod memory;
mod objects;
mod program;
mod stack;
mod types;

#[cfg_attr(target_arch = "x86_64", path = "amd64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm64.rs")]
pub mod processor;

pub use self::goroutines::{Channel, Goroutine, Status, goroutine_addresses};
pub use self::memory::Memory;
pub use self::objects::Object;
pub use self::program::Program;
pub use self::stack::{Position, StackFrame};
pub use self::types::{Kind, Type, Types};
