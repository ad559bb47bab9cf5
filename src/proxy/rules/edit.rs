//! Edits a request, sends it, and undoes the edits in the reply.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::relay::ApiRelays;
use super::shared::SharedRules;
use super::terms::{self, SLOTS};
use super::{echo, plan};
use crate::environment::Environment;
use crate::protocol::plan::is_legacy as is_legacy_plan;
use crate::protocol::{Call, Diagnostic, Reply, Rpc, Slot};
use crate::proxy::Next;
use crate::rules::{CallEdits, Input, Inputs, ReplyContext, Rule, RuleEffect, RuleRefusal, Stage};
use crate::value::{MAX_DEPTH, Path, Value};

/// Fields that an apply request hands on to its reply: the private data, and the identity.
const HANDED_ON: [(u32, u32); 2] = [(5, 2), (7, 5)];

/// Edits the calls of one connection.
pub struct CallEditor {
    pub(super) shared: Arc<SharedRules>,
    relays: ApiRelays,
    /// Only the plan phase refreshes, which tells its plans from those that an apply repeats.
    has_refreshed: AtomicBool,
    is_stopped: AtomicBool,
    /// The resource types whose plans came from SDKv2. An apply always plans again first.
    legacy_types: Mutex<HashSet<String>>,
}

impl CallEditor {
    pub fn new(shared: Arc<SharedRules>, environment: Environment, directory: PathBuf) -> Self {
        let relays = ApiRelays::new(environment, directory);
        let (has_refreshed, is_stopped, legacy_types) = Default::default();
        Self { shared, relays, has_refreshed, is_stopped, legacy_types }
    }

    pub fn observe(&self, call: &Call) {
        match call.rpc() {
            Rpc::ReadResource => self.has_refreshed.store(true, Ordering::Relaxed),
            Rpc::StopProvider => self.is_stopped.store(true, Ordering::Relaxed),
            _ => {}
        }
    }

    /// Sends a call once it is first in the queues of these `serialize` rules.
    pub(super) async fn send_in_turn(
        &self,
        call: Call,
        rules: &[&Arc<Rule>],
        next: &Next,
    ) -> Result<Reply, RuleRefusal> {
        let _turns = self.shared.queues.wait(rules).await;
        // The provider never saw this call, so the CLI's Stop could not cancel it.
        if let Some(rule) = rules.first().filter(|_| self.is_stopped.load(Ordering::Relaxed)) {
            let reason =
                "The command was stopped while this call waited for its turn. It was not sent.";
            return Err(RuleRefusal::new(rule, Path::default(), reason));
        }
        Ok(next.send(call).await)
    }

    pub(super) async fn edit(
        &self,
        call: &Call,
        stage: Stage,
        rules: &[Arc<Rule>],
        next: &Next,
    ) -> Reply {
        let concerned = || rules.iter().filter(|rule| rule.concerns(stage));
        let Some(schema) = call.schema.as_ref().filter(|_| concerned().next().is_some()) else {
            return next.send(call.clone()).await;
        };
        let values = if concerned().any(|rule| rule.reads_values()) {
            terms::inputs(call, &schema.ty)
        } else {
            Some(Inputs::default())
        };
        let Some(values) = values else { return self.send_unread(call, stage, rules, next).await };
        let is_legacy = call.type_name().is_some_and(|it| self.legacy_types.lock().contains(it));
        let values = values.for_legacy_sdk(is_legacy);
        let outcome = match CallEdits::begin(rules, schema, stage, values) {
            Ok(edits) => self.send_edited(call, &edits, rules, next).await,
            Err(refusal) => Err(refusal),
        };
        outcome.unwrap_or_else(|refusal| Reply::error(call.method, &refusal.diagnostic()))
    }

    /// What tfbrace cannot read, the provider still may. The user counts on their own rules, so they
    /// are told of each one that was passed over.
    async fn send_unread(
        &self,
        call: &Call,
        stage: Stage,
        rules: &[Arc<Rule>],
        next: &Next,
    ) -> Reply {
        let mut reply = next.send(call.clone()).await;
        let own = rules.iter().filter(|rule| !rule.origin.is_builtin() && stage != Stage::Validate);
        for rule in own.filter(|rule| rule.concerns(stage) && rule.reads_values()) {
            self.shared.warn_once(&mut reply, &not_applied(rule));
        }
        reply
    }

    async fn send_edited(
        &self,
        call: &Call,
        edits: &CallEdits<'_>,
        rules: &[Arc<Rule>],
        next: &Next,
    ) -> Result<Reply, RuleRefusal> {
        let (stage, ty) = (edits.stage(), &edits.schema().ty);
        let sent = self.relays.redirect(edits)?;
        let mut reply = if edits.is_idle_update() {
            let mut reply = unchanged(call, sent.get(Input::Planned));
            if edits.changes().any(|change| !change.rule.quiet) {
                self.shared.warn_once(&mut reply, &not_sent(call));
            }
            reply
        } else {
            let mut edited = call.clone();
            for (input, slot) in
                SLOTS.iter().filter(|(input, _)| !sent.shares(edits.original(), *input))
            {
                edited.set_value(*slot, sent.get(*input));
            }
            self.send_in_turn(edited, edits.queues(), next).await?
        };

        let others = edits.queues().iter().chain(edits.relays());
        let others =
            others.map(|rule| RuleEffect { rule: Arc::clone(rule), path: Path::default() });
        let mut changes: Vec<_> = edits.changes().chain(others).collect();
        let slot = if stage == Stage::Plan { Slot::Planned } else { Slot::State };
        let is_read = stage == Stage::Plan || edits.has_edits();
        if let Some(Ok(answer)) = is_read.then(|| reply.value(slot, ty)).flatten() {
            let context = ReplyContext {
                is_error: reply.is_error(),
                is_legacy: stage == Stage::Plan && is_legacy_plan(&reply),
                is_first_plan: self.has_refreshed.load(Ordering::Relaxed),
            };
            if context.is_legacy {
                self.legacy_types.lock().extend(call.type_name().map(str::to_owned));
            }
            let restored = edits.finish(&answer, context);
            restored.value.iter().for_each(|value| reply.set_value(slot, value));
            changes.extend(restored.changes);
            if stage == Stage::Plan && !context.is_error {
                let plan = plan::PlanReply { call, edits, answer, restored: restored.value };
                changes.extend(plan.conclude(&mut reply, rules, self.shared.rules.refuses_ahead()));
            }
        }
        self.shared.saved_plan.note_undecided(edits, rules);
        self.shared.announce(&mut reply, stage, &changes);
        Ok(reply)
    }
}

fn not_applied(rule: &Rule) -> Diagnostic {
    Diagnostic::warning(
        format!("tfbrace cannot apply {rule} to {}", rule.subject()),
        format!(
            "tfbrace cannot read this call's values, so the provider gets them unedited and \
            unchecked. A value is nested more than {MAX_DEPTH} levels deep, is a number of more than \
            20,000 digits, or does not fit the provider's schema.\n\n{}",
            rule.signature()
        ),
    )
}

fn not_sent(call: &Call) -> Diagnostic {
    Diagnostic::warning(
        format!("tfbrace updated only the state of {}", call.type_name().unwrap_or_default()),
        "Under the rules, this update changes nothing that the provider sees, so it was not sent. \
        If the next plan shows it again, the API really holds what a rule hides: apply once \
        without that rule.",
    )
}

/// The answer to an update that changes nothing.
fn unchanged(call: &Call, state: &Value) -> Reply {
    let mut reply = Reply::ok(call.method, echo::fields(call, &HANDED_ON));
    reply.set_value(Slot::State, state);
    reply
}
