//! `tfbrace fix`: shows each recorded crash with its remedies, asks, and writes the rules.

mod module;
mod review;
mod terminal;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;

use self::module::{Module, directory_of};
use self::review::{AcceptedChanges, Consent, Review};
use self::terminal::remark;
pub(super) use self::terminal::say;
use crate::crash::secrets::printable;
use crate::crash::{Folder, Outcome, Report};
use crate::rules::fix::{self, Leftover};
use crate::rules::home;
use crate::triage::{self, Input, Problem};
use crate::workspace::Workspace;

/// Propose rules for the recorded crashes, and write them to .tfbrace.hcl
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfbrace fix                       Ask about each rule
  tfbrace fix --yes                 Write the rules that need no judgement
  tfbrace fix --yes --allow-empty   Also those that leave a list of values empty
  tfbrace fix --yes --allow-stale   Also those that get past a refresh that crashes
  tfbrace fix crashes.zip           Use the reports that a CI job uploaded
  tfbrace fix --dry-run             Show the rules, and neither ask nor write")]
pub struct Args {
    /// Reports, folders, .gz, .zip and .tar files, or - for standard input
    /// [default: the root module's folder of reports]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    /// Show what --yes would write, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The root module, or a folder above the modules that crashed
    #[arg(long, value_name = "DIR", default_value = ".")]
    chdir: PathBuf,
}

pub fn run(Args { paths, mut consent, dry_run, chdir }: Args) -> anyhow::Result<ExitCode> {
    consent.yes |= dry_run;
    let workspace = Workspace::at(&chdir, None)?;
    let here = home(&workspace.dir);
    let (reports, problems) = read(&paths, &workspace)?;
    for Problem { source, error } in &problems {
        anstream::eprintln!("{}", printable(&format!("tfbrace: could not read {source}: {error}")));
    }

    // A report may come from anywhere, so it never leads to a write outside this folder.
    let mut by_module = BTreeMap::from([(here.clone(), Vec::new())]);
    for report in &reports {
        let dir = directory_of(report, &workspace).filter(|dir| dir.starts_with(&here));
        by_module.entry(dir.unwrap_or_else(|| here.clone())).or_default().push(report);
    }
    let (mut changes, mut reminders) = (AcceptedChanges::new(), Vec::new());
    for (dir, reports) in &by_module {
        let module = Module::at(dir)?;
        let place = |report: &Report| {
            if *dir != here {
                return Some(format!("It happened in {}.", shown(dir, &here)));
            }
            let other = directory_of(report, &workspace).filter(|it| *it != here)?;
            let words = format!("It happened in {}. Rules are proposed for here.", other.display());
            (!paths.is_empty()).then_some(words)
        };
        for ((headline, place), reports) in
            grouped(fix::distinct(reports), |report| (headline(report), place(report)))
        {
            say(&headline);
            place.iter().for_each(|place| remark(place));
            for report in reports {
                Review { module: &module, consent: &consent, changes: &mut changes }
                    .crash(report)?;
                say("");
            }
        }
        reminders.extend(fix::leftovers(reports, &module.rules).iter().map(reminder));
    }

    if !reports.is_empty() {
        write(&changes, dry_run, &here)?;
    }
    reminders.iter().for_each(|reminder| say(reminder));
    Ok(ExitCode::from(if problems.is_empty() { 0 } else { 2 }))
}

/// Oldest first.
fn read(paths: &[PathBuf], workspace: &Workspace) -> anyhow::Result<(Vec<Report>, Vec<Problem>)> {
    if !paths.is_empty() {
        let (reports, problems) = triage::reports(&Input::list(paths));
        if reports.is_empty() && problems.is_empty() {
            say("No crash report is in what you named. A log is not enough to write a rule from: \
                 name the files that `tfbrace run` saves in .tfbrace/crashes.");
        }
        return Ok((reports, problems));
    }
    let folder = Folder::locate(&workspace.env, &workspace.dir);
    let name = folder.path().display();
    let saved = folder.load().with_context(|| format!("cannot read {name}"))?;
    if saved.is_empty() {
        say(&format!(
            "No crashes are recorded in {name}.\nRun the command that crashes as `tfbrace run -- \
             COMMAND` first, or name the reports that you have downloaded."
        ));
    }
    Ok((saved.into_iter().map(|saved| saved.report).collect(), Vec::new()))
}

fn write(changes: &AcceptedChanges, is_dry_run: bool, here: &Path) -> anyhow::Result<()> {
    let rules = |count| format!("{count} rule{}", if count == 1 { "" } else { "s" });
    let (wrote, removed, next) = match is_dry_run {
        true => ("Would write", "Would remove", ""),
        false => ("Wrote", "Removed", " Commit it, and run your command again."),
    };
    if changes.is_empty() {
        say(if is_dry_run { "No rule would be written." } else { "No rule was written." });
    }
    for (file, change) in changes {
        if !is_dry_run {
            change.write(file)?;
        }
        let (file, lifted, added) = (shown(file, here), change.lifted.len(), change.added.len());
        let deeds = [
            (lifted > 0)
                .then(|| format!("{removed} the version limit of {} in {file}.", rules(lifted))),
            (added > 0).then(|| format!("{wrote} {} to {file}.", rules(added))),
        ];
        say(&format!("{}{next}", deeds.into_iter().flatten().collect::<Vec<_>>().join(" ")));
    }
    Ok(())
}

/// In the order of each group's first report.
fn grouped<K: Clone + Ord>(
    reports: Vec<&Report>,
    key_of: impl Fn(&Report) -> K,
) -> Vec<(K, Vec<&Report>)> {
    let (mut groups, mut positions) = (Vec::new(), BTreeMap::new());
    for report in reports {
        let position = *positions.entry(key_of(report)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(report);
    }
    groups
}

fn shown(path: &Path, here: &Path) -> String {
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn headline(report: &Report) -> String {
    let death = match (report.trace.as_ref().and_then(|trace| trace.top()), &report.exit) {
        (Some(top), _) => format!("panicked in {}", top.short_function()),
        (None, Some(exit)) => format!("ended with {}", exit.status),
        (None, None) => "panicked".to_owned(),
    };
    format!("Crash {}: {} {death}", report.fingerprint, report.provider)
}

fn reminder(
    Leftover { fingerprint, type_name, outcome, crashed_in_read }: &Leftover<'_>,
) -> String {
    let left = match outcome {
        Outcome::Recorded => {
            return format!(
                "Crash {fingerprint} left a tainted {type_name} in the state. The next apply \
                 destroys it and creates it anew, unless you `untaint` it."
            );
        }
        Outcome::Created => "left",
        _ => "may have left",
    };
    let step = match crashed_in_read {
        true => {
            "delete it by hand, or cure the crash first: adding it to the state would run the read that crashed"
        }
        false => "look for it, and import or delete it",
    };
    format!(
        "Crash {fingerprint} {left} an orphaned {type_name}, which the state lacks. Before you \
         apply again, {step}."
    )
}
