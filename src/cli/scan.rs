//! `tfbrace scan`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep, sleep_until};

use super::triage::{conclude, known_crashes, say};
use crate::cache::Cache;
use crate::crash::{Folder, Program};
use crate::host::block_on;
use crate::platform::{Signal, Signals};
use crate::scan::{Options, Progress, Scanner, Setting};
use crate::triage::{Format, Group, Input, Triage};
use crate::workspace::{Resolved, Source, Survey, Workspace};

const EXAMPLES: &str = "\
Exit codes:
  0  no crashes, or only known ones
  1  a new crash
  2  misuse, or the scan failed or was interrupted

Examples:
  tfbrace scan hashicorp/consul --set address=127.0.0.1:1
  tfbrace scan example/mine --binary ./terraform-provider-mine --resource 'mine_cluster*'";

const REDRAW: Duration = Duration::from_millis(200);

/// Search a provider for crashes, with no credentials and no network
///
/// Builds configurations from the provider's schema, and tries them in a copy of the provider that
/// is sealed off from the world. Each crash is saved as a report, beside a small module with which
/// the stock CLI crashes too. It needs Linux.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as `source` names it in `required_providers`
    #[arg(value_name = "SOURCE")]
    source: String,

    /// A setting of the provider block; `a.b` is `b` in the block `a`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<String>,

    /// Scan only the resource types and data sources whose names match
    #[arg(long = "resource", value_name = "GLOB")]
    types: Vec<String>,

    /// Scan this executable [default: the one that the lock file selects]
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath)]
    binary: Option<PathBuf>,

    /// Stop after this long, such as 90s or 1h30m; a bare number is seconds
    #[arg(long, value_name = "TIME", default_value = "9m", value_parser = duration)]
    time_limit: Duration,

    /// Decides the order of the tries
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    seed: u64,

    /// How many provider processes work at once [default: one for each core]
    #[arg(long, short, value_name = "NUMBER")]
    jobs: Option<NonZeroUsize>,

    /// How to print the crashes
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,

    /// The list of known crashes [default: the nearest .tfbrace-known-crashes]
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,

    /// List each type that did not reach its apply or read, with the provider's error
    #[arg(long, short)]
    verbose: bool,
}

enum End {
    Complete,
    TimeLimit,
    Interrupted,
    Failed(anyhow::Error),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let deadline = Instant::now() + args.time_limit.min(Duration::from_secs(365 * 86_400));
    let workspace = Workspace::current(None)?;
    let here = &workspace.launch_dir;
    let (_, known) = known_crashes(args.known.as_deref(), here, false)?;
    let settings = args.settings.iter().map(|it| Setting::parse(it)).collect::<Result<_, _>>()?;
    let provider = provider(&workspace, &args)?;
    let name = Program { name: provider.source.to_string(), version: provider.version.clone() };
    let folder = Folder::locate(&workspace.env, here);
    let workers =
        args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let (types, seed, env) = (args.types, args.seed, workspace.env.clone());
    let options = Options { provider, settings, types, seed, workers, folder: folder.clone(), env };

    let (end, progress, (saved, coverage)) = block_on(async {
        let mut signals = Signals::catch(&[Signal::Interrupt, Signal::Terminate])?;
        let scanner = tokio::select! {
            biased;
            _ = signals.next() => anyhow::bail!("interrupted before the scan began"),
            () = sleep_until(deadline) => anyhow::bail!("the time limit came before the scan began. Raise --time-limit"),
            scanner = Scanner::start(options) => scanner.with_context(|| format!("{name} cannot be scanned"))?,
        };
        if let Some(why) = scanner.configure_failure() {
            say(&format!("tfbrace: {name} cannot be configured while it reaches nothing: {why}"));
            say(
                "Only validation and the provider block are scanned. If a setting spares it that, give it with --set.",
            );
        }
        let end = tokio::select! {
            biased;
            _ = signals.next() => End::Interrupted,
            () = sleep_until(deadline) => End::TimeLimit,
            outcome = scanner.run() => outcome.map_or_else(End::Failed, |()| End::Complete),
            never = show_progress(&scanner) => never,
        };
        Ok((end, scanner.progress(), scanner.finish().await))
    })??;

    let done = format!("{}% of the scan", 100 * progress.rounds_done / progress.rounds.max(1));
    match &end {
        End::Complete => {}
        End::TimeLimit => {
            say(&format!("The time limit came after {done}. A higher --time-limit may find more."))
        }
        End::Interrupted => say(&format!("Interrupted after {done}.")),
        End::Failed(error) => say(&format!("tfbrace: stopped after {done}: {error:#}")),
    }
    coverage.lines(args.verbose).iter().for_each(|line| say(line));
    let files =
        Vec::from_iter(saved.iter().map(|file| file.strip_prefix(here).unwrap_or(file).to_owned()));
    let mut triage = Triage::of(&Input::list(&files), &known, false, &|_| ());
    let is_whole = matches!(end, End::Complete | End::TimeLimit);
    let code = conclude(&mut triage, args.format, here, is_whole)?;
    if let Some(Group { fingerprint, .. }) = triage.new_groups().next().or(triage.groups.first()) {
        let module = folder.path().join(fingerprint).join("main.tf");
        let module = module.strip_prefix(here).unwrap_or(&module).display();
        say(&format!("Each finding has a module that crashes the stock CLI, such as {module}."));
        say(&format!(
            "hint: `tfbrace triage --bug-report {fingerprint}` writes a bug report, and \
             `tfbrace triage --accept {fingerprint} --reason TEXT` lets it pass"
        ));
    }
    Ok(code)
}

fn provider(workspace: &Workspace, args: &Args) -> anyhow::Result<Resolved> {
    let (source, cache) =
        (Source::parse(&args.source, workspace.flavor)?, Cache::open(&workspace.env));
    let survey = Survey::of(workspace)?;
    let Some(binary) = &args.binary else {
        return survey.resolve(&source, false, &cache).map_err(|refusal| {
            anyhow::anyhow!(
                "{refusal}\nTo scan an executable that no lock file selects, give it with --binary."
            )
        });
    };
    ensure!(
        binary.is_file(),
        "{} is not a file. Give --binary the provider's executable",
        binary.display()
    );
    Ok(survey.binary(&source, &std::path::absolute(binary)?, &cache)?)
}

/// The bar goes when this is dropped.
async fn show_progress(scanner: &Scanner) -> End {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {elapsed}, {msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    loop {
        sleep(REDRAW).await;
        let Progress { rounds_done, rounds, findings } = scanner.progress();
        bar.set_length(rounds as u64);
        bar.set_position(rounds_done as u64);
        bar.set_message(format!("{findings} found"));
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit =
        if text.ends_with(|c: char| c.is_ascii_digit()) { &format!("{text}s") } else { text };
    let span =
        with_unit.parse::<jiff::SignedDuration>().ok().filter(jiff::SignedDuration::is_positive);
    span.map(|span| span.unsigned_abs()).ok_or("write a time such as 90s, 10m or 1h30m")
}
