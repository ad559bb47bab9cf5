//! Puts tfbrace's overrides into a file of the CLI configuration, and takes them out again.

#[cfg(test)]
mod tests;
mod text;

use std::{fs, io};

pub use text::{Entries, Methods, MirrorMethod, add, remove, remove_entry};

use crate::platform;
use crate::workspace::config::{BYTE_ORDER_MARK, ConfigFile, FileError, Original};

/// The text with exactly these overrides of tfbrace's, and the block that holds them.
pub fn with_entries(
    file: &ConfigFile,
    entries: &Entries,
    methods: &Methods,
) -> Result<(String, String), FileError> {
    let irreversible = || FileError::Irreversible { file: file.path.clone() };
    let bare = remove(&file.document).map_err(|_| irreversible())?;
    if entries.is_empty() {
        return Ok((bare.text, String::new()));
    }
    let (edited, block) = add(&bare, entries, methods)
        .map_err(|error| FileError::Syntax { file: file.path.clone(), error })?;
    let counts = |(source, folder): (&String, &String)| {
        edited.overrides().any(|entry| entry == (source, folder))
    };
    if !entries.iter().all(counts) || remove(&edited).ok().is_none_or(|it| it.text != bare.text) {
        return Err(irreversible());
    }
    Ok((edited.text, block))
}

/// `as_before` gives back what the first edit took away.
pub fn write(file: &ConfigFile, text: &str, as_before: Original) -> io::Result<()> {
    let target = platform::follow_links(&file.path);
    if as_before.was_absent && text.is_empty() {
        return platform::remove_file(&target);
    }
    fs::create_dir_all(target.parent().unwrap_or(&target))?;
    let mark = if as_before.had_mark { BYTE_ORDER_MARK } else { "" };
    platform::replace_file(&target, format!("{mark}{text}").as_bytes())
}
