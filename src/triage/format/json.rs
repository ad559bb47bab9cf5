//! For programs. Fields may be added; any other change raises `format_version`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use crate::crash::trace::Class;
use crate::triage::group::Advice;
use crate::triage::occurrence::Origin;
use crate::triage::retry::Resource;
use crate::triage::{Problem, Triage};

#[derive(Serialize)]
struct Document<'a> {
    format_version: u32,
    groups: Vec<Group<'a>>,
    runs: Vec<Run<'a>>,
    /// Of all the runs together. Null if no `-json` output showed a crash.
    safe_to_retry: Option<bool>,
    unreadable: &'a [Problem],
}

#[derive(Serialize)]
struct Group<'a> {
    fingerprint: &'a str,
    count: usize,
    class: Class,
    message: &'a str,
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    provider: Option<&'a str>,
    versions: Vec<&'a str>,
    rpcs: &'a BTreeSet<String>,
    sources: Vec<&'a str>,
    known: bool,
    reason: Option<&'a str>,
    origin: Origin,
    has_trace: bool,
    providers: &'a BTreeMap<String, BTreeSet<String>>,
    resources: &'a BTreeSet<String>,
    addresses: &'a BTreeSet<String>,
    note: Option<&'a str>,
    advice: Option<&'a Advice>,
}

#[derive(Serialize)]
struct Run<'a> {
    source: &'a str,
    line: u64,
    safe_to_retry: bool,
    resources: &'a [Resource],
}

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let groups = triage.groups.iter().map(|group| {
        let details = &group.details;
        let located = group.top().filter(|top| !top.file.is_empty());
        Group {
            fingerprint: &group.fingerprint,
            count: group.count,
            class: details.trace.class,
            message: &details.trace.message,
            function: group.top().map(|top| top.function.as_str()).filter(|name| !name.is_empty()),
            file: located.map(|top| top.file.as_str()),
            line: located.map(|top| top.line),
            provider: group.provider(),
            versions: group.versions(),
            rpcs: &details.rpcs,
            sources: group.sources.iter().map(|source| &*source.name).collect(),
            known: !group.is_new(),
            reason: group.reason.as_deref(),
            origin: details.origin,
            has_trace: details.has_trace,
            providers: &details.providers,
            resources: &details.resources,
            addresses: &details.addresses,
            note: group.note(),
            advice: group.advice.as_ref(),
        }
    });
    let runs = triage.runs.iter().map(|run| Run {
        source: &run.source.name,
        line: run.source.line,
        safe_to_retry: run.safe_to_retry,
        resources: &run.resources,
    });
    let document = Document {
        format_version: 1,
        groups: groups.collect(),
        runs: runs.collect(),
        safe_to_retry: triage.runs.iter().map(|run| run.safe_to_retry).min(),
        unreadable: &triage.problems,
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
