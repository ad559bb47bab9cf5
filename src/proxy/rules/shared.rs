//! What one command's connections to one provider share: its rules, and what was said of them.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::keep_state::KeptStates;
use super::lapsed::LapsedRules;
use super::queue::Queues;
use super::saved_plan::{ProviderPlan, SavedPlan};
use crate::protocol::{Call, Diagnostic, Reply};
use crate::rules::{ProviderRules, RuleEffect, RuleError, Scope, Stage};

pub struct SharedRules {
    pub(super) rules: ProviderRules,
    pub(super) queues: Queues,
    /// The summary and detail of each warning given so far.
    said: Mutex<HashSet<(String, String)>>,
    pub saved_plan: ProviderPlan,
    pub kept: KeptStates,
    pub(super) lapsed: LapsedRules,
}

impl SharedRules {
    pub fn new(mut rules: ProviderRules, saved_plan: &SavedPlan) -> Self {
        let saved_plan = saved_plan.for_provider(&mut rules);
        let kept = KeptStates::new(rules.only_destroys());
        let lapsed = LapsedRules::new(&rules);
        Self { rules, saved_plan, lapsed, queues: Queues::default(), said: Mutex::default(), kept }
    }

    pub(super) fn warn_once(&self, reply: &mut Reply, warning: &Diagnostic) {
        let text = (warning.summary.clone(), warning.detail.clone());
        if reply.message.is_some() && self.said.lock().insert(text) {
            reply.push(warning);
        }
    }

    pub(super) fn announce(&self, reply: &mut Reply, stage: Stage, effects: &[RuleEffect]) {
        self.saved_plan.note_effects(effects);
        // The CLIs validate more than once, and do not show the warnings of every round.
        for effect in effects.iter().filter(|it| stage != Stage::Validate && !it.rule.quiet) {
            self.warn_once(reply, &effect.announcement());
        }
    }

    /// The mistakes that fail no call, because the rule just never applies. They are only warnings,
    /// since a file may serve modules with other providers, or other versions of this one.
    pub(super) fn report_mistakes(&self, call: &Call, reply: &mut Reply) {
        let Some(schemas) = &call.schemas else { return };
        let mut warn = |summary: &str, error: RuleError| {
            self.warn_once(reply, &Diagnostic::warning(summary, error.indented()));
        };
        for rule in self.rules.iter().filter(|rule| !rule.origin.is_builtin()) {
            if let Err(error) = rule.check_type(schemas) {
                warn("A tfbrace rule names a type that the provider lacks", error);
            } else if let Err(error) = rule.check_operands(schemas) {
                warn(&format!("The condition of {rule} does not fit {}", rule.subject()), error);
            }
        }
        for rule in self.rules.near_misses().iter().filter(|it| it.check_type(schemas).is_ok()) {
            warn(
                "A tfbrace rule may name the wrong provider",
                rule.as_near_miss(self.rules.source()),
            );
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
