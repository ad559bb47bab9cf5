//! What all the inputs hold together.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::checkout::Checkout;
use super::findings::Findings;
use super::group::Group;
use super::input::{Input, Problem};
use super::known::KnownCrashes;
use super::retry::{self, Involvement, Run};
use crate::crash::{CrashSite, Outcome, Report};

const KEPT: &str = "A keep_state rule kept the prior state, so the resource's drift is hidden.";

/// What some logs and reports hold.
pub struct Triage {
    /// New crashes first, and then the most frequent.
    pub groups: Vec<Group>,
    /// The runs in which a provider crashed.
    pub runs: Vec<Run>,
    /// What could not be read to its end.
    pub problems: Vec<Problem>,
    /// Logs that stop in the middle of a create and show no error, as standard output alone does.
    pub unfinished: Vec<Arc<str>>,
    /// Logs and reports, those within archives included.
    pub files_read: usize,
    /// The reports themselves, if they were asked for.
    pub reports: Vec<Report>,
}

impl Triage {
    /// Reads the inputs on every core. `progress` is told of the bytes read.
    pub fn of(
        inputs: &[Input],
        known: &KnownCrashes,
        keeps_reports: bool,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Self {
        let start = || Findings { reports: keeps_reports.then(Vec::new), ..Findings::default() };
        let each = inputs.par_iter().map(|input| input.read(start(), progress));
        let all = each.reduce(start, Findings::merge);
        let Findings { bugs, runs, reported, problems, unfinished, files_read, reports } = all;
        let (mut groups, runs) = (bugs.into_groups(), retry::join(runs, reported));
        let mut by_file = HashMap::<&str, Vec<usize>>::new();
        for (at, run) in runs.iter().enumerate() {
            run.files().for_each(|file| by_file.entry(file).or_default().push(at));
        }
        let by_file: HashMap<_, Arc<[usize]>> =
            by_file.into_iter().map(|(file, runs)| (file, runs.into())).collect();
        for group in &mut groups {
            let own = group.sources.iter().filter_map(|source| by_file.get(&*source.name));
            group.runs = own.cloned().collect();
        }
        let mut triage = Self {
            groups,
            runs,
            problems,
            unfinished,
            files_read,
            reports: reports.unwrap_or_default(),
        };
        triage.note_closing_reads();
        triage.judge(known);
        triage
    }

    /// The stock CLI does not say how far a create got, but its trace may.
    fn note_closing_reads(&mut self) {
        let (in_read, others): (Vec<_>, Vec<_>) = (self.groups.iter())
            .partition(|group| CrashSite::of(&group.details.trace) == CrashSite::ClosingRead);
        let of_others: HashSet<_> = others.iter().flat_map(|it| &it.details.addresses).collect();
        for group in in_read {
            let is_own = |address: &String| match group.details.addresses.is_empty() {
                true => others.is_empty(),
                false => group.details.addresses.contains(address) && !of_others.contains(address),
            };
            for &at in group.runs.iter().flat_map(|runs| runs.iter()) {
                let lost = self.runs[at].resources.iter_mut().filter(|it| {
                    (it.involvement, it.state) == (Involvement::Crashed, Outcome::MaybeCreated)
                        && it.address.as_ref().is_some_and(is_own)
                });
                lost.for_each(|resource| resource.state = Outcome::Created);
            }
        }
    }

    /// Adds what the configuration tells: lines, and the addresses that reports lack.
    pub fn locate(&mut self, checkout: &mut Checkout) {
        self.runs.iter_mut().for_each(|run| checkout.name_resources(run));
        for group in &mut self.groups {
            let runs = group.runs.iter().flat_map(|runs| runs.iter()).take(10);
            let resources = runs.flat_map(|&at| &self.runs[at].resources);
            let sent = resources.filter(|resource| resource.involvement != Involvement::Refused);
            let failed: Vec<_> = sent.filter_map(|it| it.address.as_deref()).take(100).collect();
            checkout.locate(group, &failed);
        }
    }

    /// The runs in the files that show this crash.
    pub fn runs_of(&self, group: &Group) -> impl Iterator<Item = &Run> {
        let positions: BTreeSet<_> =
            group.runs.iter().flat_map(|runs| runs.iter().copied()).collect();
        positions.into_iter().map(|at| &self.runs[at])
    }

    /// None if the inputs do not show what every crashed run was doing.
    pub fn is_safe_to_retry(&self) -> Option<bool> {
        let files: HashSet<_> = self.runs.iter().flat_map(Run::files).collect();
        let mut sources = self.groups.iter().flat_map(|group| &group.sources);
        let is_whole =
            self.problems.is_empty() && sources.all(|source| files.contains(&source.name));
        self.runs.iter().map(Run::is_safe_to_retry).min().filter(|&is_safe| !is_safe || is_whole)
    }

    /// Marks the groups that are in `known`, or that a `keep_state` rule handled.
    pub fn judge(&mut self, known: &KnownCrashes) {
        for group in &mut self.groups {
            group.reason = known
                .reason(&group.fingerprint)
                .or(group.is_kept.then_some(KEPT))
                .map(str::to_owned);
        }
        self.groups.sort_by(|a, b| {
            (b.is_new(), b.count, &a.fingerprint).cmp(&(a.is_new(), a.count, &b.fingerprint))
        });
    }

    pub fn new_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.is_new())
    }
}
