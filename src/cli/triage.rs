//! `tfbrace triage`

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead as _, BufWriter, IsTerminal as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::crash::secrets::printable;
use crate::crash::{Folder, Report};
use crate::environment::Environment;
use crate::triage::{self, Checkout, Format, Group, Input, KnownCrashes, Triage};

const EXAMPLES: &str = "\
Exit codes:
  0  no crashes, or only known ones
  1  a new crash
  2  misuse, or an input could not be read

Examples:
  tfbrace triage                          The reports of this folder and those below
  tfbrace triage logs/ artifacts.zip      Every log and report in them
  terraform apply 2>&1 | tfbrace triage -
  tfbrace triage logs/ --accept 3f9a1c07b2de --reason \"Fixed in the next release\"
  tfbrace triage logs/ --bug-report 3f9a1c07b2de";

/// Group the crashes in reports and raw logs, and fail on a new one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Logs, reports, folders, .gz, .zip and .tar files, or - for standard input
    /// [default: what is piped in, or else the reports at and below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// How to print the groups
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,

    /// The list of known crashes [default: the nearest .tfbrace-known-crashes]
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,

    /// Add these crashes to the list of known ones; `all` adds every new one
    #[arg(long, value_name = "FINGERPRINT", value_delimiter = ',', requires = "reason")]
    accept: Vec<String>,

    /// Why the accepted crashes may pass
    #[arg(long, value_name = "TEXT", requires = "accept")]
    reason: Option<String>,

    /// Copy the reports that were read to this folder, and nothing of the logs
    #[arg(long, value_name = "DIR")]
    copy_reports: Option<PathBuf>,

    /// Print a report of this crash to paste into the provider's issue tracker. If there is only
    /// one crash, it needs no fingerprint
    #[arg(long, value_name = "FINGERPRINT", conflicts_with_all = ["format", "accept"])]
    bug_report: Option<Option<String>>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let here = std::env::current_dir().context("the current directory cannot be read")?;
    let (list, known) = known_crashes(args.known.as_deref(), &here, !args.accept.is_empty())?;

    let paths = if args.paths.is_empty() { default_paths(&here) } else { args.paths };
    let mut triage = read(&Input::list(&paths), &known, args.copy_reports.is_some());
    for problem in &triage.problems {
        let text = format!("could not read {}: {}", problem.source, problem.error);
        say(&format!("tfbrace: {text}"));
    }

    if let Some(folder) = &args.copy_reports {
        copy_reports(&triage, &Folder::at(folder))
            .with_context(|| format!("the reports cannot be copied to {}", folder.display()))?;
    }
    if let Some(fingerprint) = &args.bug_report {
        let group = fingerprint.as_ref().map_or_else(|| sole(&triage), |it| find(&triage, it))?;
        print(|out| out.write_all(triage::bug_report(group).as_bytes()))?;
        if group.details.has_raw_message {
            say(
                "hint: the panic's message is left out, because in a raw log it may hold a secret. \
                 Read it there, and add it if it holds none.",
            );
        }
        return Ok(ExitCode::from(if triage.problems.is_empty() { 0 } else { 2 }));
    }
    if let Some(reason) = &args.reason {
        let known = accept(&triage, &args.accept, reason, known, &list)?;
        triage.judge(&known);
    }

    let code = conclude(&mut triage, args.format, &here, true)?;
    if let Some(Group { fingerprint, .. }) =
        triage.new_groups().next().filter(|_| args.format == Format::Text)
    {
        say(&format!(
            "hint: add `--bug-report {fingerprint}` to write to its maintainers, or \
             `--accept {fingerprint} --reason TEXT` to let it pass"
        ));
    }
    Ok(code)
}

/// The list that was named, or else the nearest, and what it holds.
pub(super) fn known_crashes(
    named: Option<&Path>,
    here: &Path,
    may_be_new: bool,
) -> anyhow::Result<(PathBuf, KnownCrashes)> {
    let list = named.map_or_else(|| KnownCrashes::locate(here), Path::to_owned);
    let known = match (named.is_none() || may_be_new) && !list.exists() {
        true => KnownCrashes::default(),
        false => KnownCrashes::load(&list).with_context(|| {
            format!("the list of known crashes {} cannot be used", list.display())
        })?,
    };
    Ok((list, known))
}

/// Prints the groups. Unless the search `is_whole`, finding nothing new is no success.
pub(super) fn conclude(
    triage: &mut Triage,
    format: Format,
    here: &Path,
    is_whole: bool,
) -> anyhow::Result<ExitCode> {
    let is_for_github = matches!(format, Format::Sarif | Format::Github);
    triage.locate(&mut Checkout::around(here, is_for_github));
    print(|out| format.write(triage, out))?;
    if format == Format::Github {
        append_job_summary(triage)?;
    }
    Ok(ExitCode::from(match triage.new_groups().next() {
        Some(_) => 1,
        None if is_whole && triage.problems.is_empty() => 0,
        None => 2,
    }))
}

fn default_paths(here: &Path) -> Vec<PathBuf> {
    if !io::stdin().is_terminal() && is_piped_in() {
        return vec!["-".into()];
    }
    let environment = Environment::current();
    let folders = Folder::at_and_below(&environment, here);
    // The first crash creates one.
    if folders.is_empty() {
        let folder = Folder::locate(&environment, Path::new(""));
        say(&format!(
            "There are no reports in {}, here or in any folder below. Name logs to read them.",
            folder.path().display()
        ));
    }
    let shown =
        |folder: &Folder| folder.path().strip_prefix(here).unwrap_or(folder.path()).to_owned();
    folders.iter().map(shown).collect()
}

/// A pipe that nobody writes to or closes looks like a slow command, so a long wait is explained.
fn is_piped_in() -> bool {
    let (_waiting, answer) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if answer.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            say("Waiting for standard input. To read the reports instead, add `</dev/null`.");
        }
    });
    io::stdin().lock().fill_buf().is_ok_and(|piped| !piped.is_empty())
}

fn read(inputs: &[Input], known: &KnownCrashes, keeps_reports: bool) -> Triage {
    let (bar, template) = match inputs.iter().map(Input::size).sum() {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} read"),
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    // Short work shows no bar, which would only flicker.
    let is_long = || bar.elapsed().as_millis() > 300;
    let held_back = std::sync::atomic::AtomicU64::new(0);
    let triage = Triage::of(inputs, known, keeps_reports, &|bytes| {
        let total = held_back.fetch_add(bytes, std::sync::atomic::Ordering::Relaxed) + bytes;
        if is_long() {
            bar.set_position(total);
        }
    });
    bar.finish_and_clear();
    triage
}

fn sole(triage: &Triage) -> anyhow::Result<&Group> {
    match &triage.groups[..] {
        [group] => Ok(group),
        [] => bail!("no crash is in these inputs; name the log or report that has it"),
        several => {
            let fingerprints = Vec::from_iter(several.iter().take(10).map(|it| &*it.fingerprint));
            bail!("there are several crashes; add one's fingerprint: {}", fingerprints.join(", "))
        }
    }
}

/// The group whose fingerprint starts with `start`.
fn find<'a>(triage: &'a Triage, start: &str) -> anyhow::Result<&'a Group> {
    let start = start.trim().to_ascii_lowercase();
    let mut found = triage.groups.iter().filter(|group| group.fingerprint.starts_with(&start));
    match (found.next(), found.next()) {
        (Some(group), None) if !start.is_empty() => Ok(group),
        (None, _) => {
            bail!("no crash {start} is in these inputs; name the log or report that has it")
        }
        _ => bail!("`{start}` is not enough to name one crash; give all 12 digits"),
    }
}

fn accept(
    triage: &Triage,
    wanted: &[String],
    reason: &str,
    known: KnownCrashes,
    list: &Path,
) -> anyhow::Result<KnownCrashes> {
    ensure!(reason.contains(char::is_alphanumeric), "--reason must say why the crash may pass");
    let mut groups: Vec<&Group> = match wanted.iter().any(|word| word.eq_ignore_ascii_case("all")) {
        true => triage.groups.iter().collect(),
        false => wanted.iter().map(|start| find(triage, start)).collect::<Result<_, _>>()?,
    };
    groups.retain(|group| group.is_new());
    groups.sort_by_key(|group| &group.fingerprint);
    groups.dedup_by_key(|group| &group.fingerprint);
    if groups.is_empty() {
        say("Nothing to accept: no crash that was named is new.");
        return Ok(known);
    }
    let known = known.with(&groups, reason)?;
    known.save(list).with_context(|| format!("{} cannot be written", list.display()))?;
    say(&format!("Added {} to {}. Commit that file.", groups.len(), list.display()));
    Ok(known)
}

/// A report that the folder has already is not copied again.
fn copy_reports(triage: &Triage, folder: &Folder) -> io::Result<()> {
    let key = |report: &Report| (report.fingerprint.clone(), report.time);
    let mut there: HashSet<_> = folder.load()?.iter().map(|saved| key(&saved.report)).collect();
    // A fingerprint becomes a part of a file's name.
    let is_plain = |report: &&Report| report.fingerprint.bytes().all(|it| it.is_ascii_hexdigit());
    let mut new = triage.reports.iter().filter(is_plain).filter(|report| there.insert(key(report)));
    new.try_for_each(|report| folder.save(report).map(drop))
}

fn append_job_summary(triage: &Triage) -> anyhow::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(triage::job_summary(triage).as_bytes()))
        .with_context(|| format!("the job summary {} cannot be written", path.display()))
}

/// A reader that has seen enough does not change the verdict.
fn print(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("standard output cannot be written")
        }
        _ => Ok(()),
    }
}

pub(super) fn say(text: &str) {
    _ = writeln!(anstream::stderr(), "{}", printable(text).replace('\n', " "));
}
