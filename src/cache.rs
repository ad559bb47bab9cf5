//! A private, bounded store of results that are slow to compute.
//!
//! An entry is one file: the value, then a CRC-32 of the file's name and the value. Every failure
//! is a miss, so a damaged, full or read-only cache costs only time.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use crate::environment::Environment;
use crate::platform;

/// Eviction deletes only inside this folder: `TFBRACE_CACHE_DIR` may hold the user's own files.
const ENTRIES: &str = "entries-v1";
const MAX_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 2048;
/// A hit renews an entry's age no more often than this, so that most hits write nothing.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

type Checksum = [u8; 4];

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

/// An entry that stays open, so that its eviction loses nothing.
pub struct OpenEntry {
    pub value: Bytes,
    file: Arc<Mutex<File>>,
}

impl Cache {
    /// Without a private folder, the cache holds nothing.
    pub fn open(env: &Environment) -> Self {
        let folder = location(env).and_then(|root| {
            prepare(&root).inspect_err(|error| tracing::debug!(%error, "no cache")).ok()
        });
        Self { folder }
    }

    /// `kind` is a short word that may stand in a file name. Only a hash of `key` is stored.
    pub fn get(&self, kind: &str, key: &[u8]) -> Option<Vec<u8>> {
        self.open_entry(kind, key).map(|entry| entry.value.into())
    }

    pub fn open_entry(&self, kind: &str, key: &[u8]) -> Option<OpenEntry> {
        let name = entry_name(kind, key);
        let mut file = File::open(self.folder.as_ref()?.join(&name)).ok()?;
        let metadata = file.metadata().ok()?;
        if !platform::is_private(&metadata) || metadata.len() > MAX_BYTES {
            return None;
        }
        let mut value = Vec::new();
        file.read_to_end(&mut value).ok()?;
        let (content, stored) = value.split_last_chunk()?;
        if *stored != checksum(&name, content) {
            return None;
        }
        value.truncate(content.len());
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > RENEW_AFTER) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(OpenEntry { value: value.into(), file: Arc::new(Mutex::new(file)) })
    }

    pub fn put(&self, kind: &str, key: &[u8], value: &[u8]) {
        let Some(folder) = &self.folder else { return };
        if (value.len() + size_of::<Checksum>()) as u64
            > platform::largest_file().min(MAX_BYTES / 2)
        {
            return;
        }
        let stored = write(folder, &entry_name(kind, key), value);
        if let Err(error) = stored.and(evict(folder, MAX_BYTES, MAX_ENTRIES)) {
            tracing::debug!(%error, kind, "not cached");
        }
    }
}

impl OpenEntry {
    /// For a slice of the value, a function that reads it again and holds none of it meanwhile.
    ///
    /// A map of the file would be simpler, but would crash the process if the file were cut short.
    pub fn reader_of(&self, part: &[u8]) -> impl Fn() -> Option<Vec<u8>> + use<> {
        // An empty slice may point anywhere.
        let start = part.first().and_then(|first| self.value.element_offset(first)).unwrap_or(0);
        let (file, length, expected) = (self.file.clone(), part.len(), checksum("", part));
        move || {
            let (mut file, mut part) = (file.lock(), vec![0; length]);
            file.seek(SeekFrom::Start(start as u64)).and(file.read_exact(&mut part)).ok()?;
            (checksum("", &part) == expected).then_some(part)
        }
    }
}

fn location(env: &Environment) -> Option<PathBuf> {
    if let Some(chosen) = env.get("TFBRACE_CACHE_DIR") {
        return std::path::absolute(chosen).ok();
    }
    Some(platform::cache_home(env)?.join("tfbrace"))
}

fn prepare(root: &Path) -> io::Result<PathBuf> {
    let require = |folder: &Path, accept: fn(&Metadata) -> bool| {
        platform::create_private_folder(folder)?;
        let accepted = accept(&fs::metadata(folder)?);
        accepted.then_some(()).ok_or_else(|| io::Error::other("others can write the folder"))
    };
    let entries = root.join(ENTRIES);
    require(root, platform::is_own)?;
    require(&entries, platform::is_private)?;
    Ok(entries)
}

fn entry_name(kind: &str, key: &[u8]) -> String {
    format!("{kind}-{}", hex::encode(digest(&SHA256, key)))
}

fn checksum(name: &str, value: &[u8]) -> Checksum {
    let mut crc = flate2::Crc::new();
    crc.update(name.as_bytes());
    crc.update(value);
    crc.sum().to_le_bytes()
}

/// There is no `fsync`: the checksum catches what a power cut leaves.
fn write(folder: &Path, name: &str, value: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(value)?;
    file.write_all(&checksum(name, value))?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Keeps the most recently used files that fit. Those of killed writers age out like the rest.
fn evict(folder: &Path, max_bytes: u64, max_entries: usize) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .filter_map(|entry| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        })
        .collect();
    entries.sort_unstable_by(|a, b| b.cmp(a));
    let mut bytes = 0;
    for (index, (_, size, path)) in entries.into_iter().enumerate() {
        bytes += size;
        if bytes > max_bytes || index >= max_entries {
            // A parallel command may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(root: &Path) -> Cache {
        Cache::open(&[("TFBRACE_CACHE_DIR", root)].into_iter().collect())
    }

    fn file_of(root: &Path, key: &[u8]) -> PathBuf {
        root.join(ENTRIES).join(entry_name("test", key))
    }

    #[test]
    fn a_value_comes_back_under_its_own_kind_and_key_only() {
        let root = tempfile::tempdir().unwrap();
        open(root.path()).put("test", b"a", b"value");
        open(root.path()).put("test", b"empty", b"");
        let cache = open(root.path());
        assert_eq!(cache.get("test", b"a").unwrap(), b"value");
        assert_eq!(cache.get("test", b"empty").unwrap(), b"");
        assert_eq!(cache.get("other", b"a"), None);
        assert_eq!(cache.get("test", b"b"), None);
        let mode = fs::metadata(file_of(root.path(), b"a")).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);
    }

    #[test]
    fn damage_is_a_miss_and_is_mended_by_the_next_put() {
        let root = tempfile::tempdir().unwrap();
        let (cache, file) = (open(root.path()), file_of(root.path(), b"a"));
        cache.put("test", b"a", b"value");
        cache.put("test", b"b", b"another");
        let whole = fs::read(&file).unwrap();
        let mut damaged = vec![fs::read(file_of(root.path(), b"b")).unwrap(), vec![0; 9]];
        for at in 0..whole.len() {
            damaged.push(whole[..at].to_vec());
            damaged.push([&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat());
        }
        for bytes in damaged {
            fs::write(&file, bytes).unwrap();
            assert_eq!(cache.get("test", b"a"), None);
        }
        cache.put("test", b"a", b"value");
        assert_eq!(cache.get("test", b"a").unwrap(), b"value");
    }

    #[test]
    fn a_part_outlives_its_entry_and_is_never_wrong() {
        let root = tempfile::tempdir().unwrap();
        let (cache, file) = (open(root.path()), file_of(root.path(), b"a"));
        let readers = || {
            cache.put("test", b"a", b"one two");
            let entry = cache.open_entry("test", b"a").unwrap();
            [&entry.value[..3], &entry.value[4..], b""].map(|part| entry.reader_of(part))
        };
        let evicted = readers();
        fs::remove_file(&file).unwrap();
        let damaged = readers();
        for bytes in ["one TWO", "one tw", "one"] {
            fs::write(&file, bytes).unwrap();
            assert_eq!((damaged[0](), damaged[1]()), (Some(b"one".into()), None));
        }
        assert_eq!(evicted.map(|read| read().unwrap()), [&b"one"[..], b"two", b""]);
    }

    #[test]
    fn what_others_can_write_is_not_believed() {
        for part in [PathBuf::new(), ENTRIES.into(), file_of(Path::new(""), b"a")] {
            let root = tempfile::tempdir().unwrap();
            open(root.path()).put("test", b"a", b"value");
            fs::set_permissions(root.path().join(part), fs::Permissions::from_mode(0o777)).unwrap();
            assert_eq!(open(root.path()).get("test", b"a"), None);
        }
    }

    #[test]
    fn without_a_usable_folder_it_holds_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for cache in [Cache::open(&Environment::default()), open(&file.path().join("below"))] {
            cache.put("test", b"a", b"value");
            assert_eq!(cache.get("test", b"a"), None);
        }
    }

    #[test]
    fn the_least_recently_used_entries_go_first() {
        for (max_bytes, max_entries) in [(250, 10), (1000, 2)] {
            let root = tempfile::tempdir().unwrap();
            fs::write(root.path().join("notes"), [0; 2000]).unwrap();
            let cache = open(root.path());
            for key in 1..=3 {
                cache.put("test", &[key], &[0; 100]);
                let written = SystemTime::UNIX_EPOCH + Duration::from_secs(key.into());
                File::open(file_of(root.path(), &[key])).unwrap().set_modified(written).unwrap();
            }
            cache.get("test", &[1]).unwrap();
            evict(&root.path().join(ENTRIES), max_bytes, max_entries).unwrap();
            assert_eq!(
                [1, 2, 3].map(|key| cache.get("test", &[key]).is_some()),
                [true, false, true]
            );
            assert!(root.path().join("notes").exists());
        }
    }

    #[test]
    fn parallel_writers_never_show_a_mixture() {
        let root = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for byte in 0..4 {
                let cache = open(root.path());
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.put("test", b"a", &[byte; 20_000]);
                        let value = cache.get("test", b"a").unwrap();
                        assert_eq!(value, [value[0]; 20_000]);
                    }
                });
            }
        });
    }
}
