//! The files that `install` keeps for itself.
//!
//! Each override points at a folder that holds tfbrace under the provider's name, and a [`Record`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::platform;
use crate::workspace::config::Original;
use crate::workspace::own_override::{MIRRORS, OVERRIDES, RECORD, ROOT, Record, is_same_build};
use crate::workspace::{Refusal, package};

const EDITED_FILES: &str = "edited-files.json";
const LAUNCHER: &str = "launcher";
const FORMAT_VERSION: u32 = 1;

pub struct Store {
    pub root: PathBuf,
}

/// The configuration files that mention the store, and what `uninstall` cannot tell from their text.
#[derive(Default, Serialize, Deserialize)]
pub struct EditedFiles {
    format_version: u32,
    pub files: BTreeMap<PathBuf, Original>,
}

impl Store {
    pub fn locate(env: &Environment) -> Option<Self> {
        Some(Self { root: std::path::absolute(platform::data_home(env)?.join(ROOT)).ok()? })
    }

    /// Two configuration files may guard one provider with different binaries.
    pub fn folder(&self, record: &Record) -> PathBuf {
        let mut name = record.source.replace(['/', ':'], "+");
        if let Some(binary) = &record.binary {
            name += &format!("+{}", short_hash(binary));
        }
        self.root.join(OVERRIDES).join(name)
    }

    pub fn mirror(&self, name: &str) -> PathBuf {
        self.root.join(MIRRORS).join(name)
    }

    /// Where the mirrors whose names start so lead.
    pub fn mirror_targets(&self, prefix: &str) -> Vec<PathBuf> {
        let links = fs::read_dir(self.root.join(MIRRORS)).into_iter().flatten().flatten();
        let links = links.filter(|link| link.file_name().to_string_lossy().starts_with(prefix));
        links.filter_map(|link| fs::read_link(link.path()).ok()).collect()
    }

    pub fn create_override(&self, record: &Record) -> io::Result<()> {
        let folder = self.folder(record);
        fs::create_dir_all(&folder)?;
        // On another file system than tfbrace, all overrides share this one copy.
        let launcher = self.root.join(LAUNCHER);
        link_or_copy(&platform::follow_links(&record.tfbrace), &launcher)?;
        platform::replace_file(&folder.join(RECORD), &serde_json::to_vec_pretty(record)?)?;
        let type_name = record.source.rsplit('/').next().unwrap_or_default();
        let name = format!("{}{type_name}{}", package::PREFIX, std::env::consts::EXE_SUFFIX);
        link_or_copy(&launcher, &folder.join(name))
    }

    pub fn edited_files(&self) -> EditedFiles {
        let bytes = fs::read(self.root.join(EDITED_FILES)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn save(&self, edited: &mut EditedFiles) -> io::Result<()> {
        edited.format_version = FORMAT_VERSION;
        fs::create_dir_all(&self.root)?;
        platform::replace_file(&self.root.join(EDITED_FILES), &serde_json::to_vec_pretty(edited)?)
    }

    /// Deletes what none of the given configuration texts mentions. What stays does no harm.
    pub fn remove_unused(&self, texts: &[String]) {
        for part in [OVERRIDES, MIRRORS] {
            for entry in fs::read_dir(self.root.join(part)).into_iter().flatten().flatten() {
                let end = format!("{}\"", entry.file_name().display());
                if !texts.iter().any(|text| text.contains(part) && text.contains(&end)) {
                    // This removes a symbolic link, never what it leads to.
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
            let _ = fs::remove_dir(self.root.join(part));
        }
        if texts.is_empty() {
            let _ = [LAUNCHER, EDITED_FILES].map(|name| fs::remove_file(self.root.join(name)));
            let _ = fs::remove_dir(&self.root);
        }
    }
}

/// Tells paths apart in a file's name.
pub fn short_hash(path: &Path) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(path.as_os_str().as_encoded_bytes());
    format!("{:08x}", crc.sum())
}

/// Whether a configuration file's text may point into a store.
pub fn is_mentioned(text: &str) -> bool {
    text.contains(ROOT) && (text.contains(OVERRIDES) || text.contains(MIRRORS))
}

/// A CLI that is starting the old file at this moment gets one or the other, whole.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    if is_same_build(from, to) {
        return Ok(());
    }
    let staging = tempfile::tempdir_in(to.parent().unwrap_or(to))?;
    let new = staging.path().join("new");
    if platform::hard_link_program(from, &new).is_err() {
        let (mut source, mut copy) = (fs::File::open(from)?, fs::File::create(&new)?);
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(source.metadata()?.permissions())?;
        copy.set_modified(source.metadata()?.modified()?)?;
    }
    platform::replace_program(&new, to)
}

/// Where tfbrace is now: where it was, or else on `PATH`.
pub fn find_tfbrace(record: &Record, env: &Environment) -> Result<PathBuf, Refusal> {
    let installed = Some(record.tfbrace.clone()).filter(|path| path.is_file());
    let found = installed.or_else(|| which::which_in("tfbrace", env.get("PATH"), ".").ok());
    found.ok_or_else(|| Refusal::Moved {
        address: record.source.clone(),
        path: record.tfbrace.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn an_override_holds_the_program_behind_a_package_managers_relative_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("tfbrace");
        fs::write(folder.path().join("tfbrace-1.0"), "program").unwrap();
        platform::link("tfbrace-1.0".as_ref(), &link).unwrap();
        let store = Store { root: folder.path().join("store") };
        let record = Record::new("a/b".into(), link, None);
        store.create_override(&record).unwrap();
        let held = fs::read_to_string(store.folder(&record).join("terraform-provider-b"));
        assert_eq!(held.unwrap(), "program");
    }

    #[test]
    fn the_first_releases_list_of_edited_files_can_be_opened() {
        let root = tempfile::tempdir().unwrap();
        let text =
            r#"{"format_version": 1, "files": {"/rc": {"was_absent": true, "had_mark": false}}}"#;
        fs::write(root.path().join("edited-files.json"), text).unwrap();
        let store = Store { root: root.path().into() };
        assert!(store.edited_files().files[Path::new("/rc")].was_absent);
    }
}
