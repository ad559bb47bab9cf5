//! Many crashes into groups, and a writer per format.

mod address;
mod bug_report;
mod checkout;
mod count;
mod escape;
mod findings;
mod format;
mod group;
mod input;
mod known;
mod log;
mod module;
mod occurrence;
mod reports;
mod retry;
mod summary;
mod unpack;

pub use self::bug_report::bug_report;
pub use self::checkout::Checkout;
pub use self::format::{Format, job_summary};
pub use self::group::Group;
pub use self::input::{Input, Problem};
pub use self::known::KnownCrashes;
pub use self::reports::reports;
pub use self::retry::Run;
pub use self::summary::Triage;
