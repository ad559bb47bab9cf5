//! A bug report for a provider's maintainers, which holds nothing of the user's.

use std::fmt::Write as _;
use std::sync::LazyLock;

use regex::Regex;

use super::Group;
use super::escape::{code, fenced};
use crate::crash::root_module::without_home;
use crate::crash::secrets::{MASK, mask_by_form};
use crate::crash::trace::{Class, Frame, Trace};

/// Markdown to paste into an issue.
pub fn bug_report(group: &Group) -> String {
    let details = &group.details;
    // A password can be a word, so no masking makes a raw log's message fit to publish.
    let message = if details.has_raw_message { MASK.into() } else { masked(&details.trace) };
    let mut text = String::from("## Crash");
    if let Some(place) = group.place() {
        _ = write!(text, " in {}", code(&place));
    }
    _ = writeln!(text, ": {}\n", code(message.lines().next().unwrap_or(group.message())));

    let cli = details
        .cli
        .iter()
        .map(|cli| format!("{} {}", cli.name, cli.version.as_deref().unwrap_or("")));
    let facts: [(&str, Vec<String>); 4] = [
        ("Program", vec![group.program()]),
        ("CLI", cli.collect()),
        ("Calls", details.rpcs.iter().cloned().collect()),
        ("Resources", details.resources.iter().cloned().collect()),
    ];
    for (label, values) in facts.iter().filter(|(_, values)| !values.is_empty()) {
        let values: Vec<String> = values.iter().map(|value| code(value)).collect();
        _ = writeln!(text, "- {label}: {}", values.join(", "));
    }
    _ = writeln!(text, "- Times seen: {}", group.count);

    text.push_str("\n### Configuration\n\n");
    let found = details.call.as_ref().and_then(|call| call.reproduction.as_ref());
    let block = found.and_then(|found| found.block.as_ref());
    if let Some(earlier) = found.and_then(|found| found.earlier_block.as_ref()) {
        _ = writeln!(text, "The crash is in an update. First apply:\n\n{}", fenced("hcl", earlier));
    }
    match (block, details.call.as_ref().and_then(|call| call.skeleton())) {
        (Some(block), _) => {
            text.push_str(
                "This crashes the provider before it calls its API. The values are made up.\n\n",
            );
            text.push_str(&fenced("hcl", block));
        }
        (None, Some(skeleton)) => {
            text.push_str("The shape of the request. Every value is a placeholder.\n\n");
            text.push_str(&fenced("hcl", &skeleton));
        }
        (None, None) => {
            text.push_str("Not recorded. A run under `tfbrace run` records the request's shape.\n")
        }
    }

    let is_fatal = matches!(
        details.trace.class,
        Class::ConcurrentMapAccess | Class::StackOverflow | Class::OutOfMemory
    );
    let header = match details.has_trace {
        true if is_fatal => "fatal error: ",
        true => "panic: ",
        false => "",
    };
    let mut trace = format!("{header}{message}\n\n");
    for Frame { function, file, line } in &details.trace.frames {
        if !function.is_empty() {
            _ = writeln!(trace, "{function}(...)");
        }
        if !file.is_empty() {
            // A provider that the user built names the user in every path.
            _ = writeln!(trace, "\t{}:{line}", without_home(file));
        }
    }
    text.push_str("\n### Trace\n\nArguments are left out, and `***` stands for masked text.\n\n");
    text + &fenced("text", &trace)
}

/// A report of 0.1.0 masks less than today's do. A host's name says whose infrastructure this is, so
/// the whole of a URL goes.
fn masked(trace: &Trace) -> String {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"://[^\s"]+"#).expect("the pattern is valid"));
    if trace.is_runtime_error() {
        return trace.message.clone();
    }
    URL.replace_all(&mask_by_form(&trace.message), format!("://{MASK}")).into_owned()
}
