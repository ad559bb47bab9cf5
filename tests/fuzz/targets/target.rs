//! What a fuzz target is.

use std::io::Write as _;

use tempfile::NamedTempFile;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    /// Where a fuzzer starts, and what it has found.
    pub seeds: &'static [&'static [u8]],
}

/// For a reader that takes a path.
pub fn file_with(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}
