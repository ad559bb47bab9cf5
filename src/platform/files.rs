//! Links, owners and change times.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::names::PRIVATE_PREFIX;
use super::system;

/// Windows allows a symbolic link only to some users, and the CLIs do not follow a junction.
pub const CAN_LINK_FOLDERS: bool = cfg!(unix);

/// Makes or redirects a symbolic link to a folder, which need not exist.
pub fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    let folder = link.parent().unwrap_or(link);
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    system::link(target, &staging.path().join("new"))?;
    fs::rename(staging.path().join("new"), link)
}

pub fn is_private_dir(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(PRIVATE_PREFIX.as_bytes()))
}

pub fn is_null_device(path: &Path) -> bool {
    match cfg!(windows) {
        true => path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("NUL")),
        false => path == Path::new("/dev/null"),
    }
}

/// The absolute path without symbolic links, and on Windows without `\\?\` where it can be spared.
pub use dunce::canonicalize as real_path;

/// The working directory that a process has once it has changed to `path`. Windows keeps links and
/// mapped drives as they were typed.
pub fn directory_after_entering(path: &Path) -> io::Result<PathBuf> {
    if cfg!(windows) { path.metadata().and(std::path::absolute(path)) } else { real_path(path) }
}

/// The file that `path` names once symbolic links are followed, whether or not it exists.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let last = || std::iter::successors(Some(path.to_owned()), next).take(40).last();
    real_path(path).ok().or_else(last).unwrap_or_default()
}

/// Writes a file all at once, keeping its links, permissions and owner. A new one is private.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = follow_links(path);
    let mut file = match path.exists() {
        true => system::new_file_like(&path)?,
        false => system::new_private_file(path.parent().unwrap_or(&path))?,
    };
    file.write_all(content)?;
    file.as_file().sync_all()?;
    system::move_into_place(file, &path)
}

/// What changes whenever a file's content does. Copying a file does not carry its change time over.
#[derive(PartialEq)]
pub struct Stamp {
    key: String,
    changed: Duration,
}

impl Stamp {
    pub fn of(file: &File) -> Option<Self> {
        let (key, changed) = system::identify(file)?;
        // Some read-only images give every file the time zero.
        (changed.as_secs() > 1).then_some(Self { key, changed })
    }

    pub fn key(&self) -> &[u8] {
        self.key.as_bytes()
    }

    /// File times move in steps, so a second write within the same step would leave no mark.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let whole_seconds = self.changed.subsec_nanos() == 0;
        let step = Duration::from_millis(if whole_seconds { 3000 } else { 100 });
        now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now > self.changed + step)
    }
}

/// Text with credentials in it, which another process can read by path while this value lives.
pub struct SecretFile {
    pub path: PathBuf,
    _file: File,
    _name: Option<tempfile::TempPath>,
}

impl SecretFile {
    pub fn new(text: &str) -> io::Result<Self> {
        let (mut file, name) = system::new_private_file(&std::env::temp_dir())?.into_parts();
        // A file without a name is gone even if tfbrace is killed.
        let (path, name) = match path_of_descriptor(&file) {
            Some(path) => (path, name.close().map(|()| None)?),
            None => (name.to_path_buf(), Some(name)),
        };
        file.write_all(text.as_bytes())?;
        Ok(Self { path, _file: file, _name: name })
    }
}

#[cfg(target_os = "linux")]
fn path_of_descriptor(file: &File) -> Option<PathBuf> {
    use std::os::fd::AsRawFd;
    Some(fs::canonicalize("/proc/self/fd").ok()?.join(file.as_raw_fd().to_string()))
}

#[cfg(not(target_os = "linux"))]
fn path_of_descriptor(_: &File) -> Option<PathBuf> {
    None
}
