//! What one log or report shows of one bug.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::Serialize;

use crate::crash::trace::{Class, Frame, Trace};
use crate::crash::{Call, Program, Report};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// A path, with `!/` before the name of a file within an archive.
    pub name: Arc<str>,
    pub line: u64,
}

/// Whose crash it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Provider,
    /// Terraform or OpenTofu.
    Cli,
    /// A Go program that shows no sign of being either.
    Unknown,
}

/// What is known of a bug. Details from several sources add up.
#[derive(Clone, Debug)]
pub struct Details {
    pub origin: Origin,
    /// The fullest one, with its message masked. With no trace, only the message and perhaps the
    /// top frame are known.
    pub trace: Trace,
    pub has_trace: bool,
    /// tfbrace saw it happen.
    pub is_guarded: bool,
    /// The versions of each provider. A raw log names a provider without its namespace.
    pub providers: BTreeMap<String, BTreeSet<String>>,
    pub rpcs: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
    /// From a report.
    pub call: Option<Box<Call>>,
    pub cli: Option<Program>,
}

pub(super) struct Occurrence {
    pub fingerprint: String,
    pub source: Source,
    pub details: Details,
    pub tally: Tally,
}

/// What tells a bug's crashes from each other, so that each is counted once.
pub(super) enum Tally {
    Report { id: String, stem: String, occurrence: Option<u64> },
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
}

/// More would only be the bystanders of one large run.
const MAX_ADDRESSES: usize = 1000;

impl Details {
    pub(super) fn new(origin: Origin, trace: Trace) -> Self {
        Self {
            origin,
            rpcs: trace.rpc().map(str::to_owned).into_iter().collect(),
            trace,
            has_trace: true,
            is_guarded: false,
            providers: BTreeMap::new(),
            resources: BTreeSet::new(),
            addresses: BTreeSet::new(),
            call: None,
            cli: None,
        }
    }

    pub(super) fn without_trace(class: Class, message: String, top: Option<Frame>) -> Self {
        let trace = Trace { class, message, frames: top.into_iter().collect(), occurrence: None };
        Self { has_trace: false, ..Self::new(Origin::Provider, trace) }
    }

    pub(super) fn add_provider(&mut self, name: &str, version: Option<&str>) {
        self.providers.entry(name.to_owned()).or_default().extend(version.map(str::to_owned));
    }

    pub(super) fn add_address(&mut self, address: &str) {
        if let Some(type_name) = resource_type(address)
            && self.addresses.len() < MAX_ADDRESSES
        {
            self.resources.insert(type_name.to_owned());
            self.addresses.insert(address.to_owned());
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
        }
        self.origin = self.origin.min(other.origin);
        self.is_guarded |= other.is_guarded;
        for (name, versions) in other.providers {
            self.providers.entry(name).or_default().extend(versions);
        }
        self.rpcs.extend(other.rpcs);
        self.resources.extend(other.resources);
        let room = MAX_ADDRESSES.saturating_sub(self.addresses.len());
        self.addresses.extend(other.addresses.into_iter().take(room));
        self.call = self.call.take().or(other.call);
        self.cli = self.cli.take().or(other.cli);
    }
}

impl Occurrence {
    pub fn of_report(report: Report, source: Source) -> Self {
        let mut details = match &report.trace {
            Some(trace) => Details::new(Origin::Provider, trace.clone()),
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
        }
        details.call = report.accused().next().cloned().map(Box::new);
        details.cli = report.cli;
        details.is_guarded = true;
        let file_name = source.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let tally = Tally::Report {
            id: format!("{file_name} {}", report.time),
            stem: format!("{}-{}", report.fingerprint, report.time.strftime("%Y%m%dT%H%M%S")),
            occurrence: details.trace.occurrence,
        };
        Self { fingerprint: report.fingerprint, source, details, tally }
    }
}

/// The `TYPE` of `module.a["x.y"].data.TYPE.name[0]`.
pub(super) fn resource_type(address: &str) -> Option<&str> {
    let mut in_key = false;
    let mut steps = address.split(|c| {
        in_key = c == '[' || in_key && c != ']';
        c == '.' && !in_key
    });
    loop {
        match steps.next()? {
            "module" => _ = steps.next(),
            "data" | "ephemeral" | "list" | "action" => {}
            step if step.contains('[') => return None,
            step => return steps.next().map(|_| step),
        }
    }
}
