//! Which part of a request made the provider crash.
//!
//! `candidates` lists all that providers are known to trip over. The panic's `symptom` keeps those
//! that could have raised it. The `trail` in the provider's code chooses among them, and where that
//! is silent, the `names` in the traceback do.

mod candidates;
mod cause;
mod evidence;
mod names;
mod symptom;
#[cfg(test)]
mod tests;
mod trail;

pub(super) use self::candidates::{Fit, candidates};
pub use self::cause::{Cause, Suspect, list_causes};
pub use self::evidence::{empty_values, possible_causes, suspects};
