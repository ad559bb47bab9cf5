//! What a plan's reply needs besides its value: its reasons to replace, and a look ahead to apply.

use std::sync::Arc;

use super::terms::apply_stage;
use crate::protocol::{Call, Diagnostic, Message, Operation, Reply, Severity};
use crate::rules::{CallEdits, Input, Rule, RuleEffect};
use crate::value::{Path, Step, Value};

const REQUIRES_REPLACE: u32 = 2;
const LEGACY_TYPE_SYSTEM: u32 = 5;
/// In an `AttributePath`.
const STEPS: u32 = 1;

pub struct Plan<'a> {
    pub call: &'a Call,
    pub edits: &'a CallEdits<'a>,
    /// As the provider planned it.
    pub answer: Value,
    /// As the CLI gets it, if that differs.
    pub restored: Option<Value>,
}

pub fn is_legacy(reply: &Reply) -> bool {
    reply.message.as_ref().is_some_and(|message| message.varint(LEGACY_TYPE_SYSTEM) != 0)
}

pub fn replaces(reply: &Reply, prior: &Value, planned: &Value) -> bool {
    let mut paths = reply.message.iter().flat_map(|message| message.repeated(REQUIRES_REPLACE));
    paths.any(|path| prior.at(&decode(&path)) != planned.at(&decode(&path)))
}

impl Plan<'_> {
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
            let path = self.edits.replacement_path(&decode(&encoded), &self.answer, restored)?;
            let steps = encoded.repeated(STEPS).take(path.steps().len());
            Some(steps.fold(Message::default(), |path, step| path.append(STEPS, step)))
        });
        kept.fold(message.without(REQUIRES_REPLACE), |all, path| all.append(REQUIRES_REPLACE, path))
    }
}

fn decode(path: &Message) -> Path {
    let step = |step: Message| match (step.text(1), step.text(2)) {
        (Some(name), _) => Step::Attribute(name.into()),
        (_, Some(key)) => Step::Key(key.into()),
        _ => Step::Index(usize::try_from(step.varint(3)).unwrap_or(usize::MAX)),
    };
    path.repeated(STEPS).map(step).collect()
}
