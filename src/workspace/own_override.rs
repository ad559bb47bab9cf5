//! Recognises the folders that `tfbrace install` points the CLI at, so that a lookup sees past them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const ROOT: &str = "tfbrace";
pub const OVERRIDES: &str = "guarded";
pub const MIRRORS: &str = "implied-mirrors";
/// Ends the path of a mirror outside the store, without changing where it leads.
pub const UNLINKED_MIRROR_END: &str = r"\.";
pub const RECORD: &str = "tfbrace.json";
const FORMAT_VERSION: u32 = 1;

/// What an override stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    format_version: u32,
    /// Without a host, it means the default registry of whichever CLI reads it.
    pub source: String,
    /// Where tfbrace was when it was installed.
    pub tfbrace: PathBuf,
    /// Runs in place of what the lock file selects.
    pub binary: Option<PathBuf>,
}

impl Record {
    pub fn new(source: String, tfbrace: PathBuf, binary: Option<PathBuf>) -> Self {
        Self { format_version: FORMAT_VERSION, source, tfbrace, binary }
    }

    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
    }
}

/// Judges by the path alone, so that an entry is recognised after its folder was deleted.
pub fn is_override(path: &Path) -> bool {
    is_below(path, OVERRIDES)
}

pub fn is_mirror(path: &Path) -> bool {
    is_below(path, MIRRORS)
}

fn is_below(path: &Path, folder: &str) -> bool {
    path.parent().is_some_and(|parent| parent.ends_with(Path::new(ROOT).join(folder)))
}

/// Whether two paths hold the same build. A copy made by `install` keeps its modification time.
pub fn is_same_build(one: &Path, other: &Path) -> bool {
    let facts = |path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
    facts(one).is_some_and(|one| Some(one) == facts(other))
}

/// Whether starting this file would start tfbrace.
pub fn is_tfbrace(executable: &Path) -> bool {
    let Ok(real) = fs::canonicalize(executable) else { return false };
    real.file_stem().is_some_and(|name| name == "tfbrace")
        || real.parent().is_some_and(is_override)
        || std::env::current_exe().is_ok_and(|own| is_same_build(&own, &real))
}
