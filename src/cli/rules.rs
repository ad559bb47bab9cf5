//! `tfbrace rules`: the rules of each provider here, checked against its schemas.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use super::fix::say;
use crate::cache::Cache;
use crate::rules::{Action, Rule, Rules, Scope, home};
use crate::workspace::{Resolved, Source, Workspace};

/// List the rules in force, and check them against the providers' schemas
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if one of your rules does not fit, or could not be checked.

Examples:
  tfbrace rules
  tfbrace rules --chdir envs/staging")]
pub struct Args {
    /// The root module
    #[arg(long, value_name = "DIR", default_value = ".")]
    chdir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let workspace = Workspace::at(&args.chdir, None)?;
    let rules = Rules::load(&workspace.dir, &workspace.env)?;
    let cache = Cache::open(&workspace.env);
    let providers = workspace.resolve_all(&cache)?;
    let mut listing = Listing { workspace: &workspace, is_empty: true, problems: BTreeSet::new() };

    for (source, resolved) in &providers {
        match resolved {
            Ok(provider) => listing.provider(provider, &rules, &cache),
            Err(refusal) => {
                let own = rules.written().iter().filter(|rule| rule.is_for(&source.to_string()));
                if listing.section(&source.short(), own) {
                    listing.problems.insert(format!("Not checked: {refusal}"));
                }
            }
        }
    }
    let is_unused = |rule: &&Arc<Rule>| !providers.keys().any(|s| rule.is_for(&s.to_string()));
    let unused: Vec<_> = rules.written().iter().filter(is_unused).collect();
    for name in unused.iter().map(|rule| &rule.provider).collect::<BTreeSet<_>>() {
        let is_meant = |source: &&Source| {
            rules.near_misses(&source.to_string()).iter().any(|rule| rule.provider == *name)
        };
        let heading = match providers.keys().find(is_meant) {
            Some(meant) => format!("{name} is not used here. Did you mean {}?", meant.short()),
            None if providers.is_empty() => name.clone(),
            None => format!("{name} is not used here"),
        };
        listing.section(&heading, unused.iter().copied().filter(|rule| rule.provider == *name));
    }
    if providers.is_empty() && !listing.is_empty {
        let init = format!("{} init", workspace.flavor.command());
        listing
            .problems
            .insert(format!("Not checked: no provider is installed here. Run `{init}`."));
    }

    if listing.is_empty {
        say("No rules are in force here. `tfbrace fix` writes them from recorded crashes.");
    }
    listing.problems.iter().for_each(|problem| anstream::eprintln!("\n{problem}"));
    Ok(ExitCode::from(u8::from(!listing.problems.is_empty())))
}

struct Listing<'a> {
    workspace: &'a Workspace,
    is_empty: bool,
    problems: BTreeSet<String>,
}

impl Listing<'_> {
    fn provider(&mut self, provider: &Resolved, rules: &Rules, cache: &Cache) {
        let (source, version) = (provider.source.to_string(), provider.version.as_deref());
        let name = format!("{} {}", provider.source.short(), version.unwrap_or("(a local build)"));
        let in_force = rules.for_provider(&source, version);
        self.section(&name, in_force.iter());

        let lapsed =
            format!("Turned off for {name} by `versions`, though they may still be needed");
        self.section(&lapsed, in_force.lapsed().iter());
        let is_fixed =
            |rule: &&Arc<Rule>| rule.is_for(&source) && rule.is_fixed_in(in_force.version());
        let fixed = format!("Not needed by {name}, according to `fixed_in`");
        self.section(&fixed, rules.written().iter().filter(is_fixed));

        // A built-in rule may name a type that this version does not have yet.
        let mut own = in_force.iter().filter(|rule| !rule.origin.is_builtin()).peekable();
        if own.peek().is_some() {
            match super::probe::schemas(self.workspace, provider, cache) {
                Ok(schemas) => {
                    let mistakes = own.filter_map(|rule| rule.check(&schemas).err());
                    self.problems.extend(mistakes.map(|mistake| mistake.to_string()));
                }
                Err(error) => _ = self.problems.insert(format!("Not checked: {name}: {error:#}")),
            }
        }
    }

    /// Prints nothing, and returns false, if there are no rules.
    fn section<'r>(&mut self, heading: &str, rules: impl Iterator<Item = &'r Arc<Rule>>) -> bool {
        let mut seen = HashSet::new();
        let lines =
            Vec::from_iter(rules.map(|rule| self.line(rule)).filter(|it| seen.insert(it.clone())));
        if !lines.is_empty() {
            let gap = if std::mem::take(&mut self.is_empty) { "" } else { "\n" };
            say(&format!("{gap}{heading}\n{}", lines.join("\n")));
        }
        !lines.is_empty()
    }

    fn line(&self, rule: &Rule) -> String {
        let file = Path::new(rule.origin.file());
        let file = file.strip_prefix(home(&self.workspace.dir)).unwrap_or(file).display();
        let origin = match rule.origin.is_builtin() {
            true => "built in".to_owned(),
            false => format!("{file}:{}", rule.origin.line()),
        };
        let scope = if rule.scope == Scope::Provider {
            "every type".into()
        } else {
            rule.scope.to_string()
        };
        let fix = rule.notes.fixed_in.as_ref().map(|version| format!(", fixed in {version}"));
        let topic = match &*rule.action {
            Action::Advice(advice) => format!(" on {}", advice.topic()),
            Action::KeepState(keep) => format!(" on crash {}", keep.crash),
            _ => String::new(),
        };
        format!("  {scope}: {rule}{topic} ({origin}{})", fix.unwrap_or_default())
    }
}
