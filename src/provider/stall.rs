//! Decides, from samples of its handlers, whether a process that has panicked can go on. The panic
//! may have left a lock held, for which other calls then wait for ever.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::contain::{Activity, HandlerWait, Wait};
use crate::environment::Environment;

/// A call without side effects is sent elsewhere after waiting this long for a lock.
const STUCK: Duration = Duration::from_secs(1);
/// Or after this long in any wait, since it may be polling for what the panic left undone.
const OVERDUE: Duration = Duration::from_secs(15);
/// A goroutine in the background, such as one that renews a token, may hold a lock for a while.
const LOCKED_UP: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_secs(300);
/// After Stop, healthy calls are cancelled and return quickly.
const AFTER_INTERRUPT: Duration = Duration::from_secs(10);

/// How long calls may wait for other goroutines while the process shows no sign of life.
pub fn patience(env: &Environment) -> Duration {
    let seconds = env.text("TFBRACE_STALL_SECONDS").and_then(|text| text.trim().parse().ok());
    seconds.map_or(SILENCE, Duration::from_secs)
}

pub struct StallWatch {
    patience: Duration,
    /// By goroutine, with the time since which it has been so.
    handlers: HashMap<u64, (HandlerWait, Instant)>,
    /// By goroutine, when it was first seen.
    first_seen: HashMap<u64, Instant>,
    /// Since the last panic, a call that waited for a lock has got it.
    has_moved: bool,
    activity: (Activity, Instant),
}

pub struct Sample {
    pub taken: Instant,
    /// `None` if they could not be read.
    pub handlers: Option<Vec<HandlerWait>>,
    pub newest_call: Instant,
    pub was_interrupted: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Assessment {
    /// The streams of the calls that have waited for too long.
    pub stuck: BTreeSet<u32>,
    /// Some call waits for a lock, and nothing shows that locks are changing hands.
    pub is_blocked: bool,
    /// Every call waits for a lock.
    pub is_locked_up: bool,
    /// How long no call has been at work, and after how long the process is to be ended.
    pub stall: Option<(Duration, Duration)>,
}

impl StallWatch {
    /// Start a new one at each panic.
    pub fn new(patience: Duration, now: Instant) -> Self {
        let activity = (Activity::default(), now);
        Self {
            patience,
            handlers: HashMap::new(),
            first_seen: HashMap::new(),
            has_moved: false,
            activity,
        }
    }

    pub fn assess(&mut self, sample: Sample, activity: impl FnOnce() -> Activity) -> Assessment {
        let now = sample.taken;
        let mut before = std::mem::take(&mut self.handlers);
        for handler in sample.handlers.iter().flatten() {
            self.first_seen.entry(handler.goroutine).or_insert(now);
            let same = before.get(&handler.goroutine).filter(|(known, _)| known == handler);
            let since = same.is_some().then(|| before.remove(&handler.goroutine)).flatten();
            self.handlers.insert(handler.goroutine, since.unwrap_or((*handler, now)));
        }
        let is_locked = |(handler, _): &&(HandlerWait, Instant)| handler.wait == Wait::Locked;
        self.has_moved |= sample.handlers.is_some() && before.values().any(|it| is_locked(&it));

        let locked = || self.handlers.values().filter(is_locked);
        let is_stuck = |it: &&(HandlerWait, Instant)| {
            let first_seen = self.first_seen.get(&it.0.goroutine);
            is_locked(it) && now - it.1 >= STUCK
                || first_seen.is_some_and(|at| now - *at >= OVERDUE)
        };
        let stuck = self.handlers.values().filter(is_stuck);
        let stuck = stuck.filter_map(|(handler, _)| handler.stream_id).collect();
        let is_blocked = !self.has_moved && locked().next().is_some();
        let most_hopeful = match sample.handlers {
            Some(_) => self.handlers.values().map(|it| it.0.wait).min().unwrap_or(Wait::Locked),
            None => Wait::Unclear,
        };
        let since = self.handlers.values().map(|it| it.1).fold(sample.newest_call, Instant::max);
        let patience = match sample.was_interrupted {
            true => self.patience.min(AFTER_INTERRUPT),
            false => self.patience,
        };
        let stall = match most_hopeful {
            Wait::Working => None,
            Wait::Locked => Some((now - since, patience.min(LOCKED_UP))),
            Wait::Unclear => Some((now - since.max(self.last_alive(now, activity())), patience)),
        };
        Assessment { stuck, is_blocked, is_locked_up: most_hopeful == Wait::Locked, stall }
    }

    fn last_alive(&mut self, now: Instant, activity: Activity) -> Instant {
        if self.activity.0 != activity {
            self.activity = (activity, now);
        }
        self.activity.1
    }
}

#[cfg(test)]
mod tests {
    use super::Wait::*;
    use super::*;

    /// Each sample is a second, and the wait and turns of each handler. The last one's assessment.
    fn after(samples: &[(u64, &[(Wait, u64)])], is_alive: bool) -> Assessment {
        let start = Instant::now();
        let mut watch = StallWatch::new(SILENCE, start);
        let assess = |&(second, waits): &(u64, &[(Wait, u64)])| {
            let handler = |(n, &(wait, turns)): (u32, _)| HandlerWait {
                goroutine: n.into(),
                stream_id: Some(n),
                wait,
                turns,
            };
            let sample = Sample {
                taken: start + Duration::from_secs(second),
                handlers: Some((0..).zip(waits).map(handler).collect()),
                newest_call: start,
                was_interrupted: false,
            };
            watch.assess(sample, || Activity(if is_alive { second } else { 0 }))
        };
        samples.iter().map(assess).fold(Assessment::default(), |_, last| last)
    }

    fn stall(seconds: u64, limit: Duration) -> Option<(Duration, Duration)> {
        Some((Duration::from_secs(seconds), limit))
    }

    #[test]
    fn calls_that_all_wait_for_locks_are_stalled_whatever_else_goes_on() {
        let locked = &[(Locked, 0), (Locked, 0)][..];
        assert_eq!(after(&[(0, locked), (20, locked)], true).stall, stall(20, LOCKED_UP));
    }

    #[test]
    fn a_queue_behind_a_silent_call_is_never_stalled() {
        let queue = &[(Working, 0), (Locked, 0)][..];
        let expected =
            Assessment { stuck: [0, 1].into(), is_blocked: true, ..Assessment::default() };
        assert_eq!(after(&[(0, queue), (9000, queue)], false), expected);
    }

    #[test]
    fn a_call_that_has_run_between_two_waits_is_not_stuck() {
        let seen = after(&[(0, &[(Locked, 0)]), (10, &[(Locked, 1)])], false);
        assert_eq!(
            (seen.stuck, seen.is_blocked, seen.stall),
            ([].into(), false, stall(0, LOCKED_UP))
        );
    }

    #[test]
    fn a_call_that_polls_is_stuck_only_when_it_is_overdue() {
        let stuck = |end| after(&[(0, &[(Working, 0)]), (end, &[(Working, 1)])], true).stuck.len();
        assert_eq!([stuck(10), stuck(20)], [0, 1]);
    }

    #[test]
    fn an_unclear_wait_is_stalled_only_in_silence() {
        let waits = &[(Unclear, 0), (Locked, 0)][..];
        assert_eq!(after(&[(0, waits), (400, waits)], true).stall, stall(0, SILENCE));
        assert_eq!(after(&[(0, waits), (400, waits)], false).stall, stall(400, SILENCE));
    }
}
