//! For a person at a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::words::{RULE_INTRODUCTION, facts, headline, location, plural, rule, run_description};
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
            writeln!(out, "  {DIM}{:<12}{DIM:#} {}", fact.label, fact.joined(one_line))?;
        }
        if let Some(rule) = rule(group) {
            writeln!(out, "\n  {RULE_INTRODUCTION}\n")?;
            write_indented(out, 4, rule)?;
        }
        writeln!(out)?;
    }
    for run in &triage.runs {
        let style = if run.is_safe_to_retry() { GOOD } else { BAD };
        writeln!(out, "{style}run{style:#} {}", one_line(&location(&run.source)))?;
        write_indented(out, 2, &run_description(run))?;
        writeln!(out)?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", headline(triage))
}

fn write_indented(out: &mut dyn Write, width: usize, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| writeln!(out, "{}", format!("{:width$}{line}", "").trim_end()))
}
