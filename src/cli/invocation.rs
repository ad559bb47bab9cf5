//! What a CLI's arguments ask for, as far as tfbrace needs to know.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::rules::{RuleError, Rules};
use crate::workspace::Workspace;

#[derive(Debug, PartialEq, Eq)]
pub struct Invocation {
    pub chdir: PathBuf,
    pub need: Need,
    pub only_destroys: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// It installs or locks providers, which it skips if they are reattached or overridden.
    Installation,
    /// It starts providers, but configures none.
    Schemas,
    Providers,
}

impl Invocation {
    pub fn parse(args: &[OsString]) -> Self {
        let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
        let options = words.iter().take_while(|word| word.starts_with('-'));
        let chdir = options.filter_map(|option| option.strip_prefix("-chdir=")).last();
        let asks_about = ["-h", "-help", "--help", "-v", "-version", "--version"];
        let mut subcommand = words.iter().filter(|word| !word.starts_with('-')).map(|word| &**word);
        let only_destroys = subcommand.clone().next() == Some("destroy")
            || words
                .iter()
                .any(|word| ["-destroy", "--destroy", "-destroy=true"].contains(&&**word));
        let need =
            match (subcommand.next().unwrap_or_default(), subcommand.next().unwrap_or_default()) {
                _ if words.iter().any(|word| asks_about.contains(&&**word)) => Need::Nothing,
                ("init", _) | ("providers", "lock" | "mirror") => Need::Installation,
                ("validate" | "show" | "graph", _)
                | ("providers", "schema")
                | ("state", "show" | "identities") => Need::Schemas,
                (
                    "plan" | "apply" | "destroy" | "refresh" | "import" | "console" | "test"
                    | "query",
                    _,
                ) => Need::Providers,
                _ => Need::Nothing,
            };
        Self { chdir: chdir.unwrap_or_default().into(), need, only_destroys }
    }

    pub fn rules(&self, workspace: &Workspace) -> Result<Rules, RuleError> {
        let rules = Rules::load(&workspace.dir, &workspace.env)?;
        Ok(if self.only_destroys { rules.for_destroy() } else { rules })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_an_option_before_the_subcommand_changes_directory() {
        assert_eq!(
            parse("-chdir=a/b plan -chdir=c"),
            Invocation { chdir: "a/b".into(), need: Need::Providers, only_destroys: false }
        );
    }

    #[test]
    fn subcommands_are_told_apart() {
        for (line, need) in [
            ("apply -auto-approve saved", Need::Providers),
            ("providers schema -json", Need::Schemas),
            ("providers lock", Need::Installation),
            ("init -upgrade", Need::Installation),
            ("providers", Need::Nothing),
            ("state list", Need::Nothing),
            ("workspace select plan", Need::Nothing),
            ("plan -help", Need::Nothing),
            ("-version", Need::Nothing),
        ] {
            assert_eq!(parse(line).need, need, "{line}");
        }
    }
}
