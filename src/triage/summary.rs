//! What all the inputs hold together.

use rayon::prelude::*;

use super::findings::Findings;
use super::group::Group;
use super::input::{Input, Problem};
use super::known::KnownCrashes;
use super::retry::Run;

/// What some logs and reports hold.
pub struct Triage {
    /// New crashes first, and then the most frequent.
    pub groups: Vec<Group>,
    /// The runs with `-json` output in which a provider crashed.
    pub runs: Vec<Run>,
    /// What could not be read to its end.
    pub problems: Vec<Problem>,
    /// Logs and reports, those within archives included.
    pub files_read: usize,
}

impl Triage {
    /// Reads the inputs on every core. `progress` is told of the bytes read.
    pub fn of(inputs: &[Input], known: &KnownCrashes, progress: &(dyn Fn(u64) + Sync)) -> Self {
        let each = inputs.par_iter().map(|input| input.read(Findings::default(), progress));
        let all = each.reduce(Findings::default, Findings::merge);
        let Findings { bugs, runs, problems, files_read, .. } = all;
        let mut triage = Self { groups: bugs.into_groups(), runs, problems, files_read };
        triage.judge(known);
        triage
    }

    /// Marks the groups that are in `known`.
    pub fn judge(&mut self, known: &KnownCrashes) {
        for group in &mut self.groups {
            group.reason = known.reason(&group.fingerprint).map(str::to_owned);
        }
        self.groups.sort_by(|a, b| {
            (b.is_new(), b.count, &a.fingerprint).cmp(&(a.is_new(), a.count, &b.fingerprint))
        });
    }

    pub fn new_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.is_new())
    }
}
