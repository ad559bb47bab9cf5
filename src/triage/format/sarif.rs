//! SARIF 2.1.0. A class is a rule, and a new crash is a result.
//!
//! GitHub opens an alert for every result, suppressed or not, so known crashes are left out. It
//! knows an alert by its rule, its path and `primaryLocationLineHash`, so those stay the same
//! from run to run.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::words::{description, needs_care, run_description};
use crate::triage::escape::one_line;
use crate::triage::known;
use crate::triage::occurrence::{ConfigLine, LogPosition};
use crate::triage::{Group, Run, Triage};

const MAX_RELATED: usize = 20;
/// Of those in a result's message. All are among the notifications.
const MAX_RUNS: usize = 5;

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let classes: BTreeSet<_> =
        triage.new_groups().map(|g| g.details.trace.class.as_str()).collect();
    let rules = classes.into_iter().map(|class| {
        let text = format!("A provider crashed ({})", class.replace('_', " "));
        json!({ "id": class, "shortDescription": { "text": text } })
    });
    let problems = triage.problems.iter().map(|problem| {
        let text = one_line(&format!("Could not read {}: {}", problem.source, problem.error));
        json!({ "level": "error", "message": message(&text) })
    });
    let retries = triage.runs.iter().map(|run| {
        json!({
            "level": if needs_care(run) { "warning" } else { "note" },
            "message": message(&run_description(run)),
            "locations": [in_log(&run.source)],
        })
    });
    let known = triage.groups.iter().filter(|group| !group.is_new());
    let known = known.map(|group| json!({ "level": "note", "message": message(&about(group)) }));
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "tfbrace",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": triage.problems.is_empty(),
                "toolExecutionNotifications": problems.chain(retries).chain(known).collect::<Value>(),
            }],
            "results": triage.new_groups().map(|group| result(triage, group)).collect::<Value>(),
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn result(triage: &Triage, group: &Group) -> Value {
    let mut lines = group.locations.iter().map(|ConfigLine { file, line }| location(file, *line));
    // The names of logs and reports change with each run, and that of this file does not.
    let first = lines.next().unwrap_or_else(|| location(known::FILE_NAME, 1));
    let related = lines.chain(group.sources.iter().take(MAX_RELATED).map(in_log));
    let related = related.zip(1..).map(|(mut related, id)| {
        related["id"] = json!(id);
        related
    });
    let runs = triage.runs_of(group).take(MAX_RUNS).map(run_description);
    let paragraphs: Vec<_> = [about(group)].into_iter().chain(runs).collect();
    json!({
        "ruleId": group.details.trace.class.as_str(),
        "level": "error",
        "message": message(&paragraphs.join("\n\n")),
        "locations": [first],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": {
            "tfbrace/v1": group.fingerprint,
            "primaryLocationLineHash": format!("{}:1", group.fingerprint),
        },
        "occurrenceCount": group.count,
        "properties": { "safe_to_retry": triage.runs_of(group).map(Run::is_safe_to_retry).min() },
    })
}

fn about(group: &Group) -> String {
    let text = format!("Crash {} of {}.", group.fingerprint, group.program());
    format!("{}\n{}", one_line(&text), description(group))
}

/// In a message, `[text](target)` is a link and `{0}` a placeholder (sections 3.11.5 and 3.11.6).
fn message(text: &str) -> Value {
    static PLACEHOLDER: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\{[0-9]+\}").expect("the pattern is valid")
    });
    json!({ "text": PLACEHOLDER.replace_all(&text.replace("](", "] ("), "{$0}") })
}

fn in_log(source: &LogPosition) -> Value {
    location(&source.name, source.line)
}

fn location(file: &str, line: u64) -> Value {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let uri = match url::Url::from_file_path(Path::new(file)) {
        // `Url` leaves these as they are, and RFC 3986 does not allow them in a path.
        Ok(url) => url
            .as_str()
            .replace('[', "%5B")
            .replace(']', "%5D")
            .replace('|', "%7C")
            .replace('^', "%5E"),
        Err(()) => {
            let path = file.replace(std::path::MAIN_SEPARATOR, "/");
            utf8_percent_encode(path.trim_start_matches("./"), ENCODED).to_string()
        }
    };
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } } })
}
