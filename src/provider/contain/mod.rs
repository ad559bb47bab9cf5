//! Keeps a panic to its own call, and reads what a crash would lose.
//!
//! A few branches in the memory of tfbrace's own child are pointed at a short stub, which asks
//! tfbrace before Go ends the process. `docs/how-it-works/containment.md` has the whole account.
//! In use:
//!
//! 1. Make a [`Channel`] and attach it to the provider's command.
//! 2. After the handshake, arm it. If that fails, the child runs as stock.
//! 3. Put every reply through [`Containment::gate`], and listen to [`Containment::next_panic`].

mod findings;
#[cfg_attr(contains_panics, path = "linux/mod.rs")]
#[cfg_attr(not(contains_panics), path = "unsupported.rs")]
mod system;
mod unarmed;

pub use self::findings::{
    Activity, Handler, HandlerWait, NewObject, Origin, Parked, Progress, Standing, Verdict, Wait,
};
pub use self::system::{Channel, Containment, check};
pub use self::unarmed::Unarmed;
