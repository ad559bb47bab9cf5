//! One connection from the CLI, which stands for one alias of a provider in one phase.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::child::Lost;
use super::seat::Seat;
use super::{Failure, Pool, Role};
use crate::protocol::{Call, Message, Reply, Rpc, Slot};

/// How often a repeatable call is sent beside others, before it is sent alone.
const TRIES_IN_COMPANY: usize = 3;
/// How many children may end under a call before it has been sent at all.
const MAX_UNSENT: usize = 20;
/// The CLI opens a phase's connections within about this time, so an alias may not have begun yet.
const START_OF_PHASE: Duration = Duration::from_millis(50);

pub struct Instance {
    pool: Arc<Pool>,
    opened: Instant,
    configured: OnceLock<Arc<Configured>>,
    /// The calls that made the child what it is, for its successors.
    setup: Mutex<Vec<Call>>,
    /// Where a suspect is tried alone, so that it proves itself and takes no other call with it.
    quarantine: Seat,
    quarantine_turn: tokio::sync::Mutex<()>,
    is_stopped: AtomicBool,
}

/// An instance with a configuration, and therefore a child of its own.
pub struct Configured {
    pub seat: Seat,
    configure: Call,
    opened: Instant,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    busy_until: Option<Instant>,
    open_ephemerals: usize,
}

impl Instance {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self {
            pool,
            opened: Instant::now(),
            configured: OnceLock::new(),
            setup: Mutex::default(),
            quarantine: Seat::default(),
            quarantine_turn: tokio::sync::Mutex::default(),
            is_stopped: false.into(),
        }
    }

    /// Sends a call, and sends it again if it died beside a crash and has no side effects.
    pub async fn send(&self, call: &Call) -> Result<Reply, Failure> {
        match call.rpc() {
            Rpc::StopProvider => return self.stop(call).await,
            Rpc::ConfigureProvider => self.take_own_seat(call),
            _ => {}
        }
        let _using = self.seat().occupy();
        let _expecting = self.pool.ledger.brakes.expect_a_create_after(call);
        let mut outcome = self.send_once(self.seat(), call).await;
        for tries in 1.. {
            let role = match &outcome {
                Err(Failure::Crashed { role, .. }) if call.may_be_resent() => *role,
                _ => break,
            };
            // A configuration has to reach the seat's own child, where it is alone anyway.
            let belongs_here = call.rpc() == Rpc::ConfigureProvider;
            match role {
                Role::Bystander if tries < TRIES_IN_COMPANY => {
                    outcome = self.send_once(self.seat(), call).await;
                }
                Role::Bystander | Role::Candidate if !belongs_here => {
                    outcome = self.send_alone(call).await;
                    break;
                }
                _ => break,
            }
        }
        self.note(call, outcome.as_ref().ok());
        outcome
    }

    fn seat(&self) -> &Seat {
        self.configured.get().map_or(&self.pool.shared, |configured| &configured.seat)
    }

    /// A process holds one configuration. The shared child has none yet, so it can be taken over.
    fn take_own_seat(&self, configure: &Call) {
        self.configured.get_or_init(|| {
            let configured = Arc::new(Configured {
                seat: Seat::with(self.pool.shared.release()),
                configure: configure.clone(),
                opened: self.opened,
                usage: Mutex::default(),
            });
            self.pool.enrol(&configured);
            configured
        });
    }

    async fn send_alone(&self, call: &Call) -> Result<Reply, Failure> {
        let using = self.quarantine.occupy();
        let _turn = self.quarantine_turn.lock().await;
        let outcome = self.send_once(&self.quarantine, call).await;
        drop(using);
        if self.quarantine.is_idle() {
            self.quarantine.retire();
        }
        outcome
    }

    async fn send_once(&self, seat: &Seat, call: &Call) -> Result<Reply, Failure> {
        let (brakes, arrived) = (&self.pool.ledger.brakes, tokio::time::Instant::now());
        let (mut turn, mut is_replacement, mut has_waited) = (None, false, false);
        let mut unsent = 0;
        // Anything can happen during a wait, so each wait is followed by every check again.
        while unsent < MAX_UNSENT {
            // The Stop that overtook this change would never reach it.
            if call.is_change() && has_waited && self.is_stopped.load(Ordering::Relaxed) {
                return Err(Failure::Interrupted);
            }
            has_waited = true;
            if !is_replacement && brakes.has_stopped(call) {
                // Its rivals need turns to be planned.
                turn = None;
                is_replacement = brakes.completes_a_replacement(call, arrived).await;
                if !is_replacement {
                    return Err(Failure::Refused);
                }
            } else if let Some(child) = seat.child_to_outwait(call) {
                child.until_ended().await;
            } else if turn.is_none() && brakes.needs_turn(call) {
                turn = Some(brakes.turn().await);
            } else if let Some(child) = seat.ready_child(&self.pool, call.rpc()) {
                match child.exchange(call).await {
                    Ok(reply) => {
                        brakes.note(call, &reply);
                        return Ok(reply);
                    }
                    Err(Lost::Failed(failure)) => return Err(failure),
                    Err(Lost::Unsent) => unsent += 1,
                }
            } else {
                seat.child(&self.pool, &self.setup, call.rpc()).await?;
                unsent += 1;
            }
        }
        Err(Failure::Unavailable)
    }

    /// Stop goes to every child that is serving this instance, and starts none.
    async fn stop(&self, call: &Call) -> Result<Reply, Failure> {
        self.is_stopped.store(true, Ordering::Relaxed);
        let children = [self.quarantine.children(), self.seat().children()].concat();
        let outcomes = join_all(children.iter().map(|child| child.exchange(call))).await;
        let answer = outcomes.into_iter().rev().find_map(Result::ok);
        Ok(answer.unwrap_or_else(|| Reply::ok(call.method, Message::default())))
    }

    fn note(&self, call: &Call, reply: Option<&Reply>) {
        let succeeded = || reply.is_some_and(|reply| !reply.is_error());
        if matches!(call.rpc(), Rpc::ConfigureProvider | Rpc::ConfigureStateStore) && succeeded() {
            let mut setup = self.setup.lock();
            setup.retain(|earlier| earlier.rpc() != call.rpc());
            setup.push(call.clone());
        }
        let Some(configured) = self.configured.get() else { return };
        let mut usage = configured.usage.lock();
        match call.rpc() {
            Rpc::OpenEphemeralResource if succeeded() => usage.open_ephemerals += 1,
            Rpc::CloseEphemeralResource => {
                usage.open_ephemerals = usage.open_ephemerals.saturating_sub(1)
            }
            // A state store serves the whole command, and may hold its lock in memory.
            Rpc::ConfigureStateStore => usage.open_ephemerals += 1,
            _ => {}
        }
        let leeway =
            if call.rpc() == Rpc::ConfigureProvider { START_OF_PHASE } else { Duration::ZERO };
        usage.busy_until = Some(Instant::now() + leeway);
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.quarantine.retire();
        if let Some(configured) = self.configured.get() {
            configured.seat.retire();
        }
    }
}

impl Configured {
    /// Whether it has a child that holds nothing open, and whose work was over before the CLI
    /// opened the newcomer's connection.
    pub fn was_done_before(&self, newcomer: &Self) -> bool {
        let usage = self.usage.lock();
        self.seat.is_idle()
            && self.seat.sound_child().is_some()
            && usage.open_ephemerals == 0
            && usage.busy_until.is_some_and(|last| last < newcomer.opened)
    }

    /// The rest of the request, such as the CLI's capabilities, can differ between phases.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.configure.field(Slot::Config) == other.configure.field(Slot::Config)
    }

    /// A configuration with unknown values serves only a plan, and has no twin in the apply.
    pub fn is_provisional(&self) -> bool {
        let config =
            || self.configure.value(Slot::Config, &self.configure.schema.as_ref()?.ty)?.ok();
        config().is_some_and(|config| !config.is_wholly_known())
    }
}
