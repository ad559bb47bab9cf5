//! Finds the fewest edits with which a change that crashes gets as far as the API.

use std::time::{Duration, Instant};

use super::edit::{self, Edit};
use super::runner::{Crashed, Outcome, Runner};
use crate::crash::trace::{Class, Trace};
use crate::crash::{self, Cause, Reach};
use crate::provider::CrashKind;

const MOST_TRIES: usize = 400;
/// If the crash ends the process, each try that fails costs a start.
const MOST_COSTLY_TRIES: usize = 3;
const LONGEST_SEARCH: Duration = Duration::from_secs(60);
/// The panics that a missing value can raise.
const OF_MISSING_VALUES: [Class; 3] =
    [Class::NilDereference, Class::TypeAssertion, Class::IndexOutOfRange];
/// The panics of code that expects more parts in a string than it has.
const OF_SPLIT_STRINGS: [Class; 2] = [Class::IndexOutOfRange, Class::SliceBounds];

pub struct Cure {
    /// None of them can be left out.
    pub edits: Vec<Edit>,
    pub reach: Reach,
}

pub struct Shrinker<'a> {
    runner: Runner<'a>,
    first: &'a Crashed,
    tries_left: usize,
    deadline: Instant,
}

impl<'a> Shrinker<'a> {
    pub fn new(runner: Runner<'a>, first: &'a Crashed) -> Self {
        let is_contained = matches!(first.crash.kind, CrashKind::Contained);
        let tries_left = if is_contained { MOST_TRIES } else { MOST_COSTLY_TRIES };
        Self { runner, first, tries_left, deadline: Instant::now() + LONGEST_SEARCH }
    }

    /// A cure that consists of rules.
    pub async fn by_rules(&mut self) -> Option<Cure> {
        self.search(&[]).await
    }

    /// A cure that takes an edit of the configuration.
    pub async fn by_settings(&mut self) -> Option<Cure> {
        let is_addition = |edit: &Edit| edit.causes.iter().all(|it| it.cause == Cause::Absent);
        let (additions, others): (Vec<_>, Vec<_>) =
            edit::settings(self.runner.change).into_iter().partition(is_addition);
        if !others.is_empty()
            && let Some(cure) = self.search(&others).await
        {
            return Some(cure);
        }
        let Trace { class, message, .. } = self.first.crash.trace.as_ref()?;
        // A string that is split has at least one part.
        if OF_SPLIT_STRINGS.contains(class)
            && !message.contains("with length 0")
            && let Some(cure) = self.by_sole_edit(edit::respellings(self.runner.change)).await
        {
            return Some(cure);
        }
        OF_MISSING_VALUES.contains(class).then_some(())?;
        self.by_sole_edit(additions).await
    }

    /// The top-level attributes and blocks that are left when all that the crash does not need is
    /// unset. `None` if the search did not end.
    pub async fn smallest_part(&mut self) -> Option<Vec<String>> {
        let (mut omitted, mut needed) = (Vec::new(), Vec::new());
        for (name, omission) in Vec::from_iter(edit::omissions(self.runner.change)) {
            let fewer = Vec::from_iter(omitted.iter().cloned().chain(omission));
            match fewer.len() > omitted.len() && self.crashes_alike(&fewer).await? {
                true => omitted = fewer,
                false => needed.push(name.to_owned()),
            }
        }
        Some(needed)
    }

    /// Keeps each edit that moves the crash. Hiding what is empty can leave the block around it
    /// empty, so each new crash may bring new edits.
    async fn search(&mut self, settings: &[Edit]) -> Option<Cure> {
        let (mut kept, mut last) = (Vec::<Edit>::new(), self.first.clone());
        let mut harmful = Vec::<Edit>::new();
        'rounds: loop {
            let hidings = edit::hidings(self.runner.change, &last.sent).into_iter();
            let hidings = hidings.filter(|edit| !harmful.iter().any(|it| it.overlaps(edit)));
            let mut untaken = Vec::from_iter(hidings.chain(settings.iter().cloned()));
            untaken.retain(|edit| !kept.iter().any(|it| it.overlaps(edit)));
            let mut idle = Vec::<Edit>::new();
            for edit in untaken {
                let edits = [&kept[..], std::slice::from_ref(&edit)].concat();
                match self.run(&edits).await? {
                    Outcome::Passed(reach) => return Some(self.minimised(edits, reach).await),
                    Outcome::Crashed(now) if now.place() != last.place() => {
                        (kept, last) = (edits, now);
                        continue 'rounds;
                    }
                    Outcome::Crashed(_) if !idle.iter().any(|it| it.overlaps(&edit)) => {
                        idle.push(edit)
                    }
                    Outcome::Crashed(_) => {}
                    _ => harmful.extend(edit.rule().is_some().then_some(edit)),
                }
            }
            // One line may trip over several of them.
            (!idle.is_empty()).then_some(())?;
            kept.extend(idle);
            match self.run(&kept).await? {
                Outcome::Passed(reach) => return Some(self.minimised(kept, reach).await),
                Outcome::Crashed(now) => last = now,
                _ => return None,
            }
        }
    }

    /// A new value can also make the provider look something up before it gets to the crash. So one
    /// counts only if no other has the same effect, or if the trace points to it.
    async fn by_sole_edit(&mut self, edits: Vec<Edit>) -> Option<Cure> {
        let trace = self.first.crash.trace.as_ref()?;
        let named =
            crash::suspects(trace, &self.runner.change.describe(&self.first.sent), &[], None);
        let is_named = |edit: &Edit| named.iter().any(|it| it.path == edit.causes[0].path);
        let (likely, others): (Vec<_>, Vec<_>) = edits.into_iter().partition(is_named);
        for group in [likely, others] {
            let mut cures = Vec::new();
            for edits in group.into_iter().map(|edit| vec![edit]) {
                if let Outcome::Passed(reach) = self.run(&edits).await? {
                    cures.push(Cure { edits, reach });
                }
            }
            if cures.len() == 1 {
                return cures.pop();
            }
        }
        None
    }

    async fn minimised(&mut self, edits: Vec<Edit>, reach: Reach) -> Cure {
        let mut cure = Cure { edits, reach };
        for index in (0..cure.edits.len()).rev() {
            let mut edits = cure.edits.clone();
            edits.remove(index);
            if !edits.is_empty()
                && let Some(Outcome::Passed(reach)) = self.run(&edits).await
            {
                cure = Cure { edits, reach };
            }
        }
        cure
    }

    async fn crashes_alike(&mut self, edits: &[Edit]) -> Option<bool> {
        let outcome = self.run(edits).await?;
        Some(matches!(outcome, Outcome::Crashed(now) if now.place() == self.first.place()))
    }

    /// `None` if the search has to end.
    async fn run(&mut self, edits: &[Edit]) -> Option<Outcome> {
        self.tries_left =
            self.tries_left.checked_sub(1).filter(|_| Instant::now() < self.deadline)?;
        let is_by_rules = edits.iter().all(|edit| edit.rule().is_some());
        // A stand-in may fail further on. But the error may also come before a crash that a stand-in
        // caused, so it counts only against a panic that no stand-in raises.
        let excuses_errors = self.runner.change.has_stand_ins()
            && self.first.crash.trace.as_ref().is_some_and(|it| it.class == Class::TypeAssertion);
        Some(match self.runner.with(edits).await.ok()? {
            // An edit that undoes the whole update would explain any crash.
            Outcome::Idle if is_by_rules => Outcome::Passed(Reach::End),
            Outcome::Failed(_) if excuses_errors => Outcome::Passed(Reach::StandIn),
            outcome => outcome,
        })
    }
}
