//! What a crash was, why it happened, and its report.

mod advice;
mod folder;
mod history;
mod outcome;
mod rehearsal;
mod report;
mod request;
pub mod root_module;
pub mod secrets;
mod shape;
mod site;
mod suspect;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
pub mod trace;

pub use advice::{advice, advice_at};
pub use folder::Folder;
pub use history::History;
pub use outcome::{Code, Outcome, Role};
pub use rehearsal::{Proof, Reach, Rehearsal, Reproduction};
pub use report::{Call, Exit, Kind, Program, Report, ReportError, short_source};
pub use request::Request;
pub use secrets::Secrets;
pub use shape::Shape;
pub use site::{CrashSite, caller_in_provider, place};
pub use suspect::{Cause, Suspect, list_causes, possible_causes, suspects};
