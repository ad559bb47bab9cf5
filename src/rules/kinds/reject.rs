//! `reject`: refuses a shape.

use super::syntax::{Labels, RuleKind};
use crate::rules::error::RuleError;
use crate::rules::scope::{Scope, Stage};
use crate::rules::settings::Settings;

pub const KIND: RuleKind = RuleKind {
    labels: Labels::PathsOrNone,
    has_value: true,
    // A resource that exists already can still be refreshed and destroyed.
    is_default: |stage, scope| match scope {
        Scope::Resource(_) => matches!(stage, Stage::Create | Stage::Update),
        _ => stage != Stage::Validate,
    },
    ..RuleKind::new("reject", &["on", "when", "message"])
};

pub fn parse(settings: &Settings) -> Result<Reject, RuleError> {
    settings.expression("when").ok_or_else(|| settings.missing("when", "value == null"))?;
    let message = settings.text("message")?.ok_or_else(|| settings.missing("message", "\"…\""))?;
    Ok(Reject { message })
}

#[derive(Debug)]
pub struct Reject {
    pub message: String,
}
