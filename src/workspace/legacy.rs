//! Terraform 0.13, which prefers the providers that `init` selected to reattached ones.
//!
//! It is given a view of its data folder: links to everything but the list of selections.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::directory::{DATA_DIR_VARIABLE, DEFAULT_DATA_DIR, Workspace};
use super::lock::{Locks, SELECTIONS};
use super::refusal::Refusal;
use super::requirements;
use super::source::Source;
use super::survey::{Origin, Resolved};
use crate::environment::Environment;
use crate::platform;

const PREFIX: &str = "tfbrace-view.";

/// A data folder that lasts for as long as this value lives.
pub struct DataView {
    /// Below the real data folder, spelt as that was.
    path: PathBuf,
    _folder: TempDir,
}

impl DataView {
    /// `None` if the CLI needs none to use the `guarded` providers.
    pub fn new(workspace: &Workspace, guarded: &[Resolved]) -> Result<Option<Self>, Refusal> {
        let Workspace { flavor, dir, .. } = workspace;
        let data_dir = workspace.data_dir();
        if !data_dir.join(SELECTIONS).exists() {
            return Ok(None);
        }
        let refusal = |reason: &str| Refusal::Legacy { reason: reason.into() };
        let locks = Locks::read(dir, &data_dir)?;
        if !locks.is_legacy {
            let is_upgraded = locks.packages.exists();
            return is_upgraded
                .then_some(None)
                .ok_or_else(|| refusal("the lock file is a later version's"));
        }
        let is_guarded = |source: &Source| {
            guarded.iter().any(|it| it.source == *source && it.origin == Origin::Locked)
        };
        if !locks.entries.keys().all(is_guarded) {
            return Err(refusal("one of them is overridden or reattached"));
        }
        // A CLI that inherited the view could take another module's backend or workspace.
        if requirements::mentions(*flavor, dir, &data_dir, "local-exec") {
            return Err(refusal("the configuration uses `local-exec`"));
        }
        let folder = link_all_but_selections(&data_dir).map_err(|error| {
            refusal(&format!("no links can be made in {}: {error}", data_dir.display()))
        })?;
        let name = folder.path().file_name().unwrap_or_default();
        Ok(Some(Self { path: workspace.named_data_dir().join(name), _folder: folder }))
    }

    pub fn enter(&self, env: &mut Environment) {
        env.set(DATA_DIR_VARIABLE, &self.path);
    }

    /// Undoes [`Self::enter`], in the environment of any process.
    pub fn leave(env: &mut Environment) {
        let view = env.get(DATA_DIR_VARIABLE).map(PathBuf::from).filter(|path| is_view(path));
        match view.as_deref().and_then(Path::parent) {
            Some(real) if real == DEFAULT_DATA_DIR => drop(env.remove(DATA_DIR_VARIABLE)),
            Some(real) => env.set(DATA_DIR_VARIABLE, real),
            None => {}
        }
    }
}

fn is_view(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn link_all_but_selections(data_dir: &Path) -> io::Result<TempDir> {
    let view = tempfile::Builder::new().prefix(PREFIX).tempdir_in(data_dir)?;
    let mut level = PathBuf::new();
    for left_out in Path::new(SELECTIONS) {
        fs::create_dir_all(view.path().join(&level))?;
        for entry in fs::read_dir(data_dir.join(&level))? {
            let entry = entry?;
            if entry.file_name() != left_out && !is_view(&entry.path()) {
                platform::link(&entry.path(), &view.path().join(&level).join(entry.file_name()))?;
            }
        }
        level.push(left_out);
    }
    Ok(view)
}
