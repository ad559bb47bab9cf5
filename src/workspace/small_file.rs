//! Reads the CLI's small files without waiting on a pipe or filling the memory.

use std::path::Path;
use std::{fs, io};

const MAX_BYTES: u64 = 16 << 20;

/// Anything else than a small regular file is [`io::ErrorKind::InvalidInput`]. It is not opened:
/// what is read from a pipe would be lost to the CLI.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        let reason = "it is not a regular file of at most 16 MiB";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
    }
    fs::read(path)
}

/// Empty if it cannot be read.
pub fn text(path: &Path) -> String {
    String::from_utf8_lossy(&read(path).unwrap_or_default()).into()
}
