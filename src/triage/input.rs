//! From the paths that the user names to the files that are read.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::crash::Folder;

/// These hold no logs. Each folder of reports has a `.gitignore`.
const SKIPPED: [&str; 3] = [".git", ".gitignore", ".terraform"];

pub enum Input {
    Stdin,
    File { path: PathBuf, size: u64 },
    Unreadable(Problem),
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub source: String,
    pub error: String,
}

impl Input {
    /// The files at and below `paths`, each once. `-` is standard input.
    pub fn list(paths: &[PathBuf]) -> Vec<Self> {
        let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
        let (mut roots, mut linked) = (VecDeque::from(paths.to_vec()), HashSet::new());
        while let Some(root) = &roots.pop_front() {
            if root == Path::new("-") {
                inputs.extend(seen.insert(root.clone()).then_some(Self::Stdin));
                continue;
            }
            let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());
            let walk = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| {
                entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name)
            }) {
                let input = match entry {
                    Ok(entry) => {
                        let within = entry.path().strip_prefix(root).unwrap_or(entry.path());
                        let real = match entry.path_is_symlink() {
                            true => entry.path().canonicalize().ok(),
                            false => None,
                        };
                        if let Some(real) = real.as_ref().filter(|_| entry.depth() > 0)
                            && linked.insert(real.clone())
                        {
                            roots.extend(reports_behind(entry.path()));
                        }
                        let is_first = seen.insert(real.unwrap_or_else(|| real_root.join(within)));
                        is_first.then(|| Self::file(entry.path(), entry.depth() == 0)).flatten()
                    }
                    Err(error) => {
                        let source = error.path().unwrap_or(root).display().to_string();
                        let error =
                            error.io_error().map_or(error.to_string(), io::Error::to_string);
                        Some(Self::Unreadable(Problem { source, error }))
                    }
                };
                inputs.extend(input);
            }
        }
        inputs
    }

    /// A pipe or a device is read only if the user named it, because it may never end.
    fn file(path: &Path, is_named: bool) -> Option<Self> {
        match path.metadata() {
            Ok(found) if found.is_file() || is_named && !found.is_dir() => {
                Some(Self::File { path: path.to_owned(), size: found.len() })
            }
            Ok(_) => None,
            Err(error) => Some(Self::Unreadable(Problem::new(&path.display().to_string(), &error))),
        }
    }

    /// The bytes that there are to read, if that is known.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Stdin => None,
            Self::File { size, .. } => Some(*size),
            Self::Unreadable(_) => Some(0),
        }
    }
}

/// A link to a folder is not followed, except as far as it leads to a folder of reports.
fn reports_behind(link: &Path) -> Option<PathBuf> {
    let folders = [link.to_owned(), link.join("crashes"), link.join(Folder::DEFAULT)];
    folders.into_iter().find(|folder| folder.ends_with(Folder::DEFAULT) && folder.is_dir())
}

impl Problem {
    pub(super) fn new(source: &str, error: &io::Error) -> Self {
        Self { source: source.to_owned(), error: error.to_string() }
    }
}
