//! Watches one process from its start to its end, and tells each call what became of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::blame::{self, Evidence};
use super::contain::{Containment, Handler, Parked};
use super::crash::{Crash, CrashKind, Failure, LostCall};
use super::launch::{GRACE, Process};
use super::process::{OpenCall, ProviderProcess, StopReason};
use super::seal::Seal;
use super::stall::{Sample, StallWatch};
use crate::crash::Role;
use crate::crash::trace::Trace;
use crate::plugin::{self, ProviderLog};

/// After a death, replies and traces that were already on their way get this long to arrive.
const SETTLE: Duration = Duration::from_millis(30);
const SAMPLE_PERIOD: Duration = Duration::from_millis(250);
const NOTICE_AFTER: Duration = Duration::from_secs(8);
const MOST_CRASHES: usize = 100;

/// Is told that a process will be ended in this long, unless one of its calls moves.
pub type StallNotice = Box<dyn Fn(Duration) + Send + Sync>;

/// What the watchers of one provider's processes share.
pub struct Supervision {
    pub log: Arc<ProviderLog>,
    pub patience: Duration,
    pub stall_notice: StallNotice,
    /// A panic has been seen to leave a lock held, so the next one is taken to do so too.
    pub leaves_locks: AtomicBool,
    /// The crashes that nobody has been told of.
    pub unreported: Mutex<Vec<Arc<Crash>>>,
}

pub struct Watcher {
    process: Arc<ProviderProcess>,
    shared: Arc<Supervision>,
    /// Contained panics whose calls are not known yet.
    untied: Vec<Option<Trace>>,
    last_panic: Option<Arc<Crash>>,
    stall: Option<StallWatch>,
    has_given_notice: bool,
}

enum WatchOutcome {
    Stopped(StopReason),
    Stalled,
}

impl Supervision {
    pub fn record(&self, crash: Crash) -> Arc<Crash> {
        let (crash, mut unreported) = (Arc::new(crash), self.unreported.lock());
        if unreported.len() < MOST_CRASHES {
            unreported.push(crash.clone());
        }
        crash
    }
}

impl Watcher {
    pub fn new(process: Arc<ProviderProcess>, shared: Arc<Supervision>) -> Self {
        let (untied, last_panic, stall, has_given_notice) = Default::default();
        Self { process, shared, untied, last_panic, stall, has_given_notice }
    }

    pub async fn watch(mut self, mut handle: Process) {
        let outcome = self.until_outcome(&mut handle).await;
        self.process.stop(StopReason::Lost);
        let process = self.process.clone();
        match outcome {
            WatchOutcome::Stopped(StopReason::Retired) => {
                // Otherwise the call that has just panicked would be sent again, and panic again.
                while process.containment.as_ref().is_some_and(Containment::owes_a_panic)
                    && let Ok(parked) = timeout(GRACE, next_panic(&process)).await
                {
                    self.on_panic(parked);
                }
                process.containment.iter().for_each(Containment::disarm);
                // A sealed process has nothing to tidy up, and could not do so.
                process.seal.iter().for_each(Seal::kill_all);
                // The server stops without answering, and the call must stay open until it has.
                let _shutdown = process.link.send_empty(plugin::SHUTDOWN);
                handle.end(GRACE).await;
                self.settle(None);
            }
            WatchOutcome::Stopped(StopReason::Lost) => {
                self.read_creates().await;
                let death = handle.post_mortem(process.containment.as_ref(), None).await;
                sleep(SETTLE).await;
                while let Ok(parked) = timeout(SETTLE, next_panic(&process)).await {
                    self.on_panic(parked);
                }
                self.settle(Some(death));
            }
            WatchOutcome::Stalled => {
                self.read_creates().await;
                handle.kill().await;
                self.settle(self.stall_crash());
            }
        }
        process.seal.iter().for_each(Seal::kill_all);
        process.state.send_modify(|state| {
            state.open.clear();
            state.has_ended = true;
        });
    }

    async fn until_outcome(&mut self, handle: &mut Process) -> WatchOutcome {
        let process = self.process.clone();
        let (mut changes, mut samples) = (process.state.subscribe(), interval(SAMPLE_PERIOD));
        samples.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (stop_reason, is_superseded, open, has_cancelled_calls) = {
                let state = changes.borrow_and_update();
                let open = state.open.len();
                (state.stop_reason, state.is_superseded, open, state.has_cancelled_calls)
            };
            if let Some(reason) = stop_reason {
                return WatchOutcome::Stopped(reason);
            } else if is_superseded && open == 0 {
                process.stop(StopReason::Retired);
            } else if !self.untied.is_empty() && self.untied.len() >= open && !has_cancelled_calls {
                // As many calls are left as panics, so those are the culprits.
                self.settle(None);
            }
            tokio::select! {
                () = handle.exited() => return WatchOutcome::Stopped(StopReason::Lost),
                _ = changes.changed() => {}
                parked = next_panic(&process) => self.on_panic(parked),
                _ = samples.tick(), if self.stall.is_some() && open > 0 => {
                    if self.has_stalled().await == Some(true) {
                        return WatchOutcome::Stalled;
                    }
                }
            }
        }
    }

    fn on_panic(&mut self, parked: Parked) {
        parked.trace.lines().for_each(|line| self.shared.log.write_trace(line));
        self.stall = Some(StallWatch::new(self.shared.patience, Instant::now()));
        let trace = Trace::parse(&parked.trace);
        let stream_id = parked.handler.as_ref().map(|handler| handler.stream_id);
        tracing::debug!(?stream_id, "contained a panic");
        match stream_id {
            Some(id) => {
                let crash = Crash { trace, kind: CrashKind::Contained, calls: Vec::new() };
                let handlers = parked.handler.as_slice();
                self.last_panic = Some(self.deliver(crash, &[(id, Role::Culprit)], handlers));
            }
            None => self.untied.push(trace),
        }
    }

    async fn has_stalled(&mut self) -> Option<bool> {
        let containment = self.process.containment.as_ref()?;
        let handlers = containment.waits().await;
        let sample = {
            let state = self.process.state.borrow();
            let newest_call = state.open.values().map(|open| open.sent).max()?;
            let was_interrupted = state.was_interrupted;
            Sample { taken: Instant::now(), handlers, newest_call, was_interrupted }
        };
        let found = self.stall.as_mut()?.assess(sample, || containment.activity());
        if found.is_locked_up && !found.stuck.is_empty() {
            self.shared.leaves_locks.store(true, Ordering::Relaxed);
        }
        self.process.state.send_modify(|state| {
            state.is_blocked = found.is_blocked;
            let before = state.open.len();
            // Dropping it tells its sender that it was abandoned.
            state.open.retain(|id, open| !(found.stuck.contains(id) && open.call.may_be_resent()));
            state.has_given_up_a_call |= state.open.len() < before;
            state.has_cancelled_calls |= state.open.len() < before;
        });
        let (waited, limit) = found.stall.unwrap_or((Duration::ZERO, Duration::MAX));
        let is_due = waited >= NOTICE_AFTER;
        if !std::mem::replace(&mut self.has_given_notice, is_due) && is_due {
            (self.shared.stall_notice)(limit.saturating_sub(waited));
        }
        Some(waited >= limit)
    }

    /// A process that ends by itself is read as it does so. This is for one that will be killed.
    async fn read_creates(&self) {
        let is_wanted = self.process.state.borrow().has_open_changes();
        if let Some(containment) = self.process.containment.as_ref().filter(|_| is_wanted) {
            containment.read_handlers().await;
        }
    }

    /// `None` if the panics behind it are not tied to their calls. Those then share all the calls.
    fn stall_crash(&self) -> Option<Crash> {
        let panic = self.last_panic.clone().filter(|_| self.untied.is_empty())?;
        let trace = panic.trace.clone();
        Some(Crash { trace, kind: CrashKind::Stalled(panic), calls: Vec::new() })
    }

    /// Ties every open call to one of the panics that have none yet, or to the `death`.
    fn settle(&mut self, death: Option<Crash>) {
        let last = self.process.containment.as_ref().map(Containment::last_moment);
        let last = last.unwrap_or_default();
        if !death.as_ref().is_some_and(|it| last.had_stray_panic || it.may_have_woken_a_handler()) {
            self.release_replies();
        }
        let contained = |trace| Crash { trace, kind: CrashKind::Contained, calls: Vec::new() };
        let crashes: Vec<_> = self.untied.drain(..).map(contained).chain(death).collect();
        let roles = {
            let state = self.process.state.borrow();
            let calls: BTreeMap<_, _> = state.open.iter().map(|(id, it)| (*id, &it.call)).collect();
            let evidence = crashes.iter().map(|crash| Evidence {
                trace: crash.trace.as_ref(),
                stream_id: last.culprit.filter(|_| matches!(crash.kind, CrashKind::Exited { .. })),
            });
            match &crashes[..] {
                [Crash { kind: CrashKind::Stalled(_), .. }] => {
                    vec![calls.into_keys().map(|id| (id, Role::Bystander)).collect()]
                }
                _ => blame::assign(&Vec::from_iter(evidence), &calls, state.stop_reason.is_none()),
            }
        };
        for (crash, roles) in crashes.into_iter().zip(roles) {
            let crash = self.deliver(crash, &roles, &last.handlers);
            self.last_panic = Some(crash);
        }
    }

    /// The replies that were being held are sound.
    fn release_replies(&self) {
        self.process.state.send_modify(|state| {
            for (_, open) in state.open.extract_if(.., |_, open| open.reply.is_some()) {
                let _ = open.outcome.send(open.reply.ok_or(Failure::Abandoned));
            }
        });
    }

    /// Fails these calls, as far as they are still open.
    fn deliver(&self, mut crash: Crash, roles: &[(u32, Role)], handlers: &[Handler]) -> Arc<Crash> {
        let mut outcomes = Vec::new();
        self.process.state.send_modify(|state| {
            for &(id, role) in roles {
                let Some(OpenCall { call, reply, outcome, .. }) = state.open.remove(&id) else {
                    continue;
                };
                let handler = handlers.iter().find(|handler| handler.stream_id == id);
                let new_object = handler.and_then(|handler| handler.new_object.clone());
                crash.calls.push(LostCall { call, role, doubtful: reply, new_object });
                outcomes.push(outcome);
            }
        });
        let crash = self.shared.record(crash);
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let _ = outcome.send(Err(Failure::Crashed(crash.clone(), index)));
        }
        crash
    }
}

async fn next_panic(process: &ProviderProcess) -> Parked {
    match &process.containment {
        Some(containment) => containment.next_panic().await,
        None => std::future::pending().await,
    }
}
