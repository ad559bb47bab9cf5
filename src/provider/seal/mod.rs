//! Cuts a provider off from the world, so that a change can be tried in it without being made.
//!
//! The provider starts under a seccomp filter. The filter passes a list of system calls that can
//! change nothing outside the process, and asks tfbrace about all the others. Until the seal is
//! closed the answer is yes, because `Configure` may need to log in; a scan gets a yes only for
//! the handshake. After that it is no, for good.
//! With nobody to ask, the kernel fails the call. `docs/guides/rehearsal.md` has the whole account.

mod start;
#[cfg_attr(contains_panics, path = "linux/mod.rs")]
#[cfg_attr(not(contains_panics), path = "unsupported.rs")]
mod system;
mod unsealable;

pub use self::start::Start;
pub use self::system::{Attempt, Seal};
pub use self::unsealable::Unsealable;
