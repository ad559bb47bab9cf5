//! Tries a planned change in a sealed provider, and shrinks a crash to its cause.
//!
//! It needs a [`crate::provider::SealedClient`] and a [`Change`], and knows nothing of the CLI.

mod change;
mod edit;
mod rehearser;
mod runner;
mod shrink;
mod stand_ins;

pub use self::change::Change;
pub use self::rehearser::{Finding, Rehearser, Verdict};
