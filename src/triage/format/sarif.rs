//! SARIF 2.1.0. A class is a rule, and a group is a result that stands where it was first seen.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::words::{description, verdict};
use crate::triage::escape::one_line;
use crate::triage::occurrence::Source;
use crate::triage::{Group, Triage};

const MAX_RELATED: usize = 20;

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let classes: BTreeSet<_> =
        triage.groups.iter().map(|g| g.details.trace.class.as_str()).collect();
    let rules = classes.into_iter().map(|class| {
        let text = format!("A provider crashed ({})", class.replace('_', " "));
        json!({ "id": class, "shortDescription": { "text": text } })
    });
    let problems = triage.problems.iter().map(|problem| {
        let text = one_line(&format!("Could not read {}: {}", problem.source, problem.error));
        json!({ "level": "error", "message": message(&text) })
    });
    let retries = triage.runs.iter().filter(|run| !run.safe_to_retry).map(|run| {
        json!({ "level": "warning", "message": message(&verdict(run)), "locations": [location(&run.source)] })
    });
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
                "toolExecutionNotifications": problems.chain(retries).collect::<Value>(),
            }],
            "results": triage.groups.iter().map(result).collect::<Value>(),
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn result(group: &Group) -> Value {
    let related = group.sources.iter().zip(0..).skip(1).take(MAX_RELATED).map(|(source, id)| {
        let mut related = location(source);
        related["id"] = json!(id);
        related
    });
    let suppressions =
        group.reason.iter().map(|why| json!({ "kind": "external", "justification": why }));
    let text = format!("Crash {} of {}.", group.fingerprint, group.program());
    json!({
        "ruleId": group.details.trace.class.as_str(),
        "level": if group.is_new() { "error" } else { "note" },
        "message": message(&format!("{}\n{}", one_line(&text), description(group))),
        "locations": group.sources.iter().take(1).map(location).collect::<Value>(),
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": { "tfbrace/v1": group.fingerprint },
        "occurrenceCount": group.count,
        "suppressions": suppressions.collect::<Value>(),
    })
}

/// In a message, `[text](target)` is a link and `{0}` a placeholder (sections 3.11.5 and 3.11.6).
fn message(text: &str) -> Value {
    static PLACEHOLDER: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\{[0-9]+\}").expect("the pattern is valid")
    });
    json!({ "text": PLACEHOLDER.replace_all(&text.replace("](", "] ("), "{$0}") })
}

fn location(source: &Source) -> Value {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let uri = match url::Url::from_file_path(Path::new(&*source.name)) {
        // `Url` leaves these as they are, and RFC 3986 does not allow them in a path.
        Ok(url) => url
            .as_str()
            .replace('[', "%5B")
            .replace(']', "%5D")
            .replace('|', "%7C")
            .replace('^', "%5E"),
        Err(()) => {
            let path = source.name.replace(std::path::MAIN_SEPARATOR, "/");
            utf8_percent_encode(path.trim_start_matches("./"), ENCODED).to_string()
        }
    };
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": source.line } } })
}
