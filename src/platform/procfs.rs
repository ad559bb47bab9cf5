//! What tfbrace reads from `/proc`. A thread's ID serves wherever a process's does.

#![cfg_attr(not(contains_panics), allow(dead_code, reason = "most of it serves containment"))]

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Stat {
    /// Such as `R` for running, or `T` for stopped.
    pub state: char,
    pub parent: u32,
    /// CPU time in hundredths of a second, with that of the children that it has reaped.
    pub ticks: u64,
    /// In hundredths of a second since the machine started.
    pub started: u64,
}

pub fn stat(pid: u32) -> Option<Stat> {
    read_stat(format!("/proc/{pid}/stat").into())
}

pub fn threads(pid: u32) -> io::Result<impl Iterator<Item = Stat>> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
    Ok(entries.filter_map(|entry| read_stat(entry.path().join("stat"))))
}

/// It leads to the file even if that has been replaced or deleted.
pub fn executable(pid: u32) -> PathBuf {
    format!("/proc/{pid}/exe").into()
}

fn read_stat(file: PathBuf) -> Option<Stat> {
    let text = fs::read(file).ok()?;
    // The name, in parentheses, may hold any byte.
    let after_name = str::from_utf8(&text[memchr::memrchr(b')', &text)? + 1..]).ok()?;
    let fields: Vec<&str> = after_name.split_ascii_whitespace().collect();
    let times = fields.get(11..15)?.iter().map(|time| time.parse::<u64>().ok());
    Some(Stat {
        state: fields[0].chars().next()?,
        parent: fields[1].parse().ok()?,
        ticks: times.sum::<Option<u64>>()?,
        started: fields.get(19)?.parse().ok()?,
    })
}

/// What has passed through `read` or `write` and their kin, on files, pipes and sockets alike.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub bytes: u64,
    pub calls: u64,
}

/// What a process has read, and what it has written.
pub fn traffic(pid: u32) -> Option<[Traffic; 2]> {
    let text = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    let field = |name| text.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
    Some([
        Traffic { bytes: field("rchar: ")?, calls: field("syscr: ")? },
        Traffic { bytes: field("wchar: ")?, calls: field("syscw: ")? },
    ])
}

pub fn pids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The address at which the executable's entry point was loaded.
pub fn entry_point(pid: u32) -> io::Result<u64> {
    let vector = fs::read(format!("/proc/{pid}/auxv"))?;
    let words = Vec::from_iter(vector.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
    let entry = words.as_chunks().0.iter().find(|[key, _]| *key == libc::AT_ENTRY);
    entry.map(|[_, address]| *address).ok_or_else(|| io::ErrorKind::NotFound.into())
}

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
    executable(pid).read_link()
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
