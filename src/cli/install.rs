//! `tfbrace install`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use crate::cache::Cache;
use crate::environment::Environment;
use crate::install::{Edits, Installer, remember_locks};
use crate::workspace::{Flavor, Refusal, Source, Workspace};

/// Guard a provider under a plain `terraform` or `tofu`
///
/// Adds a `dev_overrides` entry to your CLI configuration. In each project, tfbrace then runs the
/// version that the project's lock file selects. The CLI warns of the override on every run, and
/// `init` should go through `tfbrace run`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfbrace install hashicorp/aws
  tfbrace install --all --dry-run
  tfbrace install example.com/acme/thing --binary ~/go/bin/terraform-provider-thing")]
pub struct Args {
    /// Providers, as `source` names them in `required_providers`
    #[arg(value_name = "SOURCE", required_unless_present = "all", conflicts_with = "all")]
    sources: Vec<String>,
    /// Guard every provider of the current directory
    #[arg(long)]
    all: bool,
    /// Run this executable, whatever a lock file says
    #[arg(long, value_name = "PATH", conflicts_with = "all", value_hint = clap::ValueHint::FilePath)]
    binary: Option<PathBuf>,
    /// Edit the configuration of this CLI only [default: each that is in use]
    #[arg(long, value_enum)]
    cli: Option<Cli>,
    /// Print what would be added, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Cli {
    Terraform,
    #[value(alias = "opentofu")]
    Tofu,
}

impl From<Cli> for Flavor {
    fn from(cli: Cli) -> Self {
        match cli {
            Cli::Terraform => Self::Terraform,
            Cli::Tofu => Self::OpenTofu,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(
        args.binary.is_none() || args.sources.len() == 1,
        "`--binary` is for one provider. Run `tfbrace install` once for each"
    );
    let workspace = Workspace::current(args.cli.map(Into::into))?;
    let flavors = args.cli.map_or_else(|| workspace.flavors_in_use(), |cli| vec![cli.into()]);
    let sources = if args.all { providers_here(&workspace)? } else { args.sources };
    let sources = without_state_store(&workspace, sources, args.all)?;
    let binary = args.binary.map(std::path::absolute).transpose().context("`--binary` is empty")?;

    let installer = Installer::open(&workspace.env, &workspace.launch_dir)?;
    let tfbrace = lasting_path(&workspace.env)?;
    let edits = installer.edits_to_install(&sources, &flavors, &tfbrace, binary.as_deref())?;
    if args.dry_run {
        return Ok(preview(&edits));
    }
    installer.commit(&edits)?;
    let terraform = Workspace { flavor: Flavor::Terraform, ..workspace.clone() };
    remember_locks(&terraform, &Cache::open(&workspace.env));

    for change in &edits.changes {
        let verb = if change.is_needed() { "Now guarding" } else { "Already guarding" };
        let sources = Vec::from_iter(change.sources.iter().cloned()).join(", ");
        anstream::eprintln!("{verb} {sources} through {}.", change.path().display());
    }
    edits.notes.iter().for_each(|note| anstream::eprintln!("{note}"));
    anstream::eprintln!(
        "The CLI will warn of development overrides on each run.\n\
         Run `init` as `tfbrace run -- {} init`: some CLIs skip an overridden provider.\n\
         Check with `tfbrace doctor`, and undo with `tfbrace uninstall`.",
        workspace.flavor.command()
    );
    Ok(ExitCode::SUCCESS)
}

fn providers_here(workspace: &Workspace) -> anyhow::Result<Vec<String>> {
    let mut sources = workspace.required();
    sources.extend(workspace.locked()?);
    ensure!(
        !sources.is_empty(),
        "{} uses no provider. Run this in a root module, or name the providers",
        workspace.dir.display()
    );
    Ok(sources.iter().map(|source| source.key(workspace.flavor)).collect())
}

/// An override for the provider that keeps the state would stop every command here.
fn without_state_store(
    workspace: &Workspace,
    mut sources: Vec<String>,
    may_skip: bool,
) -> anyhow::Result<Vec<String>> {
    let Some(store) = workspace.state_store().filter(|store| !store.was_overridden) else {
        return Ok(sources);
    };
    let count = sources.len();
    sources.retain(|it| Source::parse(it, workspace.flavor).ok().as_ref() != Some(&store.provider));
    if sources.len() < count {
        let reason = Refusal::KeepsState { provider: store.provider };
        ensure!(may_skip && !sources.is_empty(), "{reason}. Name other providers");
        super::say(format_args!("one provider is left out: {reason}"));
    }
    Ok(sources)
}

/// A package manager's link on `PATH` outlasts the versioned folder that it leads to.
fn lasting_path(env: &Environment) -> anyhow::Result<PathBuf> {
    let own = std::env::current_exe().context("cannot find tfbrace's own executable")?;
    let real = |path: &Path| path.canonicalize().ok();
    let on_path = which::which_in("tfbrace", env.get("PATH"), ".").ok();
    Ok(on_path.filter(|link| link.is_absolute() && real(link) == real(&own)).unwrap_or(own))
}

fn preview(edits: &Edits) -> ExitCode {
    for change in &edits.changes {
        let _ = writeln!(anstream::stdout(), "# {}\n{}", change.path().display(), change.block);
    }
    edits.notes.iter().for_each(|note| anstream::eprintln!("{note}"));
    anstream::eprintln!("Nothing was changed. Leave out `--dry-run` to add this.");
    ExitCode::SUCCESS
}
