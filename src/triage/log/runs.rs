//! Follows the resources of each run in a log.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::diagnostic::{Diagnostic, ErrorKind};
use crate::crash::trace::{Likeness, LinePrefix};
use crate::triage::occurrence::Source;
use crate::triage::retry::{Outcome, Resource, Run};

/// Jobs that write to one log at the same time.
const MAX_OPEN: usize = 64;
/// Resources of one run that are in flight or have failed. Past it, no retry is called safe.
const MAX_RESOURCES: usize = 50_000;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    hook: Option<Hook<'a>>,
    diagnostic: Option<Severe>,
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
struct Severe {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<String>,
}

/// The runs of one log, while it is read.
#[derive(Default)]
pub(super) struct Runs {
    open: Vec<Progress>,
    ended: Vec<Progress>,
}

struct Progress {
    prefix: LinePrefix,
    line: u64,
    resources: BTreeMap<String, Change>,
    /// Errors about a crash that name no resource.
    unaddressed: Vec<ErrorKind>,
    /// How many of those were about a change.
    unaddressed_changes: usize,
    is_complete: bool,
}

#[derive(Default)]
struct Change {
    /// Of the change that started and did not complete.
    action: Option<String>,
    error: Option<ErrorKind>,
    /// The lost call was an apply, even if the log has lost its start.
    was_applying: bool,
    /// tfbrace says that the state holds the object, or that the call was never sent.
    left_nothing: bool,
}

impl Runs {
    /// Takes a line if it is a `-json` record, and hands back the error in it.
    pub fn event(&mut self, number: u64, line: &[u8]) -> Option<Diagnostic> {
        let start = memchr::memmem::find(line, b"{\"")?;
        let mut records = serde_json::Deserializer::from_slice(&line[start..]).into_iter();
        let event: Event<'_> = records.next()?.ok()?;
        let run = self.run(
            &String::from_utf8_lossy(&line[..start.min(400)]),
            number,
            event.kind == "version",
        );
        if run.resources.len() >= MAX_RESOURCES {
            run.is_complete = false;
            run.resources.pop_first();
        }
        if let Some(Hook { resource, action }) = event.hook {
            match &*event.kind {
                "apply_start" | "apply_errored" => {
                    let change = run.resources.entry(resource.addr.into_owned()).or_default();
                    change.action = action;
                }
                "apply_complete" => _ = run.resources.remove(&*resource.addr),
                _ => {}
            }
        }
        let Severe { summary, detail, address, .. } =
            event.diagnostic.filter(|d| d.severity == "error")?;
        let diagnostic = Diagnostic { summary, detail, address };
        let kind = diagnostic.kind();
        let may_be_create = diagnostic.rpc() == Some("ApplyResourceChange")
            || diagnostic.summary.contains("while creating");
        if let Some(address) = diagnostic.address.as_ref().filter(|a| !a.contains("provider[\"")) {
            let change = run.resources.entry(address.clone()).or_default();
            if change.error.is_none_or(|earlier| earlier == ErrorKind::Other) {
                change.error = Some(kind);
            }
            change.left_nothing |= diagnostic.rules_out_orphan();
            change.was_applying |= may_be_create;
        } else if kind != ErrorKind::Other {
            run.unaddressed_changes += usize::from(may_be_create);
            if !run.unaddressed.contains(&kind) {
                run.unaddressed.push(kind);
            }
        }
        Some(diagnostic)
    }

    fn run(&mut self, prefix: &str, line: u64, starts: bool) -> &mut Progress {
        let ranked =
            self.open.iter().enumerate().map(|(at, run)| (run.prefix.likeness(prefix), at));
        match ranked.max() {
            Some((likeness, at)) if !starts && likeness > Likeness::Different => {
                return &mut self.open[at];
            }
            Some((Likeness::Same, at)) => self.end(at),
            _ if self.open.len() == MAX_OPEN => self.end(0),
            _ => {}
        }
        self.open.push_mut(Progress {
            prefix: LinePrefix::new(prefix),
            line,
            resources: BTreeMap::new(),
            unaddressed: Vec::new(),
            unaddressed_changes: 0,
            is_complete: true,
        })
    }

    fn end(&mut self, at: usize) {
        let run = self.open.remove(at);
        if run.errors().any(|kind| kind != ErrorKind::Other) {
            self.ended.push(run);
        }
    }

    /// If the CLI itself crashed, its last run stops with changes in flight and has no error.
    pub fn close(mut self, name: &Arc<str>, has_crash: bool, was_interrupted: bool) -> Vec<Run> {
        let is_crash =
            |kind| kind != ErrorKind::Other && !(kind == ErrorKind::Cancelled && was_interrupted);
        self.ended.retain(|run| run.errors().any(is_crash));
        self.open.retain(|run| {
            run.errors().any(is_crash)
                || has_crash && run.resources.values().any(|f| f.error.is_none())
        });
        self.ended.append(&mut self.open);
        self.ended.sort_by_key(|run| run.line);
        self.ended.into_iter().map(|run| run.judge(name)).collect()
    }
}

impl Progress {
    fn errors(&self) -> impl Iterator<Item = ErrorKind> {
        self.resources
            .values()
            .filter_map(|change| change.error)
            .chain(self.unaddressed.iter().copied())
    }

    fn judge(self, name: &Arc<str>) -> Run {
        // The stock CLI blames every lost call alike, so the culprit is known only if it is alone.
        let is_lost = |kind| matches!(kind, ErrorKind::NoResponse | ErrorKind::Cancelled);
        let is_alone = self.errors().filter(|&kind| is_lost(kind)).count() == 1;
        // If more changes were lost than are unaccounted for, the log lacks their starts.
        let silent = self.resources.values().filter(|change| change.error.is_none()).count();
        let is_complete = self.is_complete && self.unaddressed_changes <= silent;
        let resources = self.resources.into_iter().filter_map(|(address, change)| {
            let outcome = match change.error {
                Some(ErrorKind::Other) => return None,
                Some(ErrorKind::Crashed | ErrorKind::Recovered) => Outcome::Crashed,
                Some(kind) if is_lost(kind) && is_alone => Outcome::Crashed,
                Some(ErrorKind::Refused) => Outcome::Refused,
                _ => Outcome::Unknown,
            };
            let may_create = change.action.as_deref().map_or(change.was_applying, |action| {
                !matches!(action, "update" | "delete" | "read" | "noop")
            });
            let may_be_orphan = may_create && outcome != Outcome::Refused && !change.left_nothing;
            let import = may_be_orphan.then(|| import_block(&address));
            Some(Resource { address, action: change.action, outcome, import })
        });
        let resources: Vec<Resource> = resources.collect();
        let safe_to_retry = is_complete && resources.iter().all(|r| r.import.is_none());
        Run { source: Source { name: name.clone(), line: self.line }, resources, safe_to_retry }
    }
}

/// The address goes in as code, so anything but an address is left for the user to fill in.
fn import_block(address: &str) -> String {
    static ADDRESS: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let key = r#""(?:[^"\\$%\p{C}]|\\[^\p{C}]|\$\$\{|%%\{|[$%]+(?:[^"\\{$%\p{C}]|\\[^\p{C}]))*[$%]*""#;
        let step = format!(r"[\w-]+(?:\[(?:[0-9]+|{key})\])?");
        regex::Regex::new(&format!(r"^{step}(?:\.{step})+$")).expect("the pattern is valid")
    });
    let to = if ADDRESS.is_match(address) { address } else { "TYPE.NAME" };
    format!("import {{\n  to = {to}\n  id = \"\" # the object's ID, if it exists\n}}\n")
}
