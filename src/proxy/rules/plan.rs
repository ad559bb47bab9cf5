//! What a plan's reply needs besides its value: its reasons to replace, and a look ahead to apply.

use std::sync::Arc;

use super::terms::apply_stage;
use crate::protocol::plan::{REQUIRES_REPLACE, STEPS, decode_path, replaces};
use crate::protocol::{Call, Diagnostic, Message, Operation, Reply, Severity};
use crate::rules::{CallEdits, Input, Rule, RuleEffect};
use crate::value::Value;

pub struct PlanReply<'a> {
    pub call: &'a Call,
    pub edits: &'a CallEdits<'a>,
    /// As the provider planned it.
    pub answer: Value,
    /// As the CLI gets it, if that differs.
    pub restored: Option<Value>,
}

impl PlanReply<'_> {
    /// Adds any refusal that apply would meet, and returns the edits that it would make.
    pub fn conclude(
        self,
        reply: &mut Reply,
        rules: &[Arc<Rule>],
        refuses_ahead: bool,
    ) -> Vec<RuleEffect> {
        let Self { call, edits, .. } = self;
        if let Some(message) = &mut reply.message
            && (self.restored.is_some() || edits.changes().next().is_some())
        {
            *message = self.with_replacement_paths(message);
        }

        let Some(operation) = call.operation() else { return Vec::new() };
        let (stage, prior) = (apply_stage(operation), edits.original().get(Input::Prior));
        let planned = self.restored.unwrap_or(self.answer);
        // A replacement is planned once more, as a create.
        let is_applied = || {
            operation != Operation::Update
                || (prior.canonical() != planned.canonical() && !replaces(reply, prior, &planned))
        };
        if !rules.iter().any(|rule| rule.is_foreseen(stage)) || !is_applied() {
            return Vec::new();
        }
        let values = edits.original().clone().with(Input::Planned, planned);
        match CallEdits::begin(rules, edits.schema(), stage, values) {
            Ok(apply) => apply.changes().collect(),
            Err(refusal) => {
                let severity = if refuses_ahead { Severity::Error } else { Severity::Warning };
                reply.push(&Diagnostic { severity, ..refusal.diagnostic() });
                Vec::new()
            }
        }
    }

    fn with_replacement_paths(&self, message: &Message) -> Message {
        let restored = self.restored.as_ref().unwrap_or(&self.answer);
        let kept = message.repeated(REQUIRES_REPLACE).filter_map(|encoded| {
            let path =
                self.edits.replacement_path(&decode_path(&encoded), &self.answer, restored)?;
            let steps = encoded.repeated(STEPS).take(path.steps().len());
            Some(steps.fold(Message::default(), |path, step| path.append(STEPS, step)))
        });
        kept.fold(message.without(REQUIRES_REPLACE), |all, path| all.append(REQUIRES_REPLACE, path))
    }
}
