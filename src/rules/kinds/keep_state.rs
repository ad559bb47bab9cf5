//! `keep_state`: lets the prior state stand when its refresh hits a known crash.

use super::{Action, Kind, Labels};
use crate::rules::rule::{Scope, Stage};

const FINGERPRINT_DIGITS: usize = 12;

/// It takes no `quiet`, because what it hides is drift.
pub const KIND: Kind = Kind {
    labels: Labels::None,
    calls: |stage, scope| stage == Stage::Read && matches!(scope, Scope::Resource(_)),
    ..Kind::new("keep_state", &["when", "crash"], |settings| {
        let crash =
            settings.text("crash")?.ok_or_else(|| settings.missing("crash", "\"FINGERPRINT\""))?;
        if crash.len() != FINGERPRINT_DIGITS || !crash.bytes().all(|it| it.is_ascii_hexdigit()) {
            let expected = "the crash's fingerprint: the 12 hexadecimal digits in its error";
            return Err(settings.wrong("crash", expected));
        }
        Ok(Action::KeepState(KeepState { crash: crash.to_ascii_lowercase() }))
    })
};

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
