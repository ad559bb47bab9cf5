//! Tells a child that is still working from one whose calls all wait for ever.
//!
//! An idle Go program is not still. It wakes its own poller, reads its cgroup's CPU limit every
//! second, and collects garbage every two minutes. None of that counts as life.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crate::platform::procfs::{self, Traffic};
use crate::provider::contain::findings::Activity;

/// The runtime wakes its poller with a write of this size or, before Go 1.23, of one byte.
const WAKE_UP_SIZE: u64 = 8;
/// Room, for each second, for reading the CPU limit.
const IDLE_READ_SIZE: u64 = 48;
/// A twentieth of a core.
const BUSY_TICKS_PER_SECOND: f64 = 5.0;
/// Longer than a collection of garbage takes.
const SUSTAINED: Duration = Duration::from_secs(5);

pub struct Monitor {
    child: u32,
    last: Option<Sample>,
    busy_for: Duration,
    signs: u64,
}

struct Sample {
    taken: Instant,
    processes: BTreeMap<u32, Usage>,
}

#[derive(Clone, Copy)]
struct Usage {
    ticks: u64,
    traffic: Option<[Traffic; 2]>,
}

impl Monitor {
    pub fn new(child: u32) -> Self {
        Self { child, last: None, busy_for: Duration::ZERO, signs: 0 }
    }

    pub fn sample(&mut self) -> Activity {
        self.record(Sample { taken: Instant::now(), processes: family(self.child) })
    }

    fn record(&mut self, now: Sample) -> Activity {
        if let Some(last) = self.last.take() {
            let elapsed = now.taken - last.taken;
            let mut alive = !now.processes.keys().eq(last.processes.keys());
            let mut ticks = 0;
            for (after, before) in now.processes.values().zip(last.processes.values()) {
                ticks += after.ticks.saturating_sub(before.ticks);
                alive |= match (before.traffic, after.traffic) {
                    (Some(before), Some(after)) => has_talked(before, after, elapsed),
                    // Where the kernel does not tell, doubt must not cut a healthy call short.
                    _ => after.ticks > before.ticks,
                };
            }
            let busy = ticks as f64 > BUSY_TICKS_PER_SECOND * elapsed.as_secs_f64();
            self.busy_for = if busy { self.busy_for + elapsed } else { Duration::ZERO };
            self.signs += u64::from(alive || self.busy_for >= SUSTAINED);
        }
        self.last = Some(now);
        Activity(self.signs)
    }
}

fn has_talked(before: [Traffic; 2], after: [Traffic; 2], elapsed: Duration) -> bool {
    let [read, written] = [0, 1].map(|n| Traffic {
        bytes: after[n].bytes.saturating_sub(before[n].bytes),
        calls: after[n].calls.saturating_sub(before[n].calls),
    });
    let only_wake_ups = [1, WAKE_UP_SIZE].iter().any(|size| written.bytes == size * written.calls);
    // Each wake-up is read back.
    !only_wake_ups || read.bytes > written.bytes + IDLE_READ_SIZE * (elapsed.as_secs() + 2)
}

/// A process and all its descendants.
fn family(root: u32) -> BTreeMap<u32, Usage> {
    let mut children: HashMap<u32, Vec<(u32, u64)>> = HashMap::new();
    let mut pending = Vec::new();
    for (pid, stat) in procfs::pids().filter_map(|pid| Some((pid, procfs::stat(pid)?))) {
        let list =
            if pid == root { &mut pending } else { children.entry(stat.parent).or_default() };
        list.push((pid, stat.ticks));
    }
    let mut family = BTreeMap::new();
    while let Some((pid, ticks)) = pending.pop() {
        family.insert(pid, Usage { ticks, traffic: procfs::traffic(pid) });
        pending.extend(children.remove(&pid).unwrap_or_default());
    }
    family
}
