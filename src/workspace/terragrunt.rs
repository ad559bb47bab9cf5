//! What terragrunt leaves in a unit's directory.

use std::path::{Path, PathBuf};

use super::lock;
use crate::crash::root_module::TERRAGRUNT_CACHE;

/// The copy of the module in which terragrunt last ran `init`, if this is a unit that has one.
pub fn working_copy(unit: &Path, named_data_dir: &Path) -> Option<PathBuf> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk =
        walkdir::WalkDir::new(unit.join(TERRAGRUNT_CACHE)).min_depth(2).max_depth(10).into_iter();
    let folders =
        walk.filter_entry(|entry| entry.file_type().is_dir() && !is_hidden(entry)).flatten();
    let copies = folders.filter_map(|folder| {
        let copy = folder.into_path();
        copy.join(named_data_dir).is_dir().then_some(())?;
        Some((copy.join(lock::FILE_NAME).metadata().ok()?.modified().ok()?, copy))
    });
    copies.max().map(|(_, dir)| dir)
}
