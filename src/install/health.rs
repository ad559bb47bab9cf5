//! What is wrong with the CLI's files here, apart from providers that cannot be resolved.

use super::without_overrides::disturbs_state_store;
use super::{mirrors, store};
use crate::workspace::config::FileError;
use crate::workspace::own_override::{self, Record};
use crate::workspace::{Flavor, Refusal, Source, Workspace, package};

/// Each text names the cure.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    File(FileError),
    #[error(transparent)]
    Refusal(Refusal),
    #[error("the folder of the override for {0} is gone or damaged. Run `tfbrace install {0}`")]
    Gone(String),
    #[error(
        "a later `dev_overrides` entry for {0} hides tfbrace's. Run `tfbrace install {0}` to wrap it"
    )]
    Hidden(String),
    #[error(
        "terragrunt's provider cache generates a CLI configuration without tfbrace's overrides. Run `tfbrace run -- terragrunt ...`, which guards it all the same"
    )]
    TerragruntCache,
    #[error(
        "Terraform 0.13 knows no `dev_overrides`. Run `tfbrace uninstall --all`, and use `tfbrace run`"
    )]
    Legacy,
    #[error(
        "{0} keeps the state here, and its override makes a plain `terraform` ask to migrate the state. Run `tfbrace uninstall {0}`"
    )]
    StateStore(String),
    #[error(
        "{provider} has entered or left an implied mirror since `install`, so a plain `init` looks for it in the wrong places. Run `tfbrace install {installed}` again"
    )]
    StaleMirror { provider: String, installed: String },
    #[error("since `install`, a plain `init` here looks for {provider} in other places than the implied mirrors call for. Run `tfbrace run -- {} init`", flavor.command())]
    ProjectMirror { provider: String, flavor: Flavor },
}

pub fn problems(workspace: &Workspace) -> Vec<Problem> {
    let (config, installed) = (workspace.config(), workspace.installed());
    let key = |source: &Source| source.key(workspace.flavor);
    let mut problems = Vec::from_iter(config.errors().map(Problem::File));
    let overrides = config.overrides(&workspace.env);
    for entry in overrides.iter().filter(|entry| own_override::is_override(&entry.folder)) {
        let executable = package::executable(&entry.folder, &entry.source.type_name);
        problems.extend(match executable.and(Record::read(&entry.folder)) {
            _ if !installed.contains(&entry.source) => Some(Problem::Hidden(key(&entry.source))),
            None => Some(Problem::Gone(key(&entry.source))),
            Some(record) => {
                store::find_tfbrace(&record, &workspace.env).err().map(Problem::Refusal)
            }
        });
    }
    let Some(any) = installed.first() else { return problems };
    problems.extend(uses_terragrunt_provider_cache(workspace).then_some(Problem::TerragruntCache));
    problems.extend(disturbs_state_store(workspace).map(|it| Problem::StateStore(key(&it))));
    problems.extend(workspace.is_legacy().then_some(Problem::Legacy));
    problems.extend(mirrors::outdated(workspace).iter().map(|(source, is_mendable)| {
        match is_mendable {
            true => Problem::StaleMirror { provider: key(source), installed: key(any) },
            false => Problem::ProjectMirror { provider: key(source), flavor: workspace.flavor },
        }
    }));
    problems
}

/// With its provider cache, terragrunt gives the CLI a generated configuration.
fn uses_terragrunt_provider_cache(workspace: &Workspace) -> bool {
    let is_on = |name| workspace.env.get(name).is_some() && !workspace.env.is_off(name);
    let is_unit = workspace.dir.join("terragrunt.hcl").exists();
    ["TG_PROVIDER_CACHE", "TERRAGRUNT_PROVIDER_CACHE"].into_iter().any(is_on)
        || is_unit && workspace.dir.join(".terraformrc").exists()
}
