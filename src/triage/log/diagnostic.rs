//! What the CLI and tfbrace say about a crash, as opposed to the trace itself.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::crash::trace::{Class, Frame, Likeness, LinePrefix, Trace, rpc_name};
use crate::protocol::{CRASHED, NOT_SENT, OUTCOME_UNKNOWN};
use crate::triage::occurrence::{Details, resource_type};

/// The lines of a diagnostic that are read.
const MAX_LINES: u64 = 40;
/// Diagnostics that parallel jobs print at the same time.
const MAX_OPEN: usize = 32;

pub(super) const NO_RESPONSE: &str = "Plugin did not respond";
/// Above a provider's trace, and below it.
pub(super) const BANNER: &str = "Stack trace from the ";
pub(super) const FOOTER: &str = " plugin crashed";

/// An error of the CLI, from its text or from a `-json` record.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Diagnostic {
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorKind {
    /// The stock CLI lost its provider during this call.
    NoResponse,
    /// The same, unless the user interrupted the run.
    Cancelled,
    /// tfbrace blames this call.
    Crashed,
    /// The provider caught a panic in this call.
    Recovered,
    /// tfbrace saw this call die, and cannot blame it.
    Bystander,
    /// tfbrace did not send this call, because of an earlier crash.
    Refused,
    Other,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

impl Diagnostic {
    pub fn kind(&self) -> ErrorKind {
        let Self { summary, detail, .. } = self;
        if summary.starts_with(NO_RESPONSE)
            // Before Terraform 0.14.
            || summary.contains("rpc error: code = Unavailable desc = transport is closing")
        {
            ErrorKind::NoResponse
        } else if summary.starts_with("Request cancelled") && self.rpc().is_some() {
            ErrorKind::Cancelled
        } else if summary.starts_with(CRASHED) {
            if summary.contains("during one of") {
                ErrorKind::Bystander
            } else {
                ErrorKind::Crashed
            }
        } else if summary.starts_with(OUTCOME_UNKNOWN)
            || detail.contains("\nState: nothing was recorded")
        {
            ErrorKind::Bystander
        } else if summary.starts_with(NOT_SENT) {
            ErrorKind::Refused
        } else if [summary, detail].iter().any(|text| text.contains("runtime/panic.go:")) {
            ErrorKind::Recovered
        } else {
            ErrorKind::Other
        }
    }

    /// Whether tfbrace says that this call left nothing outside the state.
    pub fn rules_out_orphan(&self) -> bool {
        let state = self.detail.rsplit_once("\nState: ").map_or("", |(_, state)| state);
        let state = state.lines().next().unwrap_or_default();
        state.contains("recorded as tainted") || state.contains("was not sent")
    }

    /// The call that the stock CLI says it lost.
    pub fn rpc(&self) -> Option<&str> {
        let (_, rest) = self.detail.split_once("GRPCProvider).")?;
        rest.split(|c: char| !c.is_ascii_alphabetic()).next().map(rpc_name)
    }

    /// The provider's name, by the convention that a type starts with it.
    pub fn provider(&self) -> Option<&str> {
        let address = self.address.as_deref()?;
        match address.split_once("provider[\"") {
            Some((_, source)) => source.split('"').next()?.rsplit('/').next(),
            None => resource_type(address)?.split('_').next(),
        }
    }

    /// What tfbrace's own diagnostic says: the fingerprint, the report's name and the details.
    pub fn guarded_crash(&self) -> Option<(String, Option<String>, Details)> {
        static SAVED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bCrash\s+([0-9a-f]{12})\b"));
        static FILE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"([0-9a-f]{12}-[0-9]{8}T[0-9]{6}(?:-[0-9]+)?)\.json"));
        static HEADLINE: LazyLock<Regex> = LazyLock::new(|| {
            let verb = r"(panicked(?: in (\S+) \((\S+):([0-9]+)\))?: |ended with |did not start: )";
            pattern(&format!(r"(\S+/\S+)(?: ([0-9]\S*))? {verb}(.*)"))
        });
        let fingerprint = SAVED.captures(&self.detail)?[1].to_owned();
        let report = FILE.captures(&self.detail).map(|file| file[1].to_owned());
        // The CLI wraps each paragraph.
        let paragraphs: Vec<_> = self.detail.split("\n\n").map(|p| p.replace('\n', " ")).collect();
        let said = paragraphs.iter().find_map(|paragraph| HEADLINE.captures(paragraph));
        let part = |index| Some(said.as_ref()?.get(index)?.as_str());
        let top = part(4).zip(part(5)).map(|(function, file)| Frame {
            function: function.to_owned(),
            file: file.to_owned(),
            line: part(6).and_then(|line| line.parse().ok()).unwrap_or(0),
        });
        let trace = Trace::of_message(part(7).unwrap_or_default().trim());
        let panicked = part(3).is_some_and(|verb| verb.starts_with("panicked"));
        let class = if panicked { trace.class } else { Class::Other };
        let mut details = Details::without_trace(class, trace.message, top);
        details.is_guarded = true;
        if let Some(provider) = part(1) {
            details.add_provider(provider, part(2));
        }
        Some((fingerprint, report, details))
    }
}

/// A diagnostic, with where it starts.
pub(super) struct Printed {
    pub diagnostic: Diagnostic,
    pub line: u64,
    pub ordinal: u64,
    prefix: LinePrefix,
}

/// Gathers the lines of the errors that may be about a crash.
#[derive(Default)]
pub(super) struct DiagnosticReader {
    open: Vec<Printed>,
    pub done: Vec<Printed>,
}

impl DiagnosticReader {
    pub fn feed(&mut self, line: u64, ordinal: u64, text: &str) {
        self.close(|open| ordinal - open.ordinal > MAX_LINES);
        let owner =
            self.open.iter().enumerate().filter(|(_, open)| open.prefix.strip(text).is_some());
        // Of `job-1` and `job-2`, the one whose prefix is the very same.
        let owner =
            owner.max_by_key(|(_, open)| text.trim_start().starts_with(open.prefix.as_str()));
        let owner = owner.map(|(at, _)| at);
        let starts = text.split_once("Error: ").or_else(|| {
            let at = text.find(NO_RESPONSE)?;
            Some(text.split_at(at))
        });
        if let Some((prefix, summary)) = starts {
            self.close(|open| open.prefix.likeness(prefix) == Likeness::Same);
            if self.open.len() == MAX_OPEN {
                self.done.push(self.open.remove(0));
            }
            let summary = summary[..summary.floor_char_boundary(1000)].to_owned();
            let address = vertex_in(prefix).or_else(|| address_in(&summary)).map(str::to_owned);
            let diagnostic = Diagnostic { summary, detail: String::new(), address };
            self.open.push(Printed { diagnostic, line, ordinal, prefix: LinePrefix::new(prefix) });
        } else if let Some(open) = owner.map(|at| &mut self.open[at]) {
            let rest = open.prefix.strip(text).unwrap_or_default();
            let Diagnostic { detail, address, .. } = &mut open.diagnostic;
            match address_in(rest) {
                Some(found) if address.is_none() => *address = Some(found.to_owned()),
                _ => detail.extend([&rest[..rest.floor_char_boundary(1000)], "\n"]),
            }
        }
    }

    pub fn close(&mut self, is_over: impl Fn(&Printed) -> bool) {
        self.done.extend(self.open.extract_if(.., |open| is_over(open)));
    }
}

/// From `with aws_instance.a,`.
pub(super) fn address_in(line: &str) -> Option<&str> {
    static WITH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"with ((?:[^ \t\[\]",]|\[(?:[0-9]+|"[^"]*")\])+),(?: *$| +(?:│ +)?on )"#)
    });
    let address = WITH.captures(line.contains("with ").then_some(line)?)?.get(1)?.as_str();
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let starts_with_names = address.split('[').next()?.chars().all(is_name);
    (starts_with_names && address.contains(['.', '[']) && address.len() < 1000).then_some(address)
}

/// From the debug log's `vertex "aws_instance.a (expand)" error: `.
fn vertex_in(prefix: &str) -> Option<&str> {
    let (vertex, _) = prefix.split_once("vertex \"")?.1.rsplit_once("\" error")?;
    vertex.split(" (").next().filter(|address| !address.contains('\\'))
}

/// A provider as its binary is named: `terraform-provider-NAME_vVERSION_x5.exe`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Plugin {
    pub name: String,
    pub version: Option<String>,
}

impl Plugin {
    pub fn named_in(text: &str) -> Option<Self> {
        static BINARY: LazyLock<Regex> = LazyLock::new(|| {
            let version = r"[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z]+(?:[.-][0-9]+)*)?";
            pattern(&format!(r"terraform-provider-([A-Za-z0-9-]{{1,64}})(?:[_.]v?({version}))?"))
        });
        let found = BINARY.captures(text)?;
        let version = found.get(2).map(|version| version.as_str().to_owned());
        Some(Self { name: found[1].to_lowercase(), version })
    }
}
