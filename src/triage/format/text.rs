//! For a person at a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::words::{facts, headline, location, plural, run_description, verdict};
use crate::triage::Triage;
use crate::triage::escape::one_line;

const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    for group in &triage.groups {
        let (style, status) = if group.is_new() { (BAD, "new") } else { (GOOD, "known") };
        let (fingerprint, program) = (one_line(&group.fingerprint), one_line(&group.program()));
        let count = plural(group.count, "crash", "crashes");
        writeln!(
            out,
            "{style}{status}{style:#} {BOLD}{fingerprint}{BOLD:#}  {count} of {program}"
        )?;
        for fact in facts(group) {
            writeln!(out, "  {DIM}{:<10}{DIM:#} {}", fact.label, fact.joined(one_line))?;
        }
        writeln!(out)?;
    }
    for run in &triage.runs {
        let style = if run.safe_to_retry { GOOD } else { BAD };
        writeln!(
            out,
            "{style}run{style:#} {}\n  {}",
            one_line(&location(&run.source)),
            verdict(run)
        )?;
        for line in run_description(run).lines() {
            writeln!(out, "{}", format!("  {line}").trim_end())?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", headline(triage))
}
