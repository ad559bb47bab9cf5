//! What the rules have made of one call.

use std::sync::Arc;

use super::messages::RuleEffect;
use crate::rules::compare::equal;
use crate::rules::condition::Budget;
use crate::rules::inputs::{Input, Inputs};
use crate::rules::kinds::{Action, Edit};
use crate::rules::route::Target;
use crate::rules::rule::Rule;
use crate::rules::scope::{Scope, Stage};
use crate::rules::walk::Walk;
use crate::value::{Path, Schema};

pub struct CallEdits<'a> {
    pub(super) schema: &'a Schema,
    pub(super) stage: Stage,
    pub(super) original: Inputs,
    pub(super) sent: Inputs,
    /// In the order in which they were applied.
    pub(super) passes: Vec<Pass<'a>>,
    pub(super) queues: Vec<&'a Arc<Rule>>,
    pub(super) relays: Vec<&'a Arc<Rule>>,
    pub(super) budget: Budget,
}

/// One edit rule's part in a call.
pub(super) struct Pass<'a> {
    pub(super) rule: &'a Arc<Rule>,
    pub(super) edit: &'a dyn Edit,
    pub(super) walk: Walk<'a>,
    pub(super) target: Target<'a>,
    pub(super) before: Inputs,
    pub(super) after: Inputs,
    /// False for a rule that only has its earlier edits to undo.
    pub(super) is_applied: bool,
    pub(super) first: Option<Path>,
}

impl Rule {
    /// Whether [`CallEdits`] has any use for this rule in such a call. A plan is judged for the
    /// apply that it leads to, and a refresh finds what an apply has sent.
    pub fn concerns(&self, stage: Stage) -> bool {
        let is_on = |stages: &[Stage]| stages.iter().any(|stage| self.on.contains(stage));
        match (&*self.action, stage) {
            (Action::Advice(_) | Action::KeepState(_) | Action::IgnoreBuiltin, _) => false,
            (Action::Edit(_) | Action::Reject(_), Stage::Plan) => {
                is_on(&[Stage::Plan, Stage::Create, Stage::Update, Stage::Delete])
            }
            (Action::Edit(_), Stage::Read) => is_on(&[Stage::Read, Stage::Create, Stage::Update]),
            _ => is_on(&[stage]),
        }
    }

    /// Whether a plan can only know what this rule will do in its apply by trying it out.
    pub fn is_foreseen(&self, apply: Stage) -> bool {
        let is_as_planned = self.on.contains(&Stage::Plan) && self.when.is_none();
        matches!(*self.action, Action::Edit(_) | Action::Reject(_))
            && self.on.contains(&apply)
            && !is_as_planned
    }

    pub fn reads_values(&self) -> bool {
        self.when.is_some() || !matches!(*self.action, Action::Serialize(_))
    }
}

impl<'a> CallEdits<'a> {
    pub fn schema(&self) -> &'a Schema {
        self.schema
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Whether [`Self::finish`] has anything to look for.
    pub fn has_edits(&self) -> bool {
        !self.passes.is_empty()
    }

    pub fn original(&self) -> &Inputs {
        &self.original
    }

    /// What the provider gets.
    pub fn sent(&self) -> &Inputs {
        &self.sent
    }

    /// The edits made to the request.
    pub fn changes(&self) -> impl Iterator<Item = RuleEffect> {
        let change =
            |pass: &Pass| Some(RuleEffect { rule: pass.rule.clone(), path: pass.first.clone()? });
        self.passes.iter().filter_map(change)
    }

    /// The `serialize` rules that hold for this call.
    pub fn queues(&self) -> &[&'a Arc<Rule>] {
        &self.queues
    }

    /// The `api_reply` rules that hold for this call.
    pub fn relays(&self) -> &[&'a Arc<Rule>] {
        &self.relays
    }

    /// Whether the edits have left an update with nothing to change. The CLI never sends a provider
    /// such a call, so tfbrace does not either.
    pub fn is_idle_update(&self) -> bool {
        let is_idle = |values: &Inputs| equal(values.get(Input::Prior), values.get(Input::Planned));
        self.stage == Stage::Update && is_idle(&self.sent) && !is_idle(&self.original)
    }

    /// The value that the call is about, and that its reply is a new version of.
    pub(super) fn subject(&self, scope: &Scope) -> Input {
        match (scope, self.stage) {
            (Scope::Resource(_), Stage::Upgrade | Stage::Read | Stage::Delete) => Input::Prior,
            (Scope::Resource(_), Stage::Plan | Stage::Create | Stage::Update) => Input::Planned,
            _ => Input::Config,
        }
    }
}
