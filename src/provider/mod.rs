//! One provider process behind a client: a call gives a reply, or says what crash it was lost to.
//!
//! A [`Client`] stands for one configuration of a provider. It starts a process, keeps using it
//! through a contained panic, and configures another when that one is lost. It sends each call
//! once: whether a call may be sent, or sent again, is for its user to decide.

mod blame;
mod client;
pub mod contain;
mod crash;
mod launch;
mod pool;
mod process;
mod seal;
mod sealed;
mod stall;
mod stderr;
mod trial;
mod watch;

pub use client::Client;
pub use crash::{Crash, CrashKind, Failure, LaunchError, LostCall};
pub use launch::Launcher;
pub use pool::Pool;
pub use seal::Unsealable;
pub use sealed::{SealedClient, Unready, Wear};
pub use trial::Trial;
