//! The locks that another process holds on files. Only Linux tells.

use std::fs;

pub fn locks_a_file(pid: u32) -> bool {
    let files = fs::read_dir(format!("/proc/{pid}/fdinfo")).into_iter().flatten();
    let mut details = files.flatten().filter_map(|file| fs::read_to_string(file.path()).ok());
    details.any(|text| text.contains("\nlock:"))
}

pub fn keeps_a_file_from_another(pid: u32) -> bool {
    let locks = locks_a_file(pid).then(|| fs::read_to_string("/proc/locks").ok()).flatten();
    let (lines, pid) = (Vec::from_iter(locks.iter().flat_map(|it| it.lines())), pid.to_string());
    // The processes that wait for a lock follow its holder, each with an arrow.
    lines
        .array_windows()
        .any(|[holder, next]| holder.split_whitespace().nth(4) == Some(&pid) && next.contains("->"))
}
