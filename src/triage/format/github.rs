//! Workflow commands for GitHub Actions, and the job summary.

use std::io::{self, Write};

use super::markdown;
use super::words::{description, headline, location, needs_care, run_description};
use crate::triage::Triage;
use crate::triage::escape::one_line;
use crate::triage::occurrence::ConfigLine;

/// GitHub drops a step's summary of more than 1 MiB.
const MAX_SUMMARY: usize = 900 << 10;

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let mut annotate = |level: &str, title: &str, at: Option<&ConfigLine>, text: &str| {
        let at = at.map(|at| format!(",file={},line={}", property(&at.file), at.line));
        writeln!(
            out,
            "::{level} title={}{}::{}",
            property(title),
            at.unwrap_or_default(),
            escaped(text)
        )
    };
    for group in &triage.groups {
        let (level, status) = if group.is_new() { ("error", "New") } else { ("notice", "Known") };
        let title = format!("{status} crash {} of {}", group.fingerprint, group.program());
        annotate(level, &title, group.locations.first(), &description(group))?;
    }
    for run in &triage.runs {
        let level = if needs_care(run) { "warning" } else { "notice" };
        annotate(level, &format!("Run at {}", location(&run.source)), None, &run_description(run))?;
    }
    for problem in &triage.problems {
        annotate(
            "error",
            &format!("Could not read {}", problem.source),
            None,
            &one_line(&problem.error),
        )?;
    }
    writeln!(out, "{}", headline(triage))
}

/// Markdown for the file that `GITHUB_STEP_SUMMARY` names.
pub fn job_summary(triage: &Triage) -> String {
    markdown::render(triage, MAX_SUMMARY)
}

fn property(text: &str) -> String {
    escaped(&one_line(text)).replace(':', "%3A").replace(',', "%2C")
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
