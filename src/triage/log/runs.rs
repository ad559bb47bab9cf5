//! Follows the resources of each run in a log, from the CLI's text or its `-json` records.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::diagnostic::{Diagnostic, ErrorKind};
use super::job::{job_name, terragrunt_unit};
use super::own_error::root_module_in;
use super::progress::{Progress, Stage};
use crate::crash::Outcome;
use crate::crash::trace::{Likeness, LinePrefix};
use crate::triage::occurrence::{ConfigLine, RootModule, Source};
use crate::triage::retry::{Involvement, Resource, Run};

/// Jobs that write to one log at the same time.
const MAX_OPEN: usize = 64;
/// Crashed runs of one log. With more, no retry is called safe.
const MAX_RUNS: usize = 1000;
/// Resources of one run that are in flight or have failed. Past it, no retry is called safe.
const MAX_RESOURCES: usize = 50_000;

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    hook: Option<Hook<'a>>,
    diagnostic: Option<RecordedDiagnostic>,
}

#[derive(Deserialize)]
struct Hook<'a> {
    #[serde(borrow)]
    resource: Addressed<'a>,
    action: Option<String>,
}

#[derive(Deserialize)]
struct Addressed<'a> {
    #[serde(borrow)]
    addr: Cow<'a, str>,
}

#[derive(Deserialize)]
struct RecordedDiagnostic {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u64,
}

/// The runs of one log, while it is read.
#[derive(Default)]
pub(super) struct Runs {
    open: Vec<OpenRun>,
    ended: Vec<OpenRun>,
}

#[derive(Default)]
struct OpenRun {
    job: LinePrefix,
    line: u64,
    resources: BTreeMap<String, Change>,
    /// Errors about a crash that name no resource.
    unaddressed: Vec<ErrorKind>,
    /// How many of those may have been about a create.
    unaddressed_changes: usize,
    /// How many of those surely were.
    unaddressed_creates: usize,
    reports: BTreeSet<String>,
    /// As tfbrace's errors give it.
    root_module: Option<RootModule>,
    has_error: bool,
    has_crash: bool,
    has_lost_track: bool,
}

#[derive(Default)]
struct Change {
    /// Of the change that started and did not complete.
    action: Option<String>,
    error: Option<ErrorKind>,
    /// The lost call may have been a create, even if the log has lost its start.
    may_create: bool,
    /// What tfbrace says became of the call.
    state: Option<Outcome>,
    id: Option<String>,
}

impl Runs {
    /// Takes a line if it is a `-json` record, and hands back the error in it.
    pub fn record(&mut self, number: u64, line: &[u8]) -> Option<Diagnostic> {
        let start = memchr::memmem::find(line, b"{\"")?;
        let mut records = serde_json::Deserializer::from_slice(&line[start..]).into_iter();
        let record: Record<'_> = records.next()?.ok()?;
        let job = job_name(&String::from_utf8_lossy(&line[..start.min(400)]));
        let run = self.run(&job, number, |_| record.kind == "version");
        if let Some(Hook { resource, action }) = record.hook {
            match &*record.kind {
                "apply_start" | "apply_errored" => run.change(&resource.addr).action = action,
                "apply_complete" => _ = run.resources.remove(&*resource.addr),
                _ => {}
            }
        }
        let RecordedDiagnostic { summary, detail, address, range, .. } =
            record.diagnostic.filter(|it| it.severity == "error")?;
        let place = range.map(|range| ConfigLine { file: range.filename, line: range.start.line });
        let unit = terragrunt_unit(&job);
        let diagnostic = Diagnostic { summary, detail, address, place, unit };
        run.add_error(&diagnostic);
        Some(diagnostic)
    }

    pub fn progress(&mut self, number: u64, progress: &Progress<'_>) {
        let &Progress { prefix, address, action, stage } = progress;
        // The CLI prints its errors last.
        let starts_anew = |run: &OpenRun| stage == Stage::Started && run.has_crash;
        let run = self.run(&job_name(prefix), number, starts_anew);
        let action = Some(action.to_owned());
        match stage {
            Stage::Started => *run.change(address) = Change { action, ..Change::default() },
            Stage::Continuing => run.change(address).action = action,
            Stage::Complete => {
                if run.resources.get(address).is_some_and(|change| change.error.is_none()) {
                    run.resources.remove(address);
                }
            }
        }
    }

    /// An error in the CLI's text.
    pub fn error(&mut self, number: u64, prefix: &str, error: &Diagnostic) {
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
        self.open.iter().any(|run| !run.has_error && run.silent().any(Change::is_create))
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
        self.open.push_mut(OpenRun { job: LinePrefix::new(job), line, ..OpenRun::default() })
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

impl Change {
    fn is_create(&self) -> bool {
        self.action.as_deref() == Some("create")
    }
}

impl OpenRun {
    fn change(&mut self, address: &str) -> &mut Change {
        if self.resources.len() >= MAX_RESOURCES {
            self.has_lost_track = true;
            self.resources.pop_first();
        }
        self.resources.entry(address.to_owned()).or_default()
    }

    /// A plan has no progress lines, so only this tells one root module's from the next.
    fn is_elsewhere_than(&self, error: &Diagnostic) -> bool {
        let differs =
            |ours: &RootModule| root_module_in(&error.detail).is_some_and(|theirs| theirs != *ours);
        self.root_module.as_ref().is_some_and(differs)
    }

    fn add_error(&mut self, error: &Diagnostic) {
        let kind = error.kind();
        self.has_error = true;
        self.has_crash |= kind != ErrorKind::Other;
        self.has_lost_track |= error.is_run_together();
        if kind != ErrorKind::Other && self.reports.len() < MAX_RESOURCES {
            self.reports.extend(error.report_name());
            self.root_module = self.root_module.take().or_else(|| root_module_in(&error.detail));
        }
        if let Some(address) = error.address.as_ref().filter(|it| !it.contains("provider[\"")) {
            let change = self.change(address);
            if change.error.is_none_or(|earlier| earlier == ErrorKind::Other) {
                change.error = Some(kind);
            }
            change.may_create |= error.may_be_of_create();
            if !matches!(change.state, Some(Outcome::Created | Outcome::MaybeCreated)) {
                change.state = error.outcome().or(change.state);
            }
            change.id = change.id.take().or_else(|| error.object_id());
        } else if kind != ErrorKind::Other {
            self.unaddressed_changes += usize::from(error.may_be_of_create());
            self.unaddressed_creates += usize::from(matches!(
                error.outcome(),
                Some(Outcome::Created | Outcome::MaybeCreated)
            ));
            if !self.unaddressed.contains(&kind) {
                self.unaddressed.push(kind);
            }
        }
    }

    /// The changes that started, and of which no more was heard.
    fn silent(&self) -> impl Iterator<Item = &Change> {
        self.resources.values().filter(|change| change.error.is_none())
    }

    fn errors(&self) -> impl Iterator<Item = ErrorKind> {
        let addressed = self.resources.values().filter_map(|change| change.error);
        addressed.chain(self.unaddressed.iter().copied())
    }

    fn judge(self, name: &Arc<str>) -> Run {
        // The stock CLI blames every lost call alike, so the culprit is known only if it is alone.
        let is_lost = |kind| matches!(kind, ErrorKind::NoResponse | ErrorKind::Cancelled);
        let is_alone = self.errors().filter(|&kind| is_lost(kind)).count() == 1;
        // If more changes were lost than are unaccounted for, the log lacks their starts.
        let has_all_starts = self.unaddressed_changes <= self.silent().count()
            && self.unaddressed_creates <= self.silent().filter(|it| it.is_create()).count();
        // A call is refused because of a crash, so refusals alone are a part of the story.
        let lacks_crash = self.has_crash
            && self.errors().all(|kind| matches!(kind, ErrorKind::Refused | ErrorKind::Other));
        let resources = self.resources.into_iter().filter_map(|(address, change)| {
            let involvement = match change.error {
                Some(ErrorKind::Other) => return None,
                Some(ErrorKind::Crashed | ErrorKind::Recovered) => Involvement::Crashed,
                Some(kind) if is_lost(kind) && is_alone => Involvement::Crashed,
                Some(ErrorKind::Refused) => Involvement::Refused,
                _ => Involvement::Unknown,
            };
            let is_in_doubt = |state: &Outcome| *state == Outcome::Unknown && change.may_create;
            let state = change.state.filter(|state| !is_in_doubt(state)).unwrap_or(
                match change.action.as_deref() {
                    Some("update" | "delete") => Outcome::MaybeChanged,
                    Some("read" | "noop") => Outcome::Unchanged,
                    None if !change.may_create => Outcome::Unchanged,
                    _ => Outcome::MaybeCreated,
                },
            );
            Some(Resource {
                id: change.id,
                ..Resource::at(address, change.action, involvement, state)
            })
        });
        let source = Source { name: name.clone(), line: self.line };
        Run {
            resources: resources.collect(),
            is_complete: !self.has_lost_track && has_all_starts && !lacks_crash,
            reports: self.reports,
            ..Run::new(source, self.root_module.or_else(|| terragrunt_unit(self.job.as_str())))
        }
    }
}
