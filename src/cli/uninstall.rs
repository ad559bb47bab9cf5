//! `tfbrace uninstall`

use std::io::Write;
use std::process::ExitCode;

use crate::cache::Cache;
use crate::install::{Installer, restore_locks};
use crate::workspace::{Flavor, Workspace};

/// Take out what `install` added
///
/// Once the last provider is removed, the CLI configuration is as it was, byte for byte, apart
/// from your own later edits.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfbrace uninstall hashicorp/aws
  tfbrace uninstall --all")]
pub struct Args {
    /// Providers, as they were given to `install`
    #[arg(value_name = "SOURCE", required_unless_present = "all", conflicts_with = "all")]
    sources: Vec<String>,
    /// Remove every provider, from every file that `install` has edited
    #[arg(long)]
    all: bool,
    /// Print what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let workspace = Workspace::current(Some(Flavor::Terraform))?;
    let installer = Installer::open(&workspace.env, &workspace.launch_dir)?;
    let edits = installer.edits_to_uninstall((!args.all).then_some(&args.sources))?;
    if edits.changes.is_empty() {
        anstream::eprintln!("Nothing to remove. `tfbrace doctor` lists what is installed.");
        return Ok(ExitCode::SUCCESS);
    }
    if !args.dry_run {
        // Without the override, the next `init` would select the newest version.
        for entry in restore_locks(&workspace, &Cache::open(&workspace.env)).unwrap_or_default() {
            super::say(entry);
        }
        installer.commit(&edits)?;
    }
    for change in &edits.changes {
        let sources = Vec::from_iter(change.sources.iter().cloned()).join(", ");
        let what = format!("{sources} from {}.", change.path().display());
        match args.dry_run {
            true => drop(writeln!(anstream::stdout(), "Would remove {what}")),
            false => anstream::eprintln!("Removed {what}"),
        }
    }
    Ok(ExitCode::SUCCESS)
}
