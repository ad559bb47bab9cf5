//! A child's life: start, watch, contain, restart, replay.
//!
//! A [`Pool`] serves one provider for one CLI process. Each of the CLI's connections is an
//! [`Instance`]. Its calls go to a seat, which has a sound child ready, started again and
//! configured again whenever the last one was lost.

mod blame;
mod brakes;
mod child;
pub mod contain;
mod drain;
mod failure;
mod instance;
mod launch;
mod pool;
mod seat;
mod stderr;
mod vacancies;
mod watch;

pub use failure::{Ending, Failure, Incident, Role};
pub use instance::Instance;
pub use launch::{LaunchError, Launcher};
pub use pool::Pool;
