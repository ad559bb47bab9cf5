//! Tries a planned change in a sealed provider, and shrinks a crash to its cause.
//!
//! It needs a [`crate::provider::SealedClient`] and a [`Change`], and knows nothing of the CLI.

mod change;
mod edit;
mod forms;
mod rehearser;
mod runner;
mod shrink;
mod stand_ins;

pub use self::change::{Change, proposal};
pub use self::forms::{form_of_name, forms_in, many_parts};
pub use self::rehearser::{Finding, Rehearser, Verdict, prove};
