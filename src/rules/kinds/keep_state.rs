//! `keep_state`: lets the prior state stand when its refresh hits a known crash.

use super::syntax::{Labels, RuleKind};
use crate::rules::error::RuleError;
use crate::rules::scope::{Scope, Stage};
use crate::rules::settings::Settings;

const FINGERPRINT_DIGITS: usize = 12;

/// It takes no `quiet`, because what it hides is drift.
pub const KIND: RuleKind = RuleKind {
    labels: Labels::None,
    calls: |stage, scope| stage == Stage::Read && matches!(scope, Scope::Resource(_)),
    ..RuleKind::new("keep_state", &["when", "crash"])
};

pub fn parse(settings: &Settings) -> Result<KeepState, RuleError> {
    let crash =
        settings.text("crash")?.ok_or_else(|| settings.missing("crash", "\"FINGERPRINT\""))?;
    if crash.len() != FINGERPRINT_DIGITS || !crash.bytes().all(|it| it.is_ascii_hexdigit()) {
        let expected = "the crash's fingerprint: the 12 hexadecimal digits in its error";
        return Err(settings.wrong("crash", expected));
    }
    Ok(KeepState { crash: crash.to_ascii_lowercase() })
}

#[derive(Debug)]
pub struct KeepState {
    /// A fingerprint.
    pub crash: String,
}

impl KeepState {
    pub fn covers(&self, fingerprint: &str) -> bool {
        self.crash == fingerprint
    }
}
