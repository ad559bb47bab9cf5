//! One run's resources while its log is read, and then what became of each.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::diagnostic::{ErrorKind, LoggedError};
use super::job::terragrunt_unit;
use super::own_error::root_module_in;
use crate::crash::Outcome;
use crate::crash::trace::LinePrefix;
use crate::triage::occurrence::{LogPosition, RootModule};
use crate::triage::retry::{Involvement, Resource, Run};

/// Resources of one run that are in flight or have failed. Past it, no retry is called safe.
const MAX_RESOURCES: usize = 50_000;

#[derive(Default)]
pub(super) struct OpenRun {
    pub job: LinePrefix,
    pub line: u64,
    pub resources: HashMap<String, FollowedResource>,
    /// Errors about a crash that name no resource.
    unaddressed: Vec<ErrorKind>,
    /// How many of those may have been about a create.
    unaddressed_changes: usize,
    /// How many of those surely were.
    unaddressed_creates: usize,
    reports: BTreeSet<String>,
    /// As tfbrace's errors give it.
    root_module: Option<RootModule>,
    pub has_error: bool,
    pub has_crash: bool,
    pub has_lost_track: bool,
}

#[derive(Default)]
pub(super) struct FollowedResource {
    /// Of the change that started and did not complete.
    pub action: Option<Cow<'static, str>>,
    pub error: Option<ErrorKind>,
    /// The lost call may have been a create, even if the log has lost its start.
    may_create: bool,
    /// What tfbrace says became of the call.
    state: Option<Outcome>,
    id: Option<String>,
}

impl FollowedResource {
    pub fn started(action: &'static str) -> Self {
        Self { action: Some(action.into()), ..Self::default() }
    }

    pub fn is_create(&self) -> bool {
        self.action.as_deref() == Some("create")
    }
}

impl OpenRun {
    pub fn new(job: &str, line: u64) -> Self {
        Self { job: LinePrefix::new(job), line, ..Self::default() }
    }

    pub fn change(&mut self, address: &str) -> &mut FollowedResource {
        if self.resources.len() >= MAX_RESOURCES {
            self.has_lost_track = true;
            // The errors are worth most. Making much room at once keeps a long log quick to read.
            self.resources.retain(|_, change| change.error.is_some());
            if self.resources.len() > MAX_RESOURCES / 2 {
                self.resources.clear();
            }
        }
        self.resources.entry(address.to_owned()).or_default()
    }

    /// A plan has no progress lines, so only this tells one root module's from the next.
    pub fn is_elsewhere_than(&self, error: &LoggedError) -> bool {
        let differs =
            |ours: &RootModule| root_module_in(&error.detail).is_some_and(|theirs| theirs != *ours);
        self.root_module.as_ref().is_some_and(differs)
    }

    pub fn add_error(&mut self, error: &LoggedError) {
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
    pub fn silent(&self) -> impl Iterator<Item = &FollowedResource> {
        self.resources.values().filter(|change| change.error.is_none())
    }

    pub fn errors(&self) -> impl Iterator<Item = ErrorKind> {
        let addressed = self.resources.values().filter_map(|change| change.error);
        addressed.chain(self.unaddressed.iter().copied())
    }

    pub fn judge(self, name: &Arc<str>) -> Run {
        // The stock CLI blames every lost call alike, so the culprit is known only if it is alone.
        let is_lost = |kind| matches!(kind, ErrorKind::NoResponse | ErrorKind::Cancelled);
        let is_alone = self.errors().filter(|&kind| is_lost(kind)).count() == 1;
        // If more changes were lost than are unaccounted for, the log lacks their starts.
        let has_all_starts = self.unaddressed_changes <= self.silent().count()
            && self.unaddressed_creates <= self.silent().filter(|it| it.is_create()).count();
        // A call is refused because of a crash, so refusals alone are a part of the story.
        let lacks_crash = self.has_crash
            && self.errors().all(|kind| matches!(kind, ErrorKind::Refused | ErrorKind::Other));
        let in_order = BTreeMap::from_iter(self.resources);
        let resources = in_order.into_iter().filter_map(|(address, change)| {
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
                ..Resource::at(address, change.action.map(Cow::into_owned), involvement, state)
            })
        });
        let source = LogPosition { name: name.clone(), line: self.line };
        Run {
            resources: resources.collect(),
            is_complete: !self.has_lost_track && has_all_starts && !lacks_crash,
            reports: self.reports,
            ..Run::new(source, self.root_module.or_else(|| terragrunt_unit(self.job.as_str())))
        }
    }
}
