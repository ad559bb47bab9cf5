//! The folders that the CLI searches for providers when its configuration names none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::platform;
use crate::workspace::{Flavor, Source, Workspace};

const IN_PROJECT: &str = "terraform.d/plugins";

/// Each implied mirror of either CLI, in the CLIs' order, with a name for it.
pub fn implied(env: &Environment) -> Vec<(String, PathBuf)> {
    let own_directory = platform::OWN_DIRECTORY.map(Path::new);
    let project = own_directory.map(|dir| ("project".into(), dir.join(IN_PROJECT)));
    let others = shared(env).into_iter().map(|folder| {
        let parts = folder.iter().map(|part| part.to_string_lossy());
        let words = parts.map(|part| part.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
        (Vec::from_iter(words.filter(|word| !word.is_empty())).join("-"), folder)
    });
    project.into_iter().chain(others).collect()
}

fn shared(env: &Environment) -> Vec<PathBuf> {
    let Some(home) = platform::home(env) else { return vec![] };
    let mut folders = vec![home.join(platform::CONFIG_FOLDER)];
    folders.extend(env.get("XDG_DATA_HOME").map(|data| Path::new(data).join("opentofu")));
    folders.extend(platform::cli_data_folders(env, &home));
    let mut seen = BTreeSet::new();
    folders.retain(|folder| seen.insert(folder.clone()));
    folders.into_iter().map(|folder| folder.join("plugins")).collect()
}

/// The CLI does not ask a registry for a provider that an implied mirror has. A project's own
/// copy of a public provider is left out: it must not keep other projects from the registry.
pub fn exclusions(env: &Environment, dir: &Path) -> BTreeSet<Source> {
    let in_project = providers_in(&dir.join(IN_PROJECT)).filter(|source| !source.is_public());
    let in_project = in_project.filter(|_| platform::OWN_DIRECTORY.is_some());
    shared(env).iter().flat_map(|folder| providers_in(folder)).chain(in_project).collect()
}

fn providers_in(mirror: &Path) -> impl Iterator<Item = Source> + use<> {
    let packages = walkdir::WalkDir::new(mirror).min_depth(4).max_depth(4).into_iter().flatten();
    packages.filter_map(|package| {
        let mut parts = package.path().iter().rev().skip(1).map(|part| part.to_string_lossy());
        let (type_name, namespace, host) = (parts.next()?, parts.next()?, parts.next()?);
        Source::parse(&format!("{host}/{namespace}/{type_name}"), Flavor::Terraform).ok()
    })
}

/// The providers for which a plain `init` here searches other places than it would without the
/// block that `install` wrote, and whether running `install` again would mend that.
pub fn drift(workspace: &Workspace) -> Vec<(Source, bool)> {
    let Some(written) = workspace.config().own_exclusions() else { return vec![] };
    let written = written.iter().filter_map(|it| Source::parse(it, workspace.flavor).ok());
    let written = BTreeSet::from_iter(written);
    let possible = exclusions(&workspace.env, &workspace.dir);
    let mut wanted = possible.clone();
    wanted.extend(providers_in(&workspace.dir.join(IN_PROJECT)));
    let required = workspace.required();
    let drifted = written.symmetric_difference(&wanted).filter(|it| required.contains(it));
    let is_mendable =
        |it: &Source| if written.contains(it) { it.is_public() } else { possible.contains(it) };
    drifted.map(|it| (it.clone(), is_mendable(it))).collect()
}
