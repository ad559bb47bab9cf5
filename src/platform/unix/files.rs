//! Private files, owners and links.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::Duration;

use rustix::process;
use tempfile::NamedTempFile;
pub use tempfile::TempDir as PrivateDir;

use crate::platform::names::PRIVATE_PREFIX;

/// A socket's whole path has to fit in about a hundred bytes.
const LONGEST_TEMP_DIR: usize = 64;
const LONGEST_PLUGIN_DIR: usize = 86;
const SPARE_TEMP_DIR: &str = "/tmp";

/// A temporary folder that no other user can enter, with a path short enough for sockets.
pub fn private_dir() -> io::Result<PrivateDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PRIVATE_PREFIX).permissions(fs::Permissions::from_mode(0o700));
    let usual = std::path::absolute(std::env::temp_dir())?;
    // The folder also goes into PATH, and into JSON.
    let is_usable =
        usual.to_str().is_some_and(|path| path.len() <= LONGEST_TEMP_DIR && !path.contains(':'));
    let preferred = is_usable.then(|| builder.tempdir_in(usual).ok()).flatten();
    preferred.map_or_else(|| builder.tempdir_in(SPARE_TEMP_DIR), Ok)
}

/// Another place for a provider's socket, if it could not be made in this temporary folder.
pub fn spare_socket_dir(temp_dir: &Path) -> Option<&'static Path> {
    let is_usable = temp_dir.as_os_str().len() <= LONGEST_PLUGIN_DIR && temp_dir.is_dir();
    (!is_usable).then_some(Path::new(SPARE_TEMP_DIR))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn new_private_file(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// An empty file in the same folder, with the old one's owner and permissions.
pub fn new_file_like(old: &Path) -> io::Result<NamedTempFile> {
    let file = new_private_file(old.parent().unwrap_or(old))?;
    let (old, new) = (old.metadata()?, file.as_file().metadata()?);
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
    }
    file.as_file().set_permissions(old.permissions())?;
    Ok(file)
}

pub fn move_into_place(file: NamedTempFile, path: &Path) -> io::Result<()> {
    Ok(file.persist(path).map(drop)?)
}

pub use std::fs::{hard_link as hard_link_program, remove_file, rename as replace_program};
pub use std::os::unix::fs::symlink as alias_program;

pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

/// Waits until no other process holds this lock, and holds it until the file is closed.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock().map(|()| folder)
}

/// What tells this file and this content from any other, and when the file last changed.
pub fn identify(file: &File) -> Option<(String, Duration)> {
    let file = file.metadata().ok()?;
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    let facts = (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec(), changed);
    Some((format!("{facts:?}"), changed))
}

/// A write past `ulimit -f` does not fail: it kills the process.
pub fn largest_file() -> u64 {
    process::getrlimit(process::Resource::Fsize).current.unwrap_or(u64::MAX)
}

pub fn is_owner_of(metadata: &Metadata) -> bool {
    metadata.uid() == process::geteuid().as_raw()
}

/// Whether the program runs as its owner or its group, whoever starts it.
pub fn changes_user(program: &Path) -> bool {
    program.metadata().is_ok_and(|metadata| metadata.mode() & 0o6000 != 0)
}

/// The group may write, as it may to any folder that was made under umask 002.
pub fn is_own(metadata: &Metadata) -> bool {
    is_owner_of(metadata) && metadata.mode() & 0o002 == 0
}

pub fn is_private(metadata: &Metadata) -> bool {
    is_own(metadata) && metadata.mode() & 0o020 == 0
}
