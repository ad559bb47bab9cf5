//! For programs. Fields may be added; any other change raises `format_version`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use crate::crash::Outcome;
use crate::crash::trace::Class;
use crate::rules::Prevention;
use crate::triage::occurrence::{ConfigLine, CrashedProgram, RootModule};
use crate::triage::retry::{self, Involvement};
use crate::triage::{Problem, Triage, group};

#[derive(Serialize)]
struct Document<'a> {
    format_version: u32,
    groups: Vec<Group<'a>>,
    runs: Vec<Run<'a>>,
    /// Of all the runs together. Null if the inputs do not show that.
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
    origin: CrashedProgram,
    has_trace: bool,
    providers: &'a BTreeMap<String, BTreeSet<String>>,
    resources: &'a BTreeSet<String>,
    addresses: &'a BTreeSet<String>,
    note: Option<&'a str>,
    advice: Option<Advice<'a>>,
    likely_causes: Vec<&'a str>,
    root_modules: &'a BTreeSet<RootModule>,
    locations: &'a [ConfigLine],
}

#[derive(Serialize)]
struct Advice<'a> {
    upstream: Option<&'a str>,
    fixed_in: Option<&'a str>,
    /// The cause, the next step and the rule, as one text.
    workaround: String,
    rule: Option<&'a str>,
    under_run: Option<&'static str>,
}

#[derive(Serialize)]
struct Run<'a> {
    source: &'a str,
    line: u64,
    safe_to_retry: bool,
    resources: Vec<Resource<'a>>,
    directory: Option<&'a str>,
    workspace: Option<&'a str>,
}

#[derive(Serialize)]
struct Resource<'a> {
    address: Option<&'a str>,
    action: Option<&'a str>,
    outcome: Involvement,
    import: Option<String>,
    #[serde(rename = "type")]
    type_name: Option<&'a str>,
    state: Outcome,
    tainted: bool,
    count: usize,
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
            advice: group.advice.as_ref().map(advice),
            likely_causes: group.causes().collect(),
            root_modules: &details.root_modules,
            locations: &group.locations,
        }
    });
    let runs = triage.runs.iter().map(|run| Run {
        source: &run.source.name,
        line: run.source.line,
        safe_to_retry: run.is_safe_to_retry(),
        resources: run.resources.iter().map(resource).collect(),
        directory: run.root_module.as_ref().map(|root| &*root.directory),
        workspace: run.root_module.as_ref().and_then(|root| root.workspace.as_deref()),
    });
    let document = Document {
        format_version: 1,
        groups: groups.collect(),
        runs: runs.collect(),
        safe_to_retry: triage.is_safe_to_retry(),
        unreadable: &triage.problems,
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn advice(advice: &group::Advice) -> Advice<'_> {
    let cause = advice.cause.as_ref().map(|cause| format!("{cause} ")).unwrap_or_default();
    let rule = advice.rule.as_ref().map(|rule| format!("\n\n{rule}")).unwrap_or_default();
    Advice {
        upstream: advice.upstream.as_deref(),
        fixed_in: advice.fixed_in.as_deref(),
        workaround: format!("{cause}{}{rule}", advice.next),
        rule: advice.rule.as_deref(),
        under_run: advice.prevention.map(|prevention| match prevention {
            Prevention::Cured => "cured",
            Prevention::Refused => "refused",
        }),
    }
}

fn resource(resource: &retry::Resource) -> Resource<'_> {
    Resource {
        address: resource.address.as_deref(),
        action: resource.action.as_deref(),
        outcome: resource.involvement,
        import: resource.import(),
        type_name: resource.type_name.as_deref(),
        state: resource.state,
        tainted: resource.is_tainted(),
        count: resource.count,
    }
}
