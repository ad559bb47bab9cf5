//! A state upgrade: the rules that ask for it, and a second try with lossless coercion.

use std::sync::Arc;

use super::edit::CallEditor;
use super::terms::{self, JSON, stored};
use crate::protocol::{Call, Diagnostic, Reply, Slot};
use crate::proxy::Next;
use crate::rules::guards::StoredState;
use crate::rules::{CallEdits, Input, Rule, RuleRefusal, Stage};

impl CallEditor {
    pub(super) async fn upgrade(&self, call: &Call, rules: &[Arc<Rule>], next: &Next) -> Reply {
        let outcome = self.upgrade_by_rules(call, rules, next).await;
        outcome.unwrap_or_else(|refusal| Reply::error(call.method, &refusal.diagnostic()))
    }

    /// Nothing is undone: what an upgrade answers is the new form of the state.
    async fn upgrade_by_rules(
        &self,
        call: &Call,
        rules: &[Arc<Rule>],
        next: &Next,
    ) -> Result<Reply, RuleRefusal> {
        let is_concerned = rules.iter().any(|rule| rule.concerns(Stage::Upgrade));
        let schema = call.schema.as_ref().filter(|_| is_concerned);
        let Some((schema, values)) = schema.and_then(|it| Some((it, terms::inputs(call, &it.ty)?)))
        else {
            return self.upgrade_twice(call, &[], next).await;
        };
        let edits = CallEdits::begin(rules, schema, Stage::Upgrade, values)?;
        let is_edited = !edits.sent().shares(edits.original(), Input::Prior);
        let edited =
            is_edited.then(|| with(call, &StoredState(edits.sent().get(Input::Prior).clone())));
        let edited = edited.flatten();
        let mut reply =
            self.upgrade_twice(edited.as_ref().unwrap_or(call), edits.queues(), next).await?;
        self.shared.announce(&mut reply, Stage::Upgrade, &Vec::from_iter(edits.changes()));
        Ok(reply)
    }

    async fn upgrade_twice(
        &self,
        call: &Call,
        queues: &[&Arc<Rule>],
        next: &Next,
    ) -> Result<Reply, RuleRefusal> {
        let first = self.send_in_turn(call.clone(), queues, next).await?;
        let second = async {
            let ty = &call.schema.as_ref().filter(|_| first.is_error())?.ty;
            let (coerced, names) = stored(call)?.coerced(ty)?;
            let mut reply = self.send_in_turn(with(call, &coerced)?, queues, next).await.ok()?;
            let upgraded = reply.value(Slot::State, ty)?.ok()?;
            if reply.is_error() || !coerced.survives_in(&upgraded, &names, ty) {
                return None;
            }
            let summary = format!("tfbrace converted the stored state of {}", call.type_name()?);
            let detail = format!(
                "The provider could not read the state as it was stored. It read it once these \
                attributes had the types that it declares, and nothing was lost: {}. The next \
                apply saves them so.",
                names.join(", ")
            );
            self.shared.warn_once(&mut reply, &Diagnostic::warning(summary, detail));
            Some(reply)
        };
        Ok(second.await.unwrap_or(first))
    }
}

fn with(call: &Call, state: &StoredState) -> Option<Call> {
    let mut call = call.clone();
    call.set_field(Slot::RawState, call.field(Slot::RawState)?.with(JSON, state.to_json()?));
    Some(call)
}
