//! One call's values on their way through the rules, and its reply on the way back.

#[cfg(test)]
mod properties;
mod proposal;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod undecided;

use std::sync::Arc;

pub use self::reply::{Manner, Restored};
use super::compare::equal;
use super::error::RuleError;
use super::kinds::{Action, Edit};
use super::route::{Route, Target};
use super::rule::{Rule, Scope, Stage};
use super::walk::Walk;
use crate::protocol::Diagnostic;
use crate::value::{Path, Schema, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Prior,
    Planned,
    Config,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Prior, Self::Planned, Self::Config];
}

/// The values of a request. One that the call lacks is null. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    by_role: [Arc<Value>; 3],
    is_legacy: bool,
}

impl Values {
    pub fn new(prior: Value, planned: Value, config: Value) -> Self {
        Self { by_role: [prior, planned, config].map(Arc::new), is_legacy: false }
    }

    /// Says whether the provider reads them through SDKv2, as its plan has shown.
    #[must_use]
    pub fn for_legacy_sdk(self, is_legacy: bool) -> Self {
        Self { is_legacy, ..self }
    }

    pub fn get(&self, role: Role) -> &Value {
        &self.by_role[role as usize]
    }

    #[must_use]
    pub fn with(mut self, role: Role, value: impl Into<Arc<Value>>) -> Self {
        self.by_role[role as usize] = value.into();
        self
    }

    /// Whether no edit came between the two, which takes no comparison to tell.
    pub fn shares(&self, other: &Self, role: Role) -> bool {
        Arc::ptr_eq(&self.by_role[role as usize], &other.by_role[role as usize])
    }
}

/// A rule has changed something.
#[derive(Clone, Debug)]
pub struct Change {
    pub rule: Arc<Rule>,
    /// The first place.
    pub path: Path,
}

/// Why a call is not sent.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub rule: Arc<Rule>,
    pub path: Path,
    reason: String,
}

pub struct Exchange<'a> {
    schema: &'a Schema,
    stage: Stage,
    original: Values,
    sent: Values,
    /// In the order in which they were applied.
    passes: Vec<Pass<'a>>,
    queues: Vec<&'a Arc<Rule>>,
    relays: Vec<&'a Arc<Rule>>,
}

/// One edit rule's part in a call.
struct Pass<'a> {
    rule: &'a Arc<Rule>,
    edit: &'a dyn Edit,
    walk: Walk<'a>,
    target: Target<'a>,
    before: Values,
    after: Values,
    /// False for a rule that only has its earlier edits to undo.
    is_applied: bool,
    first: Option<Path>,
}

static WHOLE_VALUE: Route = Route(Vec::new());

impl Rule {
    /// Whether an [`Exchange`] has any use for this rule in such a call. A plan is judged for the
    /// apply that it leads to, and a refresh finds what an apply has sent.
    pub fn concerns(&self, stage: Stage) -> bool {
        let is_on = |stages: &[Stage]| stages.iter().any(|stage| self.on.contains(stage));
        match (&*self.action, stage) {
            (Action::Advice(_) | Action::KeepState(_), _) => false,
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

impl<'a> Exchange<'a> {
    /// Applies one type's rules, in the order given. Either every edit is made, or the call is
    /// refused.
    pub fn begin(
        rules: &'a [Arc<Rule>],
        schema: &'a Schema,
        stage: Stage,
        values: Values,
    ) -> Result<Self, Refusal> {
        let (original, sent) = (values.clone(), values);
        let (passes, queues, relays) = Default::default();
        let mut exchange = Self { schema, stage, original, sent, passes, queues, relays };
        for rule in rules.iter().filter(|rule| rule.concerns(stage)) {
            match rule.bind(schema) {
                Ok(target) => exchange.apply(rule, target)?,
                // The user cannot mend the pack, and without it the call may well pass.
                Err(error) if rule.origin.is_builtin() => tracing::warn!("{error}"),
                Err(error) => return Err(Refusal::of_mistake(rule, &error)),
            }
        }
        Ok(exchange)
    }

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

    pub fn original(&self) -> &Values {
        &self.original
    }

    /// What the provider gets.
    pub fn sent(&self) -> &Values {
        &self.sent
    }

    /// The edits made to the request.
    pub fn changes(&self) -> impl Iterator<Item = Change> {
        let change =
            |pass: &Pass| Some(Change { rule: pass.rule.clone(), path: pass.first.clone()? });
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
        let is_idle = |values: &Values| equal(values.get(Role::Prior), values.get(Role::Planned));
        self.stage == Stage::Update && is_idle(&self.sent) && !is_idle(&self.original)
    }

    /// The value that the call is about, and that its reply is a new version of.
    fn subject(&self, scope: &Scope) -> Role {
        match (scope, self.stage) {
            (Scope::Resource(_), Stage::Upgrade | Stage::Read | Stage::Delete) => Role::Prior,
            (Scope::Resource(_), Stage::Plan | Stage::Create | Stage::Update) => Role::Planned,
            _ => Role::Config,
        }
    }
}

impl Change {
    pub fn announcement(&self) -> Diagnostic {
        let Self { rule, path } = self;
        let route = rule.route.as_ref().unwrap_or(&WHOLE_VALUE);
        let deed = match rule.edit() {
            Some(edit) => format!(
                "Between the CLI and the provider, tfbrace {} {route}. The configuration and the \
                state stay as they are written.",
                edit.deed()
            ),
            None if rule.route.is_some() => format!(
                "The provider reaches its API through tfbrace, which converts {route} in replies."
            ),
            None => "tfbrace sends the provider these calls one at a time.".to_owned(),
        };
        let summary = format!("tfbrace applies {rule} to {}", subject_name(rule));
        Diagnostic::warning(summary, format!("{deed}\n\n{}", rule.signature())).at(path)
    }
}

impl Refusal {
    pub fn new(rule: &Arc<Rule>, path: Path, reason: impl Into<String>) -> Self {
        Self { rule: rule.clone(), path, reason: reason.into() }
    }

    fn of_mistake(rule: &Arc<Rule>, error: &RuleError) -> Self {
        Self::new(rule, Path::default(), error.indented())
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let Self { rule, path, reason } = self;
        let summary = format!("tfbrace refused {}: {rule}", subject_name(rule));
        Diagnostic::error(summary, format!("{reason}\n\n{}", rule.signature())).at(path)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.diagnostic().fmt(f)
    }
}

fn subject_name(rule: &Rule) -> &str {
    rule.scope.type_name().unwrap_or("the provider's configuration")
}
