//! `serialize`: sends one call at a time.

use super::syntax::{Labels, RuleKind};
use crate::rules::error::RuleError;
use crate::rules::scope::Scope;
use crate::rules::settings::Settings;

pub const KIND: RuleKind = RuleKind {
    labels: Labels::None,
    calls: |_, scope| *scope != Scope::Config,
    is_default: |_, _| true,
    ..RuleKind::new("serialize", &["on", "when", "quiet", "group"])
};

pub fn parse(settings: &Settings) -> Result<Serialize, RuleError> {
    Ok(Serialize { group: settings.text("group")? })
}

#[derive(Debug)]
pub struct Serialize {
    /// Rules of one group share a queue. Without one, the type has its own.
    pub group: Option<String>,
}
