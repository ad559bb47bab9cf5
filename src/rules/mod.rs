//! The rule language, a file per rule, and the built-in pack. Apart from reading the user's files,
//! these are pure functions of values; `proxy::rules` applies them to calls.

mod catalog;
mod compare;
mod condition;
mod conflict;
mod error;
mod exchange;
mod files;
pub mod fix;
pub mod guards;
mod kinds;
mod known_crash;
mod parse;
mod route;
mod rule;
#[cfg(test)]
mod testing;
mod versions;
mod walk;

pub use catalog::{ProviderRules, Rules};
pub use compare::is_empty;
pub use error::{Origin, RuleError};
pub use exchange::{Change, Exchange, Manner, Refusal, Restored, Role, Values};
pub use files::{FILE_NAME, find_files, home, read_text};
pub use kinds::{Action, Advice, ApiReply, Editor, KeepState, Reject, Serialize, Setting};
pub use known_crash::{KnownCrash, Prevention};
pub use route::Route;
pub use rule::{Notes, Rule, Scope, Stage};
pub use versions::{Versions, parse_version};
