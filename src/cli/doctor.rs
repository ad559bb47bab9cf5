//! `tfbrace doctor`

use std::collections::BTreeSet;
use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::install::Cli;
use super::probe;
use crate::cache::Cache;
use crate::install::{lost_locks, problems, remember_locks};
use crate::provider::{Unsealable, contain};
use crate::rules::Rules;
use crate::workspace::{Origin, Refusal, Resolved, Source, Workspace};

const HEADING: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();

/// Show what is guarded here, and what to change
///
/// Starts each provider of the current directory without configuring it. Exits 0 when all is
/// well, and 1 when it finds a problem.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfbrace doctor
  tfbrace doctor --cli tofu")]
pub struct Args {
    /// Look at this directory as this CLI would [default: the one that wrote the lock file]
    #[arg(long, value_enum)]
    cli: Option<Cli>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let workspace = Workspace::current(args.cli.map(Into::into))?;
    let mut doctor = Doctor {
        cache: Cache::open(&workspace.env),
        installed: workspace.installed(),
        problems: problems(&workspace).iter().map(|problem| format!("{problem}.")).collect(),
        report: String::new(),
        workspace,
    };
    doctor.describe_directory();
    doctor.describe_providers();
    doctor.conclude();
    let _ = anstream::stdout().write_all(doctor.report.as_bytes());
    Ok(if doctor.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Doctor {
    workspace: Workspace,
    cache: Cache,
    installed: BTreeSet<Source>,
    report: String,
    problems: Vec<String>,
}

impl Doctor {
    fn heading(&mut self, style: Style, text: impl Display) {
        let gap = if self.report.is_empty() { "" } else { "\n" };
        let _ = writeln!(self.report, "{gap}{style}{text}{style:#}");
    }

    /// Paths and rules are the user's text, and must not drive the terminal.
    fn row(&mut self, label: &str, text: impl Display) {
        let text = text.to_string().replace(char::is_control, "\u{fffd}");
        let _ = writeln!(self.report, "  {label:<15}{text}");
    }

    fn describe_directory(&mut self) {
        let Workspace { flavor, dir, .. } = self.workspace.clone();
        self.heading(HEADING, flavor);
        self.row("Directory", dir.display());
        let files = self.workspace.config().files.into_iter().filter(|file| file.exists());
        self.rows("Configuration", files.map(|file| file.display().to_string()));
        self.rows("Installed for", Vec::from_iter(self.installed.iter().map(|it| it.key(flavor))));
        if let Some(backend) = self.workspace.remote_backend() {
            self.row("Backend", format!("{backend}: a run on its servers is not guarded"));
        }
        if !cfg!(contains_panics) {
            self.row("Rehearsal", format!("not available: {}", Unsealable::UnsupportedSystem));
        }
    }

    fn rows(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        let mut lines = lines.into_iter();
        self.row(label, lines.next().unwrap_or_else(|| "none".into()));
        lines.for_each(|line| self.row("", line));
    }

    fn describe_providers(&mut self) {
        let workspace = self.workspace.clone();
        let rules = Rules::load(&workspace.dir, &workspace.env).unwrap_or_else(|error| {
            self.problems
                .push(format!("a rule file is invalid, so no guarded command runs.\n{error}"));
            Rules::builtin()
        });
        let mut outcomes = match workspace.resolve_all(&self.cache) {
            Ok(outcomes) => outcomes,
            // It is among the problems already.
            Err(Refusal::Configuration(_)) => return,
            Err(refusal) => return self.problems.push(format!("{refusal}.")),
        };
        let mut sources = workspace.required();
        sources.extend(workspace.locked().unwrap_or_default());
        if sources.is_empty() {
            self.row("Providers", "none here; run this in a root module to see its own");
        }
        let lost = lost_locks(&workspace, &self.cache);
        remember_locks(&workspace, &self.cache);
        for source in sources {
            let provider = source.clone();
            let missing = match lost.iter().find(|entry| entry.source == source) {
                Some(entry) => Refusal::LockLost { provider, version: entry.version.clone() },
                None => Refusal::NotLocked { provider, flavor: workspace.flavor },
            };
            match outcomes.remove(&source).unwrap_or(Err(missing)) {
                Ok(provider) => self.describe(&provider, &rules),
                Err(refusal @ Refusal::KeepsState { .. }) => {
                    self.heading(HEADING, source.key(workspace.flavor));
                    self.row("Guarded", format!("no: {refusal}"));
                }
                Err(refusal) => {
                    self.heading(HEADING, source.key(workspace.flavor));
                    self.row("Guarded", "no: it cannot be run; see below");
                    self.problems.push(format!("{refusal}."));
                }
            }
        }
    }

    fn describe(&mut self, provider: &Resolved, rules: &Rules) {
        let Resolved { source, version, executable, origin, .. } = provider;
        let name = source.key(self.workspace.flavor);
        self.heading(HEADING, format!("{name} {}", version.as_deref().unwrap_or("(no version)")));
        self.row(
            "Guarded",
            match self.installed.contains(source) {
                true => "always, through `tfbrace install`".to_owned(),
                false => format!("only under `tfbrace run`, until `tfbrace install {name}`"),
            },
        );
        self.row("Binary", executable.display());
        self.row(
            "Chosen by",
            match origin {
                Origin::Locked => "the lock file",
                Origin::Override => "your own `dev_overrides` entry",
                Origin::Binary => "`tfbrace install --binary`",
            },
        );
        match probe::launch(&self.workspace, provider, &self.cache) {
            Ok((protocol, is_contained)) => {
                self.row("Protocol", protocol as u8);
                self.row("Containment", self.containment(provider, is_contained));
            }
            Err(error) => self.problems.push(format!(
                "{name} does not start. Run its binary by hand to see whether it suits this \
                 machine.\n{error:#}"
            )),
        }
        let rules = rules.for_provider(&source.to_string(), version.as_deref());
        let (built_in, own): (Vec<_>, Vec<_>) = rules.iter().partition(|it| it.origin.is_builtin());
        let own = own.iter().map(|rule| format!("{}: {rule} ({})", rule.scope, rule.origin));
        let built_in = (!built_in.is_empty())
            .then(|| format!("{} built in, which `tfbrace rules` lists", built_in.len()));
        self.rows("Rules", own.chain(built_in));
    }

    /// Going without is no problem: a crash is still explained, and the provider restarted.
    fn containment(&self, provider: &Resolved, is_contained: bool) -> String {
        if is_contained {
            return "on".into();
        }
        let reason = match self.workspace.env.is_off("TFBRACE_CONTAIN") {
            true => "TFBRACE_CONTAIN is off".into(),
            false => contain::check(&provider.executable).err().map_or_else(
                || "the system refused it; `TFBRACE_LOG=info` says why".into(),
                |reason| reason.to_string(),
            ),
        };
        format!("off, so a panic restarts the provider: {reason}")
    }

    fn conclude(&mut self) {
        match self.problems.len() {
            0 => self.heading(GOOD, "No problems found"),
            1 => self.heading(BAD, "1 problem"),
            count => self.heading(BAD, format!("{count} problems")),
        }
        for problem in self.problems.clone() {
            for (index, line) in problem.lines().enumerate() {
                let line = line.replace(char::is_control, " ");
                let _ = writeln!(self.report, "  {} {line}", if index == 0 { '-' } else { ' ' });
            }
        }
    }
}
