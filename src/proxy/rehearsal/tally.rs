//! What is said about the rehearsals when a command ends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::rules::Rule;

const MOST_LISTED: usize = 5;

#[derive(Default)]
pub struct Tally {
    tried: usize,
    /// By resource type.
    untried: BTreeMap<String, usize>,
    /// By the rule's text and place: its type, and whether each change passed without it.
    rules: BTreeMap<String, (String, bool)>,
    /// The types of which a change did not pass, and so may need any of its rules.
    in_doubt: BTreeSet<String>,
}

impl Tally {
    pub(super) fn count(&mut self, type_name: &str, was_tried: bool) {
        match was_tried {
            true => self.tried += 1,
            false => *self.untried.entry(type_name.into()).or_default() += 1,
        }
    }

    pub(super) fn note_rules(&mut self, rules: Vec<(Arc<Rule>, bool)>) {
        for (rule, passed) in rules {
            let name = format!("`{rule}` for {} ({})", rule.subject(), rule.origin);
            self.rules.entry(name).or_insert((rule.subject().into(), true)).1 &= passed;
        }
    }

    pub(super) fn note_unknown_needs(&mut self, type_name: &str) {
        self.in_doubt.insert(type_name.into());
    }

    /// Of two providers.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.tried += other.tried;
        for (name, count) in other.untried {
            *self.untried.entry(name).or_default() += count;
        }
        self.rules.extend(other.rules);
        self.in_doubt.extend(other.in_doubt);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.tried == 0 && self.untried.is_empty()
    }

    /// One with the counts, and one for each rule that may go.
    pub fn lines(&self) -> Vec<String> {
        let (tried, untried) = (self.tried, self.untried.values().sum::<usize>());
        let more = (self.untried.len() > MOST_LISTED).then_some("…");
        let types = self.untried.keys().take(MOST_LISTED).map(String::as_str).chain(more);
        let types = match untried {
            0 => String::new(),
            _ => format!(" ({})", Vec::from_iter(types).join(", ")),
        };
        let changes = if tried == 1 { "change" } else { "changes" };
        let counts = format!("rehearsed {tried} {changes}; {untried} could not be tried{types}");
        let is_spare = |(name, passed): &(String, bool)| *passed && !self.in_doubt.contains(name);
        let spare = self.rules.iter().filter(|(_, found)| is_spare(found)).map(|(rule, _)| {
            format!(
                "the provider no longer needs {rule} to get as far as its API: each change that \
                 the rule edits got there without it too. Delete the rule, unless it is for a \
                 crash that comes later, as in a refresh. `quiet = true` ends this notice"
            )
        });
        [counts].into_iter().chain(spare).collect()
    }
}
