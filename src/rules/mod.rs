//! The rule language, a file per rule, and the built-in pack. Apart from reading the user's files,
//! these are pure functions of values; `proxy::rules` applies them to calls.

mod catalog;
mod compare;
mod condition;
mod conflict;
mod containers;
mod digest;
mod edits;
mod emptiness;
mod error;
mod files;
pub mod fix;
pub mod guards;
mod inputs;
mod kinds;
mod known_crash;
mod near_miss;
mod pairing;
mod parse;
mod route;
mod rule;
mod scope;
mod settings;
#[cfg(test)]
mod testing;
mod versions;
mod walk;

pub use catalog::{ProviderRules, Rules};
pub use compare::alike;
pub use edits::{CallEdits, ReplyContext, RuleEffect, RuleRefusal, merge_proposal, would_act};
pub use error::RuleError;
pub use files::{FILE_NAME, find_files, home, read_text};
pub use inputs::{Input, Inputs};
pub use kinds::{Action, ApiReply, Setting};
pub use known_crash::{KnownCrash, Prevention};
pub use rule::{Notes, Rule, in_order};
pub use scope::{Scope, Stage};
pub use versions::parse_version;
