//! What the seal reads from `/proc`. A thread's ID serves wherever a process's does.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Whether the error only says that a process or a descriptor is no longer there.
pub fn has_gone(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || error.raw_os_error() == Some(libc::ESRCH)
}

pub fn process_of(thread: u32) -> io::Result<u32> {
    let status = fs::read(format!("/proc/{thread}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let pid = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    pid.ok_or_else(|| io::ErrorKind::InvalidData.into())
}

pub fn program(pid: u32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// What a descriptor leads to: an absolute path, or a name such as `pipe:[4711]`.
pub fn target(pid: u32, descriptor: i32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/{descriptor}"))
}

/// The link's own mode says how the descriptor was opened.
pub fn is_read_only(pid: u32, descriptor: i32) -> io::Result<bool> {
    Ok(fs::symlink_metadata(format!("/proc/{pid}/fd/{descriptor}"))?.mode() & 0o200 == 0)
}

pub fn descriptors(pid: u32) -> io::Result<Vec<(i32, PathBuf)>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(format!("/proc/{pid}/fd"))? {
        let Ok(number) = entry?.file_name().to_string_lossy().parse() else { continue };
        match target(pid, number) {
            Ok(target) => all.push((number, target)),
            Err(error) if has_gone(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(all)
}

/// The connections that have been accepted at this address, named as by [`target`].
pub fn accepted_at(address: &Path) -> io::Result<Vec<PathBuf>> {
    const CONNECTED: &str = "03";
    let ending = [b" ", address.as_os_str().as_bytes()].concat();
    let accepted = |line: &[u8]| {
        let start = str::from_utf8(line.strip_suffix(&ending[..])?).ok()?;
        match Vec::from_iter(start.split_ascii_whitespace())[..] {
            [_, _, _, _, _, CONNECTED, inode] => Some(format!("socket:[{inode}]").into()),
            _ => None,
        }
    };
    Ok(fs::read("/proc/net/unix")?.split(|byte| *byte == b'\n').filter_map(accepted).collect())
}
