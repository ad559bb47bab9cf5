//! What one command's connections to one provider share: its rules, and what was said of them.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::keep_state::KeptStates;
use super::queue::Queues;
use crate::protocol::{Call, Diagnostic, Reply};
use crate::rules::{ProviderRules, RuleEffect, Scope};

pub struct SharedRules {
    pub(super) rules: ProviderRules,
    pub(super) queues: Queues,
    /// The summary and detail of each warning given so far.
    said: Mutex<HashSet<(String, String)>>,
    pub(super) kept: KeptStates,
}

impl SharedRules {
    pub fn new(rules: ProviderRules) -> Self {
        let kept = KeptStates::new(rules.only_destroys());
        Self { rules, queues: Queues::default(), said: Mutex::default(), kept }
    }

    pub(super) fn warn_once(&self, reply: &mut Reply, warning: &Diagnostic) {
        let text = (warning.summary.clone(), warning.detail.clone());
        if reply.message.is_some() && self.said.lock().insert(text) {
            reply.push(warning);
        }
    }

    pub(super) fn announce(
        &self,
        reply: &mut Reply,
        changes: impl IntoIterator<Item = RuleEffect>,
    ) {
        for change in changes.into_iter().filter(|change| !change.rule.quiet) {
            self.warn_once(reply, &change.announcement());
        }
    }

    /// No call would ever meet a rule for a misspelt type. It is only a warning, since a file may
    /// serve modules that lock other versions of the provider.
    pub(super) fn report_mistakes(&self, call: &Call, reply: &mut Reply) {
        let Some(schemas) = &call.schemas else { return };
        let written = self.rules.iter().filter(|rule| !rule.origin.is_builtin());
        for error in written.filter_map(|rule| rule.check_type(schemas).err()) {
            let summary = "A tfbrace rule names a type that the provider lacks";
            self.warn_once(reply, &Diagnostic::warning(summary, error.indented()));
        }
    }

    pub(super) fn advise(&self, scope: &Scope, reply: &mut Reply) {
        if self.rules.is_empty() {
            return;
        }
        for error in reply.errors() {
            for advice in self.rules.advice_for_error(scope, &error.to_string()) {
                let summary = format!("Known provider fault: {}", error.summary);
                self.warn_once(reply, &Diagnostic::warning(summary, advice));
            }
        }
    }
}
