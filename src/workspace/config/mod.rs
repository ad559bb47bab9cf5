//! The CLI configuration: which files it is made of, and the overrides in them.

pub mod document;
mod file;
pub mod syntax;

use std::fs;
use std::path::{Path, PathBuf};

use document::Document;
pub use file::{BYTE_ORDER_MARK, ConfigFile, FileError, Original};

use super::source::{Flavor, Source};
use crate::environment::Environment;
use crate::platform;

/// A `dev_overrides` entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub source: Source,
    /// A relative one starts from the directory after `-chdir`.
    pub folder: PathBuf,
}

/// The files that one CLI reads.
pub struct Config {
    flavor: Flavor,
    /// In the CLI's order. The first is the main file, which need not exist.
    pub files: Vec<PathBuf>,
}

impl Config {
    pub fn load(flavor: Flavor, env: &Environment, launch_dir: &Path) -> Self {
        let chosen = env.get("TF_CLI_CONFIG_FILE").or(env.get("TERRAFORM_CONFIG"));
        let files = match (chosen, platform::cli_home(env)) {
            (Some(file), _) => vec![launch_dir.join(file)],
            (None, Some(home)) => usual_files(flavor, env, &launch_dir.join(home)),
            (None, None) => vec![],
        };
        Self { flavor, files }
    }

    /// The CLI reports a file that it cannot parse, and goes on without it.
    pub fn usable_files(&self) -> impl Iterator<Item = ConfigFile> {
        let files = self.files.iter().filter_map(|file| ConfigFile::read(file).ok());
        files.filter(|file| !file.original.had_mark)
    }

    fn documents(&self) -> impl Iterator<Item = Document> {
        self.usable_files().map(|file| file.document)
    }

    /// A file that the CLI reads and tfbrace cannot, such as a pipe.
    pub(super) fn unseen(&self) -> Option<FileError> {
        self.errors().find(|it| matches!(it, FileError::Irregular { file } if !file.is_dir()))
    }

    /// In order. For each source, the last is the one that the CLI uses.
    pub fn overrides(&self, env: &Environment) -> Vec<Override> {
        let document = self.documents().find(|document| document.installation().is_some());
        let entries = document.iter().flat_map(Document::overrides);
        let overrides = entries.filter_map(|(source, folder)| {
            let folder = match self.flavor {
                Flavor::Terraform => expand(folder, env).into(),
                Flavor::OpenTofu => folder.into(),
            };
            Some(Override { source: Source::parse(source, self.flavor).ok()?, folder })
        });
        overrides.collect()
    }

    /// The sources that `direct` leaves out, if the whole block was written by `install`.
    pub fn own_exclusions(&self) -> Option<Vec<String>> {
        Some(self.documents().find(Document::has_own_installation)?.exclusions())
    }

    /// What is wrong with the files that the CLI cannot read.
    pub fn errors(&self) -> impl Iterator<Item = FileError> {
        // Naming the null device is the usual way to have no configuration.
        let files = self.files.iter().filter(|file| !platform::is_null_device(file));
        files.filter_map(|file| match ConfigFile::read(file) {
            Ok(read) => read.original.had_mark.then(|| FileError::Mark { file: file.clone() }),
            Err(error) => Some(error),
        })
    }
}

fn usual_files(flavor: Flavor, env: &Environment, home: &Path) -> Vec<PathBuf> {
    let mut main = home.join(platform::TERRAFORM_FILE);
    let mut folder = home.join(platform::CONFIG_FOLDER);
    if flavor == Flavor::OpenTofu {
        let own = home.join(platform::TOFU_FILE);
        let xdg = platform::tofu_config_home(env);
        let existing = [own.clone(), main].into_iter().find(|file| file.exists());
        main = existing.or(xdg.as_ref().map(|xdg| xdg.join("tofurc"))).unwrap_or(own);
        folder = xdg.filter(|_| !folder.exists()).unwrap_or(folder);
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files = Vec::from_iter(entries.filter(|file| {
        let name = file.as_os_str().as_encoded_bytes();
        name.ends_with(b".tfrc") || name.ends_with(b".tfrc.json")
    }));
    files.sort();
    files.insert(0, main);
    files
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(text: &str, env: &Environment) -> String {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = braced.unwrap_or(part.split_at(end.unwrap_or(part.len())));
        expanded += if name.is_empty() { "$" } else { env.text(name).unwrap_or_default() };
        expanded += rest;
    }
    expanded
}
