//! The few facts that are read from `/proc`.

use std::path::PathBuf;
use std::{fs, io};

use crate::golang::u64_at;

pub struct Stat {
    /// Such as `R` for running, or `T` for stopped.
    pub state: char,
    pub parent: u32,
    /// CPU time in hundredths of a second, with that of the children that it has reaped.
    pub ticks: u64,
}

pub fn stat(pid: u32) -> Option<Stat> {
    read_stat(format!("/proc/{pid}/stat").into())
}

pub fn threads(pid: u32) -> io::Result<impl Iterator<Item = Stat>> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
    Ok(entries.filter_map(|entry| read_stat(entry.path().join("stat"))))
}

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
    let mut pairs = vector.as_chunks::<16>().0.iter();
    (pairs.find(|pair| u64_at(*pair, 0) == Some(libc::AT_ENTRY)))
        .and_then(|pair| u64_at(pair, 8))
        .ok_or_else(|| io::ErrorKind::NotFound.into())
}
