//! Private files, and files that another process has open.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, MAX_PATH};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_DELETE_ON_CLOSE, FileBasicInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx,
};
use windows_sys::Win32::UI::Shell::{CSIDL_APPDATA, SHGetFolderPathW};

use super::access_list::AccessList;
use super::win32::check;
use crate::platform::names::PRIVATE_PREFIX;

/// The CLIs and virus scanners keep a file open for a moment, and nobody can replace it meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(20);
/// From 1601 to 1970, in steps of 100 ns.
const UNIX_EPOCH: i64 = 116_444_736_000_000_000;

/// A temporary folder that no other user can enter. It is deleted when this is dropped.
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        let _ = once_free(PATIENCE / 3, || fs::remove_dir_all(&self.0));
    }
}

/// A service's temporary folder is one that all users can write to.
pub fn private_dir() -> io::Result<PrivateDir> {
    let path = std::env::temp_dir().join(format!("{PRIVATE_PREFIX}{}", random_name()));
    let path = std::path::absolute(path)?;
    AccessList::private()?.create_folder(&path).map(|()| PrivateDir(path))
}

pub(super) fn random_name() -> String {
    format!("{:012x}", RandomState::new().hash_one(()) >> 16)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = Vec::from_iter(path.ancestors().take_while(|folder| !folder.is_dir()));
    missing.into_iter().rev().try_for_each(|folder| {
        let created = AccessList::private()?.create_folder(folder);
        // A parallel command may have been quicker.
        if folder.is_dir() { Ok(()) } else { created }
    })
}

pub fn new_private_file(folder: &Path) -> io::Result<NamedTempFile> {
    new_file(folder, &AccessList::private()?)
}

/// An empty file in the same folder, which admits whom the old one does.
pub fn new_file_like(old: &Path) -> io::Result<NamedTempFile> {
    // Some shared folders have no access lists to show.
    let access = AccessList::of(old).or_else(|_| AccessList::private())?;
    new_file(old.parent().unwrap_or(old), &access)
}

fn new_file(folder: &Path, access: &AccessList) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder, |path| access.create_file(path))
}

pub fn move_into_place(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let new = file.into_temp_path();
    once_free(PATIENCE, || fs::rename(&new, path))
}

pub fn remove_file(path: &Path) -> io::Result<()> {
    once_free(PATIENCE, || fs::remove_file(path))
}

/// A running program cannot be replaced, but it can be moved: into the folder of `new`.
pub fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    let aside = new.with_extension("old");
    let is_aside = fs::rename(new, old).is_err() && fs::rename(old, &aside).is_ok();
    let moved = once_free(PATIENCE, || if new.exists() { fs::rename(new, old) } else { Ok(()) });
    if moved.is_err() && is_aside {
        fs::rename(aside, old)?;
    }
    moved
}

/// Makes the program available under another name. `fs::copy` would also copy the mark of a
/// download, which has a program checked online before it first starts.
pub fn alias_program(program: &Path, name: &Path) -> io::Result<()> {
    io::copy(&mut File::open(program)?, &mut File::create_new(name)?).map(drop)
}

/// Waits until no other process holds this lock, and holds it until the file is closed.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    once_free(PATIENCE * 3, || options.open(folder.join(".tfbrace-lock")))
}

fn once_free<T>(patience: Duration, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_in_use = |error: &io::Error| {
        let code = error.raw_os_error().map(i32::cast_unsigned);
        matches!(code, Some(ERROR_SHARING_VIOLATION | ERROR_ACCESS_DENIED))
    };
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_in_use(&error) && began.elapsed() < patience => {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

/// What tells this file and this content from any other, and when the file last changed.
pub fn identify(file: &File) -> Option<(String, Duration)> {
    let (mut id, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
    // SAFETY: the handle is open, and each structure is the one that its call fills.
    unsafe {
        check(GetFileInformationByHandle(handle, &mut id)).ok()?;
        check(GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size))
            .ok()?;
    }
    // A file system that keeps no change time gives zero.
    let steps = u64::try_from(times.ChangeTime.checked_sub(UNIX_EPOCH)?).ok()?;
    let place = (id.dwVolumeSerialNumber, id.nFileIndexHigh, id.nFileIndexLow);
    let facts = (place, id.nFileSizeHigh, id.nFileSizeLow, times.LastWriteTime, steps);
    Some((format!("{facts:?}"), Duration::from_nanos(steps.checked_mul(100)?)))
}

/// What `%APPDATA%` usually says. The CLIs ask the system, and not that variable.
pub fn application_data() -> Option<PathBuf> {
    let (mut name, none) = ([0; MAX_PATH as usize], std::ptr::null_mut());
    // SAFETY: the buffer has the size that the function asks for.
    let result = unsafe { SHGetFolderPathW(none, CSIDL_APPDATA as _, none, 0, name.as_mut_ptr()) };
    let name = name.split(|unit| *unit == 0).next().filter(|_| result == 0)?;
    Some(std::ffi::OsString::from_wide(name).into())
}
