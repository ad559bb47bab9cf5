//! The kinds of rule. A new kind is a file here, and its name in the list below.

mod advice;
mod api_reply;
mod coerce;
mod drop_empty;
mod equivalent;
mod fill;
mod keep_state;
mod reject;
mod serialize;
mod skip_unchanged;
mod unordered;

use std::any::Any;
use std::fmt::Debug;

pub use self::advice::Advice;
pub use self::api_reply::{ApiReply, Setting};
pub(super) use self::coerce::{Form, convert};
pub use self::keep_state::KeepState;
pub use self::reject::Reject;
pub use self::serialize::Serialize;
use super::error::{Mistake, RuleError};
use super::exchange::Role;
use super::parse::Settings;
use super::route::Target;
use super::rule::{Rule, Scope, Stage};
use super::walk::Outcome;
use crate::value::{Type, Value};

/// In the order in which they apply. Lists are lined up before their elements are compared, and
/// what is unchanged is known only after every other edit.
pub(super) static KINDS: &[Kind] = &[
    reject::KIND,
    drop_empty::KIND,
    fill::KIND,
    coerce::KIND,
    unordered::KIND,
    equivalent::KIND,
    skip_unchanged::KIND,
    serialize::KIND,
    api_reply::KIND,
    keep_state::KIND,
    advice::KIND,
];

/// How a kind is written.
#[derive(Debug)]
pub(super) struct Kind {
    pub name: &'static str,
    pub labels: Labels,
    /// Besides `versions` and the notes.
    pub settings: &'static [&'static str],
    pub parse: fn(&Settings) -> Result<Action, RuleError>,
    /// The calls that `on` may name. A block with none of them cannot hold the rule.
    pub calls: fn(Stage, &Scope) -> bool,
    /// Which of those it applies to without `on`.
    pub is_default: fn(Stage, &Scope) -> bool,
    /// Whether `when` may refer to `value`.
    pub has_value: bool,
    /// Whether two with different settings may share a path.
    pub is_repeatable: bool,
    /// Whether a longer path goes before a shorter one.
    pub is_inside_out: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Labels {
    None,
    Paths,
    PathsOrNone,
}

/// What a rule does.
#[derive(Debug)]
pub enum Action {
    Edit(Editor),
    Reject(Reject),
    Serialize(Serialize),
    ApiReply(Box<ApiReply>),
    KeepState(KeepState),
    Advice(Box<Advice>),
}

#[derive(Debug)]
pub struct Editor(pub(super) Box<dyn Edit>);

/// A change to requests, and its undoing in replies. Each method sees one place on the rule's path.
pub(super) trait Edit: Debug + Same + Send + Sync {
    /// Completes "for the provider, tfbrace … PATH".
    fn deed(&self) -> &'static str;

    fn fit(&self, target: Target) -> Result<(), Mistake>;

    /// Whether it may change this value of a request.
    fn edits(&self, _role: Role) -> bool {
        true
    }

    /// Whether a collection at the path stands for its elements.
    fn is_elementwise(&self) -> bool {
        false
    }

    /// Whether the state must hold what it hides, even where the provider sees no change.
    fn is_kept_in_state(&self) -> bool {
        false
    }

    /// What the provider gets in place of `place.value`.
    fn edit(&self, place: &Place) -> Outcome;

    /// The reply as `model` would spell it, for kinds to which some differences mean nothing.
    fn conform(&self, _reply: &Value, _model: &Value) -> Option<Value> {
        None
    }

    /// What the CLI gets in place of `answer.reply`.
    fn restore(&self, answer: &Answer) -> Option<Value> {
        self.conform(answer.reply, answer.before)
    }

    /// The first configured block that it may yet hide or move, once every value is known.
    fn first_undecided(&self, _config: &Value, _prior: &[Value]) -> Option<usize> {
        None
    }

    /// Whether it takes back what a rule of this other kind does on the same path.
    fn undoes(&self, _kind: &str) -> bool {
        false
    }
}

/// `==` between trait objects.
pub(super) trait Same: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: PartialEq + Any> Same for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// One place in one value of a request, and the same place in the others, if they have it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub target: Target<'a>,
    pub role: Role,
    pub value: &'a Value,
    pub prior: Option<&'a Value>,
    pub planned: Option<&'a Value>,
    pub config: Option<&'a Value>,
    /// See [`super::Values::for_legacy_sdk`].
    pub is_legacy: bool,
}

/// One place in a reply, and in the value of the request that it answers.
pub(super) struct Answer<'a> {
    pub stage: Stage,
    pub target: Target<'a>,
    pub role: Role,
    pub reply: &'a Value,
    /// Before this rule's edit.
    pub before: &'a Value,
    /// After it.
    pub sent: &'a Value,
}

fn edit(edit: impl Edit) -> Result<Action, RuleError> {
    Ok(Action::Edit(Editor(Box::new(edit))))
}

/// The calls that bring a prior and a planned value, or get a state back.
fn has_state(stage: Stage, scope: &Scope) -> bool {
    matches!(scope, Scope::Resource(_))
        && matches!(stage, Stage::Read | Stage::Plan | Stage::Create | Stage::Update)
}

fn misfit(kind: &str, found: &Type, hint: &str) -> Mistake {
    let article = if found.kind() == "object" { "an" } else { "a" };
    Mistake::new(format!("`{kind}` does not fit {article} {}", found.kind()), hint)
}

const JSON_HINT: &str = "for the JSON inside the string, end the path with a dot";

impl Kind {
    /// A kind that takes a path, and applies to every call but `upgrade`.
    const fn new(
        name: &'static str,
        settings: &'static [&'static str],
        parse: fn(&Settings) -> Result<Action, RuleError>,
    ) -> Self {
        Self {
            name,
            labels: Labels::Paths,
            settings,
            parse,
            calls: |stage, _| stage != Stage::Upgrade,
            is_default: |stage, _| stage != Stage::Upgrade,
            has_value: false,
            is_repeatable: false,
            is_inside_out: false,
        }
    }

    /// `None` if the rule cannot stand in this block.
    pub fn stages(&self, scope: &Scope) -> Option<Vec<Stage>> {
        let stages: Vec<_> =
            scope.stages().iter().copied().filter(|it| (self.calls)(*it, scope)).collect();
        (!stages.is_empty() || *scope == Scope::Provider).then_some(stages)
    }

    pub fn belongs_in(&self) -> String {
        let scopes = [
            ("`resource \"TYPE\"`", Scope::Resource(String::new())),
            ("`data \"TYPE\"`", Scope::Data(String::new())),
            ("`config`", Scope::Config),
        ];
        let fitting = scopes.iter().filter(|(_, scope)| self.stages(scope).is_some());
        fitting.map(|(header, _)| *header).collect::<Vec<_>>().join(" or ")
    }
}

impl Rule {
    /// Sorts the rules of one type into the order in which they apply.
    pub(super) fn turn(&self) -> (Option<usize>, isize) {
        let depth = self.route.as_ref().map_or(0, |route| route.0.len().cast_signed());
        let rank = KINDS.iter().position(|kind| kind.name == self.kind.name);
        (rank, if self.kind.is_inside_out { -depth } else { depth })
    }

    pub(super) fn edit(&self) -> Option<&dyn Edit> {
        match &*self.action {
            Action::Edit(editor) => Some(&*editor.0),
            _ => None,
        }
    }
}

impl Place<'_> {
    /// Whether an unknown in this value is a computed attribute, and not a part of the
    /// configuration that is still to come.
    pub fn unknown_is_unset(&self) -> bool {
        self.role == Role::Planned && self.config.is_none_or(Value::is_wholly_known)
    }
}
