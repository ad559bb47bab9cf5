//! Tells which run each line of a log belongs to. Several jobs may write to one log.

use std::borrow::Cow;
use std::sync::Arc;

use super::diagnostic::{ErrorKind, LoggedError};
use super::job::{job_name, terragrunt_unit};
use super::json_record::{Hook, JsonRecord};
use super::open_run::{FollowedResource, OpenRun};
use super::progress::{Progress, ProgressStage};
use crate::crash::trace::Likeness;
use crate::triage::retry::Run;

/// Jobs that write to one log at the same time.
const MAX_OPEN: usize = 64;
/// Crashed runs of one log. With more, no retry is called safe.
const MAX_RUNS: usize = 1000;
/// The runs of one log, while it is read.
#[derive(Default)]
pub(super) struct Runs {
    open: Vec<OpenRun>,
    ended: Vec<OpenRun>,
}

impl Runs {
    /// Takes a line if it is a `-json` record, and hands back the error in it.
    pub fn record(&mut self, number: u64, line: &[u8]) -> Option<LoggedError> {
        let (prefix, mut record) = JsonRecord::in_line(line)?;
        let job = job_name(&String::from_utf8_lossy(&prefix[..prefix.len().min(400)]));
        let run = self.run(&job, number, |_| record.kind == "version");
        if let Some(Hook { resource, action }) = record.hook.take() {
            match &*record.kind {
                "apply_start" | "apply_errored" => {
                    run.change(&resource.addr).action = action.map(Cow::Owned);
                }
                "apply_complete" => _ = run.resources.remove(&*resource.addr),
                _ => {}
            }
        }
        let mut error = record.into_error()?;
        error.unit = terragrunt_unit(&job);
        run.add_error(&error);
        Some(error)
    }

    pub fn progress(&mut self, number: u64, progress: &Progress<'_>) {
        let &Progress { prefix, address, action, stage } = progress;
        // The CLI prints its errors last.
        let starts_anew = |run: &OpenRun| stage == ProgressStage::Started && run.has_crash;
        let run = self.run(&job_name(prefix), number, starts_anew);
        match stage {
            ProgressStage::Started => *run.change(address) = FollowedResource::started(action),
            ProgressStage::Continuing => run.change(address).action = Some(action.into()),
            ProgressStage::Complete => {
                if run.resources.get(address).is_some_and(|change| change.error.is_none()) {
                    run.resources.remove(address);
                }
            }
        }
    }

    /// An error in the CLI's text.
    pub fn error(&mut self, number: u64, prefix: &str, error: &LoggedError) {
        let is_ordinary = error.kind() == ErrorKind::Other;
        let job = job_name(prefix);
        // Standard error may have another prefix than the progress lines, in ways that are unknown.
        let fits = |run: &OpenRun| match &error.address {
            Some(address) => run.resources.contains_key(address),
            None => error.may_be_of_create() && !run.resources.is_empty(),
        };
        let mut fitting = (0..self.open.len()).filter(|&at| fits(&self.open[at]));
        let sole = fitting.next().filter(|_| fitting.next().is_none());
        match self.find(&job).map(|(_, at)| at).or(sole) {
            Some(at) if self.open[at].is_elsewhere_than(error) => {
                self.run(&job, number, |_| true).add_error(error);
            }
            Some(at) => self.open[at].add_error(error),
            None if is_ordinary => {}
            None => self.run(&job, number, |_| false).add_error(error),
        }
    }

    /// Whether a change has started that did not complete.
    pub fn has_changes(&self) -> bool {
        self.open.iter().any(|run| !run.resources.is_empty())
    }

    /// Whether a run stops in the middle of a create, with no error.
    pub fn has_unfinished_run(&self) -> bool {
        self.open.iter().any(|run| !run.has_error && run.silent().any(FollowedResource::is_create))
    }

    /// Only a create's progress is searched for in the whole text, so the end of another change
    /// may be among the lines that are left out.
    pub fn forget_all_but_creates(&mut self, addresses: impl Iterator<Item = String>) {
        for address in addresses {
            for run in self.open.iter_mut().filter(|run| !run.has_crash) {
                if run.resources.get(&address).is_some_and(|it| !it.is_create()) {
                    run.resources.remove(&address);
                }
            }
        }
    }

    fn find(&self, job: &str) -> Option<(Likeness, usize)> {
        let ranked = self.open.iter().enumerate().map(|(at, run)| (run.job.likeness(job), at));
        ranked.max().filter(|&(likeness, _)| likeness > Likeness::Different)
    }

    fn run(&mut self, job: &str, line: u64, is_over: impl Fn(&OpenRun) -> bool) -> &mut OpenRun {
        match self.find(job) {
            Some((_, at)) if !is_over(&self.open[at]) => return &mut self.open[at],
            Some((Likeness::Same, at)) => self.end(at),
            _ if self.open.len() == MAX_OPEN => {
                let idle = self.open.iter().position(|run| run.resources.is_empty());
                self.end(idle.unwrap_or(0));
            }
            _ => {}
        }
        self.open.push_mut(OpenRun::new(job, line))
    }

    fn end(&mut self, at: usize) {
        let run = self.open.remove(at);
        match self.ended.get_mut(MAX_RUNS - 1) {
            _ if !run.has_crash => {}
            Some(last) => last.has_lost_track = true,
            None => self.ended.push(run),
        }
    }

    /// If the CLI itself crashed, its last run stops with changes in flight and has no error.
    pub fn close(mut self, name: &Arc<str>, has_crash: bool, was_interrupted: bool) -> Vec<Run> {
        let is_crash =
            |kind| kind != ErrorKind::Other && !(kind == ErrorKind::Cancelled && was_interrupted);
        self.ended.retain(|run| run.errors().any(is_crash));
        self.ended.extend(self.open.extract_if(.., |run| run.errors().any(is_crash)));
        if has_crash && self.ended.is_empty() {
            self.ended.extend(self.open.into_iter().filter(|run| run.silent().next().is_some()));
        }
        self.ended.sort_by_key(|run| run.line);
        self.ended.into_iter().map(|run| run.judge(name)).collect()
    }
}
