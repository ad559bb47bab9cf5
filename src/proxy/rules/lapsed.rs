//! Warns when a rule's `versions` has turned it off in a call that it would have acted on.

use std::sync::Arc;

use parking_lot::Mutex;

use super::terms::{self, apply_stage};
use crate::protocol::{Call, Diagnostic, Operation, Reply, Slot};
use crate::rules::{Input, ProviderRules, Rule, Scope, Stage, alike, would_act};

pub struct LapsedRules {
    version: String,
    /// Those that have had no warning yet.
    waiting: Mutex<Vec<Arc<Rule>>>,
}

impl LapsedRules {
    pub fn new(rules: &ProviderRules) -> Self {
        let version = rules.version().map(ToString::to_string).unwrap_or_default();
        Self { version, waiting: rules.lapsed().to_vec().into() }
    }

    pub fn warn(&self, call: &Call, scope: &Scope, stage: Stage, reply: &mut Reply) {
        let mut waiting = self.waiting.lock();
        // The CLIs validate more than once, and do not show the warnings of every round.
        if waiting.is_empty() || (stage == Stage::Validate && !reply.is_error()) {
            return;
        }
        let is_missed = |rule: &mut Arc<Rule>| {
            rule.scope == *scope && is_missed(rule, call, stage, reply) == Some(true)
        };
        for rule in Vec::from_iter(waiting.extract_if(.., is_missed)) {
            reply.push(&self.warning(&rule));
        }
    }

    fn warning(&self, rule: &Rule) -> Diagnostic {
        let (version, versions) = (&self.version, &rule.versions);
        Diagnostic::warning(
            format!("tfbrace does not apply {rule} to {} in this provider version", rule.subject()),
            format!(
                "The rule matches here, but its `versions` allows only {versions}, and the provider \
                is at {version}. So the fault that it prevents may return.\n\nTo keep the rule in \
                force, remove its `versions`. If the provider has been fixed, delete the rule, or \
                add `fixed_in = \"{version}\"` to it.\n\n{}",
                rule.signature()
            ),
        )
    }
}

fn is_missed(rule: &Arc<Rule>, call: &Call, stage: Stage, reply: &Reply) -> Option<bool> {
    let schema = call.schema.as_ref()?;
    let inputs = terms::inputs(call, &schema.ty)?;
    let prior = inputs.get(Input::Prior);
    if stage == Stage::Read
        && !call.follows_import
        && let Some(crash) = &reply.crash
        && rule.keeps(prior, crash) == Ok(true)
    {
        return Some(true);
    }
    let slot = if stage == Stage::Plan { Slot::Planned } else { Slot::State };
    let answer = reply.value(slot, &schema.ty).and_then(Result::ok);
    let answer = answer.filter(|_| stage != Stage::Upgrade && !reply.is_error());
    if would_act(rule, schema, stage, inputs.clone(), answer.as_ref()) {
        return Some(true);
    }
    let (operation, planned) = call.operation().zip(answer).filter(|_| stage == Stage::Plan)?;
    let is_applied = operation != Operation::Update || !alike(prior, &planned);
    let inputs = inputs.with(Input::Planned, planned);
    Some(is_applied && would_act(rule, schema, apply_stage(operation), inputs, None))
}
