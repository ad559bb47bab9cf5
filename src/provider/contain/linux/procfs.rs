//! The few facts that are read from `/proc`.

use std::{fs, io};

use super::{u64_at, words};

pub struct Stat {
    pub parent: u32,
    /// CPU time in hundredths of a second, with that of the children that it has reaped.
    pub ticks: u64,
}

pub fn stat(pid: u32) -> Option<Stat> {
    let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, in parentheses, may hold any byte.
    let after_name = str::from_utf8(&text[memchr::memrchr(b')', &text)? + 1..]).ok()?;
    let fields: Vec<&str> = after_name.split_ascii_whitespace().collect();
    let times = fields.get(11..15)?.iter().map(|time| time.parse::<u64>().ok());
    Some(Stat { parent: fields[1].parse().ok()?, ticks: times.sum::<Option<u64>>()? })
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
    let pair = words(&vector).step_by(2).position(|key| key == libc::AT_ENTRY);
    pair.and_then(|pair| u64_at(&vector, 16 * pair as u64 + 8))
        .ok_or_else(|| io::ErrorKind::NotFound.into())
}
