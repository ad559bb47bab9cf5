//! One line of the CLI's `-json` output, as far as triage needs it.

use std::borrow::Cow;

use serde::Deserialize;

use super::diagnostic::LoggedError;
use crate::triage::occurrence::ConfigLine;

#[derive(Deserialize)]
pub(super) struct JsonRecord<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub hook: Option<Hook<'a>>,
    diagnostic: Option<RecordedDiagnostic>,
}

#[derive(Deserialize)]
pub(super) struct Hook<'a> {
    #[serde(borrow)]
    pub resource: Addressed<'a>,
    pub action: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Addressed<'a> {
    #[serde(borrow)]
    pub addr: Cow<'a, str>,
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

impl<'a> JsonRecord<'a> {
    /// The record in a line, and what the log put before it.
    pub fn in_line(line: &'a [u8]) -> Option<(&'a [u8], Self)> {
        let (prefix, json) = line.split_at(memchr::memmem::find(line, b"{\"")?);
        Some((prefix, serde_json::Deserializer::from_slice(json).into_iter().next()?.ok()?))
    }

    pub fn into_error(self) -> Option<LoggedError> {
        let RecordedDiagnostic { summary, detail, address, range, .. } =
            self.diagnostic.filter(|it| it.severity == "error")?;
        let place = range.map(|range| ConfigLine { file: range.filename, line: range.start.line });
        Some(LoggedError { summary, detail, address, place, unit: None })
    }
}
