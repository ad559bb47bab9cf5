//! The peak memory of all of a command's processes.

use std::process::Child;
use std::time::Duration;

use super::support::Project;

/// The largest sum of proportional set sizes among samples taken every 50 ms, in megabytes. Unlike
/// a sum of resident sets, it counts a page once however many processes share it. Only Linux tells.
pub fn peak(project: &Project, child: &mut Child) -> f64 {
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let sizes = project.processes().into_iter().filter_map(|(pid, _)| kibibytes(pid));
        peak = peak.max(sizes.sum());
        std::thread::sleep(Duration::from_millis(50));
    }
    (peak * 1024) as f64 / 1e6
}

fn kibibytes(pid: u32) -> Option<u64> {
    let summary = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    summary.split_once("\nPss:")?.1.split_whitespace().next()?.parse().ok()
}
