//! What a CLI's arguments ask for, as far as tfbrace needs to know.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::environment::Environment;
use crate::proxy::Rehearsing;
use crate::proxy::rules::{PlanMismatch, SavedPlan};
use crate::rules::{RuleError, Rules};
use crate::workspace::Workspace;

/// The options of either CLI that take a value, which may be the next word.
const TAKE_A_VALUE: &str = "backup chdir cloud-run config deprecation exclude exclude-file filter \
    generate-config-out invoke json-into junit-xml lock-timeout module out parallelism plan \
    policies replace run-parallelism state state-out target target-file test-directory var var-file";
const ASK_FOR_TEXT: [&str; 6] = ["-h", "-help", "--help", "-v", "-version", "--version"];

/// One start of Terraform or OpenTofu. Its paths are relative to the directory after `-chdir`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub chdir: PathBuf,
    pub need: Need,
    /// Where `plan -out` saves its plan.
    pub plan_out: Option<PathBuf>,
    /// The saved plan of `apply FILE`.
    pub plan_file: Option<PathBuf>,
    pub rehearsing: Rehearsing,
    subcommand: String,
    only_destroys: bool,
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
    /// `args` come after the program's name, and `env` may add to them with `TF_CLI_ARGS`.
    pub fn parse(args: &[OsString], env: &Environment) -> Self {
        let typed = Vec::from_iter(args.iter().map(|arg| arg.to_string_lossy().into_owned()));
        let all = with_added_words(typed, env);
        let words = Words::sort(&all);
        let (subcommand, operand) = (words.operand(0), words.operand(1));
        let need = match (subcommand, operand) {
            _ if all.iter().any(|word| ASK_FOR_TEXT.contains(&word.as_str())) => Need::Nothing,
            ("init", _) | ("providers", "lock" | "mirror") => Need::Installation,
            ("validate" | "show" | "graph", _)
            | ("providers", "schema")
            | ("state", "show" | "identities") => Need::Schemas,
            (
                "plan" | "apply" | "destroy" | "refresh" | "import" | "console" | "test" | "query",
                _,
            ) => Need::Providers,
            _ => Need::Nothing,
        };
        let path_for = |wanted: &str, path: &str| {
            (subcommand == wanted && !path.is_empty()).then(|| PathBuf::from(path))
        };
        let is_true = |value| ["1", "t", "T", "true", "True", "TRUE"].contains(&value);
        let only_destroys = subcommand == "destroy" || is_true(words.option("destroy"));
        // Before it plans to destroy, the CLI plans as usual, for changes that it never makes.
        let plans_changes = need == Need::Providers
            && !only_destroys
            && matches!((subcommand, operand), ("plan", _) | ("apply", ""));
        let (applies, replaces) = (subcommand == "apply", !words.option("replace").is_empty());
        Self {
            rehearsing: match plans_changes && env.asks_to_rehearse() {
                true => Rehearsing::On { applies, replaces },
                false => Rehearsing::Off,
            },
            chdir: words.option("chdir").into(),
            need,
            plan_out: path_for("plan", words.option("out")),
            plan_file: path_for("apply", operand),
            only_destroys,
            subcommand: subcommand.into(),
        }
    }

    /// The CLI holds the lock file to the working directory's constraints only when it plans from
    /// that directory. A saved plan carries its own configuration, which was checked when it was made.
    pub fn checks_constraints(&self) -> bool {
        self.plan_file.is_none()
            && !["validate", "show", "providers", "test"].contains(&self.subcommand.as_str())
    }

    /// It runs no provisioner and saves no state.
    pub fn only_reads(&self) -> bool {
        self.need == Need::Schemas || self.subcommand == "plan"
    }

    /// A destroy refreshes and plans in two phases, and an apply with no saved plan plans first.
    pub fn has_one_phase(&self) -> bool {
        let plans_once = ["plan", "refresh", "import", "console"].contains(&&*self.subcommand);
        self.plan_file.is_some() || plans_once && !self.only_destroys
    }

    /// `is_sealed` says that this process outlives the CLI, and then calls [`SavedPlan::seal`].
    pub fn saved_plan(
        &self,
        workspace: &Workspace,
        is_sealed: bool,
    ) -> Result<SavedPlan, PlanMismatch> {
        match (&self.plan_out, &self.plan_file) {
            (Some(out), _) => Ok(SavedPlan::to_write(&workspace.dir.join(out), is_sealed)),
            (_, Some(file)) => SavedPlan::to_apply(&workspace.dir.join(file)),
            (None, None) => Ok(SavedPlan::default()),
        }
    }

    pub fn rules(&self, workspace: &Workspace) -> Result<Rules, RuleError> {
        let rules = Rules::load(&workspace.dir, &workspace.env)?;
        Ok(match self.subcommand.as_str() {
            "test" => rules.for_test(),
            _ if self.only_destroys => rules.for_destroy(),
            _ => rules,
        })
    }
}

/// The CLIs put the words of `TF_CLI_ARGS` right after the subcommand, and those of
/// `TF_CLI_ARGS_subcommand` before them. So a typed option wins over both.
fn with_added_words(mut words: Vec<String>, env: &Environment) -> Vec<String> {
    let typed = Words::sort(&words);
    let length = if ["providers", "state"].contains(&typed.operand(0)) { 2 } else { 1 };
    let (places, names): (Vec<usize>, Vec<&str>) = typed.operands.into_iter().take(length).unzip();
    let own = format!("TF_CLI_ARGS_{}", names.join("_").replace('-', "_"));
    let place = places.last().map_or(0, |last| last + 1);
    // The CLI refuses to start with a variable that it cannot split.
    let split = |name: &str| shell_words::split(env.text(name)?).ok();
    words.splice(place..place, [&own, "TF_CLI_ARGS"].into_iter().filter_map(split).flatten());
    words
}

/// A command line as Go's `flag` package reads it: one dash or two, and `=` or a space.
#[derive(Default)]
struct Words<'a> {
    options: Vec<(&'a str, &'a str)>,
    /// The other words, each with its place.
    operands: Vec<(usize, &'a str)>,
}

impl<'a> Words<'a> {
    fn sort(all: &'a [String]) -> Self {
        let (mut sorted, mut rest) = (Self::default(), all.iter().map(String::as_str).enumerate());
        while let Some((place, word)) = rest.next() {
            match word.strip_prefix("--").or(word.strip_prefix('-')) {
                _ if word == "--" => sorted.operands.extend(&mut rest),
                None if word.is_empty() => {}
                None | Some("") => sorted.operands.push((place, word)),
                Some(option) => sorted.options.push(option.split_once('=').unwrap_or_else(|| {
                    match TAKE_A_VALUE.split(' ').any(|name| name == option) {
                        true => (option, rest.next().unwrap_or_default().1),
                        false => (option, "true"),
                    }
                })),
            }
        }
        sorted
    }

    /// The last value that was given, or an empty one.
    fn option(&self, name: &str) -> &'a str {
        self.options.iter().rfind(|option| option.0 == name).map_or("", |option| option.1)
    }

    fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).map_or("", |operand| operand.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_in(variables: &[(&str, &str)], line: &str) -> Invocation {
        let args = Vec::from_iter(line.split_whitespace().map(OsString::from));
        Invocation::parse(&args, &variables.iter().copied().collect())
    }

    fn parse(line: &str) -> Invocation {
        parse_in(&[], line)
    }

    #[test]
    fn every_spelling_of_chdir_is_read() {
        for option in ["-chdir=a/b", "--chdir=a/b", "-chdir a/b", "--chdir a/b"] {
            let invocation = parse(&format!("{option} plan"));
            assert_eq!((invocation.chdir, invocation.need), ("a/b".into(), Need::Providers));
        }
    }

    #[test]
    fn subcommands_are_told_apart() {
        for (line, need) in [
            ("apply -auto-approve saved", Need::Providers),
            ("providers schema -json", Need::Schemas),
            ("providers lock", Need::Installation),
            ("init -upgrade", Need::Installation),
            ("-chdir init plan", Need::Providers),
            ("providers", Need::Nothing),
            ("state list", Need::Nothing),
            ("workspace select plan", Need::Nothing),
            ("plan -help", Need::Nothing),
            ("-version", Need::Nothing),
        ] {
            assert_eq!(parse(line).need, need, "{line}");
        }
        assert_eq!(parse_in(&[("TF_CLI_ARGS", "plan")], "").need, Need::Providers);
    }

    #[test]
    fn the_last_destroy_flag_wins() {
        let (general, own) = ("TF_CLI_ARGS", "TF_CLI_ARGS_apply");
        for (variables, line, destroys) in [
            (&[][..], "destroy", true),
            (&[], "apply --destroy=1", true),
            (&[], "apply -destroy -destroy=false", false),
            (&[], "apply -var -destroy", false),
            (&[(own, "-destroy")], "-chdir=apply apply", true),
            (&[(own, "-destroy")], "plan", false),
            (&[(own, "-destroy")], "apply -destroy=false", false),
            (&[(own, "-destroy"), (general, "-destroy=f")], "apply", false),
            (&[(general, "-var 'a=b -destroy'")], "apply", false),
        ] {
            assert_eq!(parse_in(variables, line).only_destroys, destroys, "{variables:?} {line}");
        }
    }

    #[test]
    fn saved_plans_are_found() {
        let added = [("TF_CLI_ARGS_plan", "-out 'my plan'")];
        assert_eq!(parse_in(&added, "plan").plan_out, Some("my plan".into()));
        assert_eq!(parse_in(&added, "plan --out=other").plan_out, Some("other".into()));
        assert_eq!(parse_in(&added, "plan -out=").plan_out, None);
        assert_eq!(parse("apply -var-file a.tfvars").plan_file, None);
        for line in ["apply -parallelism 2 -auto-approve saved", "apply -- saved"] {
            assert_eq!(parse(line).plan_file, Some("saved".into()));
            assert!(!parse(line).checks_constraints());
        }
    }
}
