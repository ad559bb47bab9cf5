//! Workflow commands for GitHub Actions, and the job summary.

use std::io::{self, Write};

use super::markdown;
use super::words::{description, headline, location, run_description, verdict};
use crate::triage::Triage;
use crate::triage::escape::one_line;

/// GitHub drops a step's summary of more than 1 MiB.
const MAX_SUMMARY: usize = 900 << 10;

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let mut annotate = |level: &str, title: &str, text: &str| {
        let title = escaped(&one_line(title)).replace(':', "%3A").replace(',', "%2C");
        writeln!(out, "::{level} title={title}::{}", escaped(text))
    };
    for group in &triage.groups {
        let (level, status) = if group.is_new() { ("error", "New") } else { ("notice", "Known") };
        let title = format!("{status} crash {} of {}", group.fingerprint, group.program());
        annotate(level, &title, &description(group))?;
    }
    for run in triage.runs.iter().filter(|run| !run.safe_to_retry) {
        let text = format!("{}\n\n{}", verdict(run), run_description(run));
        annotate("warning", &format!("Run at {}", location(&run.source)), &text)?;
    }
    for problem in &triage.problems {
        annotate(
            "error",
            &format!("Could not read {}", problem.source),
            &one_line(&problem.error),
        )?;
    }
    writeln!(out, "{}", headline(triage))
}

/// Markdown for the file that `GITHUB_STEP_SUMMARY` names.
pub fn job_summary(triage: &Triage) -> String {
    markdown::render(triage, MAX_SUMMARY)
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
