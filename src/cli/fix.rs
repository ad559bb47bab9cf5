//! `tfbrace fix`: shows each recorded crash with its remedies, asks, and writes the rules.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;

use crate::cache::Cache;
use crate::crash::secrets::printable;
use crate::crash::{Folder, Report, Shape, Suspect, advice};
use crate::rules::fix::{self, Finding, Lead, Proposal, Remedy};
use crate::rules::{self, Rules};
use crate::workspace::{Source, Workspace};

/// Propose rules for the recorded crashes, and write them to .tfbrace.hcl
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfbrace fix                       Ask about each rule
  tfbrace fix --yes                 Write the rules that need no judgement
  tfbrace fix --yes --allow-empty   Also those that leave a list of values empty")]
pub struct Args {
    /// Ask nothing. Rules that are in doubt, or that leave a list of values empty, are left out
    #[arg(long, short)]
    yes: bool,
    /// Accept rules that leave a list of values empty, which many APIs read as "everything"
    #[arg(long)]
    allow_empty: bool,
    /// The root module
    #[arg(long, value_name = "DIR", default_value = ".")]
    chdir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let workspace = Workspace::at(&args.chdir, None)?;
    let rules = Rules::load(&workspace.dir, &workspace.env)?;
    let folder = Folder::locate(&workspace.env, &workspace.dir);
    let saved =
        folder.load().with_context(|| format!("cannot read {}", folder.path().display()))?;
    if saved.is_empty() {
        say(&format!(
            "No crashes are recorded in {}.\nRun the command that crashes as `tfbrace run -- COMMAND` first.",
            folder.path().display()
        ));
        return Ok(ExitCode::SUCCESS);
    }

    let reports: Vec<_> = saved.iter().map(|saved| &saved.report).collect();
    let mut accepted = Vec::<Proposal>::new();
    for finding in fix::findings(&reports, &rules) {
        say(&headline(finding.report));
        match other_locked_version(finding.report, &workspace) {
            Some(version) => {
                say(&format!("  The lock file now selects {version}, so it needs no rule."))
            }
            None => review(&finding, &args, &mut accepted)?,
        }
        say("");
    }

    if accepted.is_empty() {
        say("No rule was written.");
    } else {
        let file = rule_file(&workspace.dir);
        fix::append(&file, &accepted)?;
        let shown = file.strip_prefix(rules::home(&workspace.dir)).unwrap_or(&file).display();
        let count =
            if accepted.len() == 1 { "1 rule".into() } else { format!("{} rules", accepted.len()) };
        say(&format!("Wrote {count} to {shown}. Commit it, and run your command again."));
    }
    Ok(ExitCode::SUCCESS)
}

/// The nearest that exists.
fn rule_file(dir: &Path) -> PathBuf {
    let nearest = rules::find_files(dir).into_iter().next();
    nearest.unwrap_or_else(|| rules::home(dir).join(rules::FILE_NAME))
}

fn other_locked_version(report: &Report, workspace: &Workspace) -> Option<String> {
    let source = Source::parse(report.short_source(), workspace.flavor).ok()?;
    let locked = workspace.resolve(&source, &Cache::open(&workspace.env)).ok()?.version?;
    (report.provider.version.as_ref()? != &locked).then_some(locked)
}

fn headline(report: &Report) -> String {
    let death = match (report.trace.as_ref().and_then(|trace| trace.top()), &report.exit) {
        (Some(top), _) => format!("panicked in {}", top.short_function()),
        (None, Some(exit)) => format!("ended with {}", exit.status),
        (None, None) => "panicked".to_owned(),
    };
    format!("Crash {}: {} {death}", report.fingerprint, report.provider)
}

fn review(finding: &Finding<'_>, args: &Args, accepted: &mut Vec<Proposal>) -> io::Result<()> {
    let is_certain = finding.leads.len() == 1;
    if finding.leads.is_empty() {
        say("  Nothing in the request points to a cause, so no rule is proposed.");
        if let (Some(trace), true) = (&finding.report.trace, finding.notes.is_empty()) {
            say(&indent(&advice(trace, None), 2));
        }
    } else if !is_certain {
        say("  The evidence does not tell these causes apart.");
    }
    finding.notes.iter().for_each(|note| say(&indent(note, 2)));

    for lead in &finding.leads {
        say(&indent(&cause(lead), 2));
        match &lead.remedy {
            Remedy::Covered(rule) => say(&format!("  {rule} covers it already.")),
            Remedy::None(why) => say(&format!("  No rule is proposed. {why}")),
            Remedy::Propose(new) if accepted.iter().any(|rule| rule.repeats(new)) => {
                say("  A rule above covers it.");
            }
            Remedy::Propose(proposal) => {
                say(&format!(
                    "  A rule can work around it:\n\n{}\n",
                    indent(&proposal.to_hcl(), 4)
                ));
                say(&indent(&effect(lead.suspect), 2));
                if agrees(proposal, is_certain, args)? {
                    accepted.push(proposal.clone());
                }
            }
        }
    }
    Ok(())
}

fn cause(lead: &Lead<'_>) -> String {
    let subject = lead.call.type_name.as_deref().filter(|name| !name.is_empty());
    let subject = subject.unwrap_or("the provider block");
    let Some(suspect) = lead.suspect else {
        return format!("Likely cause: calls for {subject} raced inside the provider.");
    };
    let cure =
        suspect.cure().map(|cure| format!("\nThe better cure is in the configuration: {cure}."));
    let place = if suspect.in_provider { String::new() } else { format!("in {subject}, ") };
    format!("Likely cause: {place}{suspect}.{}", cure.unwrap_or_default())
}

/// What the provider receives before and after.
fn effect(suspect: Option<&Suspect>) -> String {
    let Some(suspect) = suspect else {
        return "The provider then receives the same calls, one at a time.".to_owned();
    };
    let name = suspect.path.names().last().unwrap_or_default();
    let (before, after) = match &suspect.within {
        Some(all @ Shape::List(items)) => {
            let kept = items.iter().filter(|item| !item.is_blank()).cloned().collect();
            (all.to_string(), Shape::List(kept).to_string())
        }
        _ => ("[…, null]".to_owned(), "[…]".to_owned()),
    };
    let mut text =
        format!("The provider receives\n  before: {name} = {before}\n  after:  {name} = {after}");
    if suspect.empties_block {
        text +=
            "\nThe block around it is then empty. If the provider crashes on that, run this again.";
    }
    text
}

fn agrees(proposal: &Proposal, is_certain: bool, args: &Args) -> io::Result<bool> {
    let needs_leave = proposal.leaves_empty() && !args.allow_empty;
    if proposal.leaves_empty() {
        say(
            "  That leaves a list of values empty. To many APIs, an empty list means \"everything\".",
        );
    }
    if proposal.has_wildcard() {
        say(
            "  Reports hold no JSON keys, so `*` reaches every key. Put the right one in its place.",
        );
    }
    if !args.yes {
        return Ok(
            ask("Write this rule?")? && (!needs_leave || ask("May the list be left empty?")?)
        );
    }
    let objection = match is_certain && !proposal.has_wildcard() {
        false => "Run `tfbrace fix` without --yes to choose it.",
        true if needs_leave => "Pass --allow-empty if an empty list is what you mean.",
        true => return Ok(true),
    };
    say(&format!("  Left out. {objection}"));
    Ok(false)
}

fn ask(question: &str) -> io::Result<bool> {
    _ = write!(anstream::stderr(), "  {question} [y/N] ");
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        _ = writeln!(anstream::stderr(), "\n  There was no answer. In a script, pass --yes.");
    }
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}

fn indent(text: &str, width: usize) -> String {
    let line = |line: &str| format!("{:width$}{line}", "").trim_end().to_owned();
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A closed pipe loses the text, and does not stop the rules from being written.
pub(super) fn say(text: &str) {
    _ = writeln!(anstream::stdout(), "{}", printable(text));
}
