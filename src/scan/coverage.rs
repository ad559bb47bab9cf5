//! How far the types got, and why the others got no further.

use std::collections::BTreeMap;

use super::cli_calls::{Phase, TryOutcome};
use crate::protocol::Diagnostic;

const MOST_LISTED: usize = 3;
const LONGEST_ERROR: usize = 300;

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Invalid,
    PlanFails,
    PlanNeedsApi,
    Crashes,
    Hangs,
    Unconfigured,
    Unreadable,
    NotTried,
}

#[derive(Default)]
pub struct Coverage {
    /// For each resource type and data source, what kept it from its apply or read, in which words.
    types: BTreeMap<String, Option<(Obstacle, String)>>,
    pub tries: usize,
    /// Types whose shapes were too many for their share of the tries.
    pub cut_short: std::collections::BTreeSet<String>,
}

impl Obstacle {
    fn words(self) -> &'static str {
        match self {
            Self::Invalid => "no valid configuration was found",
            Self::PlanFails => "the plan gives an error",
            Self::PlanNeedsApi => "the plan needs the API",
            Self::Crashes => "the provider crashes before then",
            Self::Hangs => "a call did not end",
            Self::Unconfigured => "the provider could not be configured",
            Self::Unreadable => "the schema cannot be read",
            Self::NotTried => "the scan ended first",
        }
    }
}

impl Coverage {
    pub(super) fn note_obstacle(&mut self, label: String, obstacle: Obstacle) {
        self.types.insert(label, Some((obstacle, String::new())));
    }

    /// By the outcome of the type's smallest configuration.
    pub(super) fn note(&mut self, label: String, outcome: &TryOutcome) {
        let obstacle = match outcome {
            TryOutcome::Refused(Phase::Last, _)
            | TryOutcome::ReachedOut(Phase::Last)
            | TryOutcome::Done(Phase::Last)
            | TryOutcome::Crashed(Phase::Last, _) => None,
            TryOutcome::Refused(Phase::Validate, _) | TryOutcome::Void => Some(Obstacle::Invalid),
            TryOutcome::Refused(Phase::Plan, _) => Some(Obstacle::PlanFails),
            TryOutcome::ReachedOut(_) => Some(Obstacle::PlanNeedsApi),
            TryOutcome::Done(_) => Some(Obstacle::Unconfigured),
            TryOutcome::Crashed(..) => Some(Obstacle::Crashes),
            TryOutcome::Undecided => Some(Obstacle::Hangs),
        };
        let errors = if let TryOutcome::Refused(_, errors) = outcome { &errors[..] } else { &[] };
        self.types.insert(label, obstacle.map(|it| (it, summary(errors))));
    }

    /// One with the share, and one for each obstacle. `in_full` adds one for each type.
    pub fn lines(&self, in_full: bool) -> Vec<String> {
        let mut by_obstacle = BTreeMap::<_, Vec<_>>::new();
        for (label, (obstacle, error)) in
            self.types.iter().filter_map(|(label, it)| Some((label, it.as_ref()?)))
        {
            by_obstacle.entry(*obstacle).or_default().push((label, error));
        }
        let (all, reached) =
            (self.types.len(), self.types.values().filter(|it| it.is_none()).count());
        let share = (100 * reached).checked_div(all).unwrap_or(0);
        let rest = if reached < all { " The others did not:" } else { "" };
        let mut lines = vec![format!(
            "{reached} of {all} types ({share}%) reached their apply or read, in {} tries.{rest}",
            self.tries
        )];
        for (obstacle, types) in by_obstacle {
            let names = listed(types.iter().map(|(label, _)| *label));
            lines.push(format!(
                "  {}: {}{}",
                types.len(),
                obstacle.words(),
                if in_full { "" } else { &names }
            ));
            let each = types.iter().filter(|_| in_full);
            lines.extend(
                each.map(|(label, error)| format!("    {label}  {error}").trim_end().to_owned()),
            );
        }
        if !self.cut_short.is_empty() {
            let count = self.cut_short.len();
            lines.push(format!(
                "{count} had more shapes than could be tried{}. Another --seed tries others.",
                listed(self.cut_short.iter())
            ));
        }
        lines
    }
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = (names.len() > MOST_LISTED).then_some("…");
    format!(
        " ({})",
        Vec::from_iter(names.take(MOST_LISTED).map(String::as_str).chain(more)).join(", ")
    )
}

/// The first error, on one line.
pub fn summary(errors: &[Diagnostic]) -> String {
    let Some(error) = errors.iter().min_by_key(|it| it.to_string()) else { return String::new() };
    let text =
        [&*error.summary, &error.detail].join(if error.detail.is_empty() { "" } else { ": " });
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    line[..line.floor_char_boundary(LONGEST_ERROR)].to_owned()
}
