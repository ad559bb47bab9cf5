//! For a comment or a job summary. Foreign text stands only in code, where no markup, HTML,
//! mention or link takes effect.

use std::fmt::Write as _;

use super::words::{facts, headline, location, plural, run_description, verdict};
use crate::triage::escape::{code, fenced, one_line};
use crate::triage::{Group, Problem, Run, Triage};

/// Sections that would take it past `max_length` are left out.
pub(super) fn render(triage: &Triage, max_length: usize) -> String {
    let mut text = format!("## Provider crashes\n\n{}\n", headline(triage));
    let problems = triage.problems.iter().map(|Problem { source, error }| {
        format!("\nCould not read {}: {}\n", code(source), code(error))
    });
    let mut sections =
        problems.chain(triage.groups.iter().map(group)).chain(triage.runs.iter().map(run));
    while let Some(section) = sections.next() {
        if text.len() + section.len() > max_length {
            let left_out = plural(sections.count() + 1, "more section", "more sections");
            return text + &format!("\n{left_out} did not fit. `--format json` has everything.\n");
        }
        text += &section;
    }
    text
}

fn group(group: &Group) -> String {
    let status = if group.is_new() { "New" } else { "Known" };
    let count = plural(group.count, "crash", "crashes");
    let (fingerprint, program) = (code(&group.fingerprint), code(&group.program()));
    let mut text = format!("\n### {status}: {fingerprint}, {count} of {program}\n\n");
    for fact in facts(group) {
        let dress = if fact.is_foreign { code } else { prose };
        _ = writeln!(text, "- **{}:** {}", fact.label, fact.joined(dress));
    }
    text
}

fn run(run: &Run) -> String {
    let resources = if run.resources.is_empty() {
        String::new()
    } else {
        fenced("text", &run_description(run))
    };
    format!("\n### Run at {}\n\n{}\n\n{resources}", code(&location(&run.source)), verdict(run))
}

/// The built-in pack's advice may hold a placeholder such as `<name>`, which is no HTML.
fn prose(text: &str) -> String {
    one_line(text).replace('<', "&lt;")
}
