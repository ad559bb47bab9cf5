//! An unpacked provider: its executable and its checksum.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context, SHA256};

use crate::cache::Cache;
use crate::file_digest;
use crate::platform::Stamp;

pub const PREFIX: &str = "terraform-provider-";
/// Smaller files are hashed about as quickly as they are looked up.
const WORTH_REMEMBERING: u64 = 256 << 10;

/// The first file, by name, that is called after the provider's type.
pub fn executable(folder: &Path, type_name: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
    files.map(|entry| entry.path()).filter(|path| type_of(path) == Some(type_name)).min()
}

/// The provider type in a name such as `terraform-provider-TYPE_v1.0.0`.
pub fn type_of(executable: &Path) -> Option<&str> {
    executable.file_name()?.to_str()?.strip_prefix(PREFIX)?.split(['_', '.']).next()
}

/// The lock file's `h1:` checksum: a hash of the sorted list of the files' hashes and names.
pub fn checksum(folder: &Path, cache: &Cache) -> io::Result<String> {
    let folder = fs::canonicalize(folder)?;
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&folder).min_depth(1) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let parts = entry.path().iter().skip(folder.iter().count());
            let name = parts.map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
            files.push((name, entry.into_path()));
        }
    }
    files.sort();
    let mut list = Context::new(&SHA256);
    for (name, path) in files {
        list.update(&[file_hash(&path, cache)?.as_bytes(), b"  ", &name, b"\n"].concat());
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(list.finish())))
}

/// A file's SHA-256 in hex, remembered for as long as the file is provably untouched.
pub fn file_hash(path: &Path, cache: &Cache) -> io::Result<String> {
    let started = SystemTime::now();
    // Opening a named pipe would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other(format!("{} is not a regular file", path.display())));
    }
    let file = File::open(path)?;
    let stamp = (file.metadata()?.len() >= WORTH_REMEMBERING).then(|| Stamp::of(&file)).flatten();
    let remembered = stamp.as_ref().and_then(|stamp| cache.get("sha256", stamp.key()));
    if let Some(hash) = remembered {
        return Ok(hex::encode(hash));
    }

    let hash = file_digest::sha256(&file)?;
    if let Some(stamp) = stamp
        && stamp.is_settled(started)
        && Stamp::of(&file).as_ref() == Some(&stamp)
    {
        cache.put("sha256", stamp.key(), hash.as_ref());
    }
    Ok(hex::encode(hash))
}
