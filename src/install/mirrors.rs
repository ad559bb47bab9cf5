//! The folders that the CLI searches for providers when its configuration names none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::store::{self, Store};
use crate::environment::Environment;
use crate::platform;
use crate::workspace::own_override::UNLINKED_MIRROR_END;
use crate::workspace::{Flavor, Source, Version, Workspace, has_module, package};

const IN_PROJECT: &str = "terraform.d/plugins";

/// Starts the name of a mirror that serves commands with `-chdir`.
const LAUNCH_PREFIX: &str = "launch-";

pub struct Mirror {
    /// What the configuration calls it: a link in the store, where there can be one.
    pub path: PathBuf,
    pub target: PathBuf,
    /// The providers that it is searched for, if not all.
    pub include: Vec<String>,
}

impl Mirror {
    /// A mirror that does not exist fails `init`, but a link that leads nowhere is just empty.
    pub fn create(&self) -> io::Result<()> {
        match platform::CAN_LINK_FOLDERS {
            true => platform::link_folder(&self.target, &self.path),
            false => fs::create_dir_all(&self.target),
        }
    }
}

/// Each implied mirror of either CLI, in the CLIs' order. `dir` is the current directory.
pub fn implied(env: &Environment, dir: &Path, store: &Store) -> Vec<Mirror> {
    if !platform::CAN_LINK_FOLDERS {
        return without_links(env, store);
    }
    let mirror =
        |name: String, target| Mirror { path: store.mirror(&name), target, include: vec![] };
    let own_directory = platform::OWN_DIRECTORY.map(Path::new);
    let project = own_directory.map(|dir| mirror("project".into(), dir.join(IN_PROJECT)));
    let others = shared(env).into_iter().map(|folder| mirror(name_for(&folder), folder));
    project.into_iter().chain(for_chdir(dir, store)).chain(others).collect()
}

/// Each folder is named itself, and only for the providers that it has, so that deleting it fails
/// no other's `init`. An empty folder in the store comes first, to mark the list as tfbrace's.
fn without_links(env: &Environment, store: &Store) -> Vec<Mirror> {
    let empty = store.mirror("none");
    let in_use = shared(env).into_iter().filter_map(|target| {
        let sources = BTreeSet::from_iter(providers_in(&target));
        let include = Vec::from_iter(sources.iter().map(Source::to_string));
        let mut path = target.clone();
        path.as_mut_os_string().push(UNLINKED_MIRROR_END);
        (!include.is_empty()).then_some(Mirror { path, target, include })
    });
    let marker = Mirror { path: empty.clone(), target: empty, include: vec![] };
    [marker].into_iter().chain(in_use).collect()
}

/// The CLI searches the `terraform.d/plugins` of the directory in which it was started. After
/// `-chdir` no fixed path leads there, so each such directory in which `install` ran is listed by
/// name. Every project sees it, so it serves only the private providers that it has.
fn for_chdir(dir: &Path, store: &Store) -> impl Iterator<Item = Mirror> {
    let here = (!has_module(dir)).then(|| dir.join(IN_PROJECT));
    let targets = BTreeSet::from_iter(store.mirror_targets(LAUNCH_PREFIX).into_iter().chain(here));
    targets.into_iter().filter_map(|target| {
        let private = BTreeSet::from_iter(providers_in(&target).filter(|it| !it.is_public()));
        let include = Vec::from_iter(private.iter().map(Source::to_string));
        let name = format!("{LAUNCH_PREFIX}{}", store::short_hash(&target));
        (!include.is_empty()).then(|| Mirror { path: store.mirror(&name), target, include })
    })
}

fn name_for(folder: &Path) -> String {
    let parts = folder.iter().map(|part| part.to_string_lossy());
    let words = parts.map(|part| part.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
}

fn shared(env: &Environment) -> Vec<PathBuf> {
    let Some(home) = platform::cli_home(env) else { return vec![] };
    let mut folders = vec![home.join(platform::CONFIG_FOLDER)];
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

/// The providers that have a package in the mirror, unpacked or zipped, for any platform.
fn providers_in(mirror: &Path) -> impl Iterator<Item = Source> + use<> {
    let entries = walkdir::WalkDir::new(mirror).min_depth(4).max_depth(5).into_iter().flatten();
    entries.filter_map(|entry| {
        let parts = Vec::from_iter(entry.path().iter().map(|part| part.to_string_lossy()));
        let [host, namespace, type_name, rest @ ..] = &parts[parts.len() - entry.depth()..] else {
            return None;
        };
        let source = Source::parse(&format!("{host}/{namespace}/{type_name}"), Flavor::Terraform);
        let source = source.ok()?;
        let release = match rest {
            [version, platform] if entry.path().is_dir() => format!("{version}_{platform}"),
            [file] if entry.path().is_file() => {
                let prefix = format!("{}{}_", package::PREFIX, source.type_name);
                file.to_lowercase().strip_prefix(&prefix)?.strip_suffix(".zip")?.to_owned()
            }
            _ => return None,
        };
        let (version, platform) = release.split_once('_')?;
        (Version::parse(version).is_some() && platform.contains('_')).then_some(source)
    })
}

/// The providers for which a plain `init` here searches other places than it would without the
/// block that `install` wrote, and whether running `install` again would mend that.
pub fn outdated(workspace: &Workspace) -> Vec<(Source, bool)> {
    let Some(written) = workspace.config().own_exclusions() else { return vec![] };
    let written = written.iter().filter_map(|it| Source::parse(it, workspace.flavor).ok());
    let written = BTreeSet::from_iter(written);
    let possible = exclusions(&workspace.env, &workspace.launch_dir);
    let mut wanted = possible.clone();
    wanted.extend(providers_in(&workspace.launch_dir.join(IN_PROJECT)));
    let required = workspace.required();
    let changed = written.symmetric_difference(&wanted).filter(|it| required.contains(it));
    let is_mendable =
        |it: &Source| if written.contains(it) { it.is_public() } else { possible.contains(it) };
    changed.map(|it| (it.clone(), is_mendable(it))).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::super::edit::{self, Entries, Methods, MirrorMethod};
    use super::*;
    use crate::workspace::config::document::Document;

    #[test]
    fn without_links_a_mirror_serves_only_what_it_has_and_is_taken_out_again() {
        let home = tempfile::tempdir().unwrap();
        let package = ".terraform.d/plugins/example.com/a/b/1.0.0/windows_amd64";
        fs::create_dir_all(home.path().join(package)).unwrap();
        let env = Environment::from_iter([("HOME", home.path()), ("XDG_DATA_DIRS", home.path())]);
        let mirrors = without_links(&env, &Store::locate(&env).unwrap());
        let includes = Vec::from_iter(mirrors.iter().map(|it| it.include.join(" ")));
        assert_eq!(includes, ["", "example.com/a/b"]);

        let method = |Mirror { path, include, .. }| MirrorMethod {
            path: path.display().to_string(),
            target: String::new(),
            include,
        };
        let methods =
            Methods { mirrors: mirrors.into_iter().map(method).collect(), exclude: vec![] };
        let entries = Entries::from([("a/b".into(), "/tfbrace/guarded/a+b".into())]);
        let (edited, _) =
            edit::add(&Document::parse(String::new()).unwrap(), &entries, &methods).unwrap();
        assert_eq!(edit::remove(&edited).unwrap().text, "");
    }
}
