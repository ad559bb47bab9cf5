//! A configuration file on disk.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::syntax::SyntaxError;
use crate::workspace::small_file;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}, line {}: {}. Mend that line", file.display(), error.line, error.reason)]
    Syntax { file: PathBuf, error: SyntaxError },
    #[error("{}, line {line}: not UTF-8, which is all that the CLI reads. Save the file as UTF-8", file.display())]
    Encoding { file: PathBuf, line: usize },
    #[error("{} starts with a byte order mark, so the CLI ignores it. Save it as UTF-8 without one", file.display())]
    Mark { file: PathBuf },
    #[error("{} is not a regular file of at most 16 MiB. Point TF_CLI_CONFIG_FILE at one that is", file.display())]
    Irregular { file: PathBuf },
    #[error("cannot read {}: {error}. Check its permissions", file.display())]
    Unreadable { file: PathBuf, error: io::Error },
    #[error("{} is laid out in a way that tfbrace cannot edit and restore. Use `tfbrace run`, which needs no edit", file.display())]
    Irreversible { file: PathBuf },
}

/// What the text of a file does not show.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Original {
    pub was_absent: bool,
    /// The CLI ignores a file with a byte order mark, so an edited one has none.
    pub had_mark: bool,
}

pub struct ConfigFile {
    pub path: PathBuf,
    pub original: Original,
    pub document: Document,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = || path.to_owned();
        let (bytes, was_absent) = match small_file::read(path) {
            Ok(bytes) => (bytes, false),
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                return Err(FileError::Irregular { file: file() });
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (vec![], true),
            Err(error) => return Err(FileError::Unreadable { file: file(), error }),
        };
        let is_text = |line| str::from_utf8(line).is_ok_and(|line| !line.contains('\0'));
        if let Some(index) = bytes.split(|&byte| byte == b'\n').position(|line| !is_text(line)) {
            return Err(FileError::Encoding { file: file(), line: index + 1 });
        }
        let text = String::from_utf8_lossy(&bytes);
        let document = Document::parse(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).into());
        Ok(Self {
            path: file(),
            original: Original { was_absent, had_mark: text.starts_with(BYTE_ORDER_MARK) },
            document: document.map_err(|error| FileError::Syntax { file: file(), error })?,
        })
    }

    pub fn text(&self) -> &str {
        &self.document.text
    }

    pub fn has_installation(&self) -> bool {
        self.document.root.items().iter().any(|item| item.name == super::document::INSTALLATION)
    }

    pub fn own_entries(&self) -> BTreeMap<String, String> {
        let entries = self.document.own_entries();
        entries.filter_map(|it| Some((it.name.clone(), it.value.text()?.into()))).collect()
    }

    pub fn own_exclusions(&self) -> Vec<String> {
        if self.document.has_own_installation() { self.document.exclusions() } else { vec![] }
    }
}
