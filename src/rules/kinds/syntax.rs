//! Where a kind of rule may stand, and what it takes.

use crate::rules::scope::{Scope, Stage};

/// How a kind is written.
#[derive(Debug)]
pub struct RuleKind {
    pub name: &'static str,
    pub labels: Labels,
    /// Besides `versions` and the notes.
    pub settings: &'static [&'static str],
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
pub enum Labels {
    None,
    Paths,
    PathsOrNone,
}

impl RuleKind {
    /// A kind that takes a path, and applies to every call but `upgrade`.
    pub const fn new(name: &'static str, settings: &'static [&'static str]) -> Self {
        Self {
            name,
            labels: Labels::Paths,
            settings,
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

/// The calls that bring a prior and a planned value, or get a state back.
pub fn has_state(stage: Stage, scope: &Scope) -> bool {
    matches!(scope, Scope::Resource(_))
        && matches!(stage, Stage::Read | Stage::Plan | Stage::Create | Stage::Update)
}
