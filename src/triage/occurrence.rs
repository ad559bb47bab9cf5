//! What one log or report shows of one bug.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::address::resource_type;
use crate::crash::trace::{Class, Frame, Trace};
use crate::crash::{Call, Program, Report, Role};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogPosition {
    /// A path, with `!/` before the name of a file within an archive.
    pub name: Arc<str>,
    pub line: u64,
}

/// Where the CLI ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RootModule {
    pub directory: String,
    pub workspace: Option<String>,
}

/// A line of the configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ConfigLine {
    pub file: String,
    pub line: u64,
}

/// Whose crash it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CrashedProgram {
    Provider,
    /// Terraform or OpenTofu.
    Cli,
    /// A Go program that shows no sign of being either.
    Unknown,
}

/// What is known of a bug. Details from several sources add up.
#[derive(Clone, Debug)]
pub struct Details {
    pub origin: CrashedProgram,
    /// The fullest one. With no trace, only the message and perhaps the top frame are known.
    pub trace: Trace,
    /// The message is the program's own text from a raw log, and so may hold a secret. It is
    /// masked when its group is made.
    pub has_raw_message: bool,
    pub has_trace: bool,
    /// tfbrace saw it happen.
    pub is_guarded: bool,
    /// The log ends within tfbrace's error, above its fingerprint.
    pub is_cut: bool,
    /// The versions of each provider. A raw log names a provider without its namespace.
    pub providers: BTreeMap<String, BTreeSet<String>>,
    pub rpcs: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
    /// The likely causes, as tfbrace gave them.
    pub causes: BTreeSet<String>,
    pub root_modules: BTreeSet<RootModule>,
    /// The lines that errors point at, from their root module, each with the error's address.
    pub(super) lines: BTreeSet<(ConfigLine, Option<String>)>,
    /// From a report.
    pub call: Option<Box<Call>>,
    pub cli: Option<Program>,
}

pub(super) struct Occurrence {
    pub fingerprint: String,
    pub source: LogPosition,
    pub details: Details,
    pub tally: CountedAs,
}

/// What tells a bug's crashes from each other, so that each is counted once.
pub(super) enum CountedAs {
    Report { id: String, stem: String, occurrence: Option<u64>, is_kept: bool },
    Log(LogTally),
}

#[derive(Default)]
pub(super) struct LogTally {
    /// See [`Trace::occurrence`].
    pub occurrences: HashSet<u64>,
    /// The file names of the reports that tfbrace's diagnostics point to.
    pub reports: BTreeSet<String>,
    /// Crashes that the CLI announced, and that nothing else tells apart.
    pub announced: usize,
    /// A `keep_state` rule warned of it.
    pub has_kept_state: bool,
    pub has_failed_call: bool,
}

impl LogTally {
    pub fn is_only_kept(&self) -> bool {
        self.has_kept_state && !self.has_failed_call
    }
}

/// Of a bug's addresses, causes, root modules and lines. More would tell nothing new.
const MAX_ITEMS: usize = 1000;

impl RootModule {
    /// Whether this is `other`, of which a log gave only the last folders.
    pub(super) fn refines(&self, other: &Self) -> bool {
        std::path::Path::new(&self.directory).ends_with(&other.directory)
            && (other.workspace.is_none() || self.workspace == other.workspace)
    }
}

impl Details {
    pub(super) fn new(origin: CrashedProgram, trace: Trace) -> Self {
        Self {
            origin,
            rpcs: trace.rpc().map(str::to_owned).into_iter().collect(),
            trace,
            has_raw_message: false,
            has_trace: true,
            is_guarded: false,
            is_cut: false,
            providers: BTreeMap::new(),
            resources: BTreeSet::new(),
            addresses: BTreeSet::new(),
            causes: BTreeSet::new(),
            root_modules: BTreeSet::new(),
            lines: BTreeSet::new(),
            call: None,
            cli: None,
        }
    }

    pub(super) fn without_trace(class: Class, message: String, top: Option<Frame>) -> Self {
        let trace = Trace { class, message, frames: top.into_iter().collect(), occurrence: None };
        Self { has_trace: false, ..Self::new(CrashedProgram::Provider, trace) }
    }

    pub(super) fn add_provider(&mut self, name: &str, version: Option<&str>) {
        self.providers.entry(name.to_owned()).or_default().extend(version.map(str::to_owned));
    }

    pub(super) fn add_address(&mut self, address: &str) {
        if let Some(type_name) = resource_type(address)
            && self.addresses.len() < MAX_ITEMS
        {
            self.resources.insert(type_name.to_owned());
            self.addresses.insert(address.to_owned());
        }
    }

    /// What an error about this bug points at.
    pub(super) fn add_failure(&mut self, address: Option<&str>, place: Option<&ConfigLine>) {
        address.inspect(|address| self.add_address(address));
        if let Some(place) = place.filter(|_| self.lines.len() < MAX_ITEMS) {
            self.lines.insert((place.clone(), address.map(str::to_owned)));
        }
    }

    pub(super) fn trace_size(&self) -> usize {
        let frames = self.trace.frames.iter().map(|frame| frame.function.len() + frame.file.len());
        self.trace.message.len() + frames.sum::<usize>()
    }

    pub(super) fn absorb(&mut self, other: Self) {
        let fullness = |details: &Self| {
            let Self { has_trace, call, trace, .. } = details;
            (*has_trace, call.is_some(), trace.frames.len(), !trace.message.is_empty())
        };
        if fullness(&other) > fullness(self) {
            (self.trace, self.has_trace) = (other.trace, other.has_trace);
            self.has_raw_message = other.has_raw_message;
        }
        self.origin = self.origin.min(other.origin);
        self.is_guarded |= other.is_guarded;
        for (name, versions) in other.providers {
            self.providers.entry(name).or_default().extend(versions);
        }
        self.rpcs.extend(other.rpcs);
        self.resources.extend(other.resources);
        extend_within_limit(&mut self.addresses, other.addresses);
        extend_within_limit(&mut self.causes, other.causes);
        extend_within_limit(&mut self.root_modules, other.root_modules);
        extend_within_limit(&mut self.lines, other.lines);
        self.call = self.call.take().or(other.call);
        self.cli = self.cli.take().or(other.cli);
    }
}

fn extend_within_limit<T: Ord>(set: &mut BTreeSet<T>, more: BTreeSet<T>) {
    set.extend(more.into_iter().take(MAX_ITEMS.saturating_sub(set.len())));
}

impl Occurrence {
    pub fn of_report(
        report: Report,
        source: LogPosition,
        root: Option<RootModule>,
        id: String,
        stem: String,
    ) -> Self {
        let mut details = match &report.trace {
            Some(trace) => Details::new(CrashedProgram::Provider, trace.clone()),
            None => {
                let exit = report.exit.as_ref();
                let words = exit.map(|exit| exit.fatal_line.as_ref().unwrap_or(&exit.status));
                Details::without_trace(Class::Other, words.cloned().unwrap_or_default(), None)
            }
        };
        details.add_provider(report.short_source(), report.provider.version.as_deref());
        for call in report.accused() {
            details.rpcs.insert(call.rpc.clone());
            details.resources.extend(call.type_name.clone());
            if !call.suspects.is_empty() {
                let suspects: Vec<_> = call.suspects.iter().map(ToString::to_string).collect();
                let cause = suspects.join("; or ");
                details.causes.insert(match (call.role, &call.type_name) {
                    (Role::Candidate, Some(name)) => format!("if it was in {name}, {cause}"),
                    _ => cause,
                });
            }
        }
        details.root_modules.extend(root);
        details.call = report.accused().next().cloned().map(Box::new);
        let is_lost_change = |call: &Call| call.rpc == "ApplyResourceChange";
        let is_kept = report.calls.iter().any(|call| call.state_kept)
            && !report.calls.iter().any(is_lost_change);
        details.cli = report.cli;
        details.is_guarded = true;
        let tally = CountedAs::Report { id, stem, occurrence: details.trace.occurrence, is_kept };
        Self { fingerprint: report.fingerprint, source, details, tally }
    }
}
