//! For a comment or a job summary. Foreign text stands only in code, where no markup, HTML,
//! mention or link takes effect.

use std::fmt::Write as _;

use super::words::{
    RULE_INTRODUCTION, facts, headline, imports, location, plural, resources, root_module, rule,
    verdict,
};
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
    if let Some(rule) = rule(group) {
        _ = write!(text, "\n{RULE_INTRODUCTION}\n\n{}", fenced("hcl", rule));
    }
    text
}

fn run(run: &Run) -> String {
    let mut text = format!("\n### Run at {}\n\n", code(&location(&run.source)));
    if let Some(root) = &run.root_module {
        _ = write!(text, "**Directory:** {}\n\n", code(&root_module(root)));
    }
    _ = writeln!(text, "{}", verdict(run));
    let imports = imports(run).collect::<Vec<_>>().join("\n");
    for (language, block) in [("text", resources(run)), ("hcl", imports)] {
        if !block.is_empty() {
            _ = write!(text, "\n{}", fenced(language, &block));
        }
    }
    text
}

/// The built-in pack's advice may hold a placeholder such as `<name>`, which is no HTML.
fn prose(text: &str) -> String {
    one_line(text).replace('<', "&lt;")
}
