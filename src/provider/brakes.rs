//! What a crash changes for the rest of the command, so that one crash does not become many.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio::time::Instant;

use super::vacancies::Vacancies;
use super::{Incident, Role};
use crate::crash::trace::Class;
use crate::protocol::{Call, Flow, Operation, Reply, Rpc};

#[derive(Default)]
pub struct Brakes {
    /// The types whose changes are refused.
    stopped: Mutex<HashSet<String>>,
    /// The types that have lost changes to some other call's crash.
    harmed: Mutex<HashSet<String>>,
    vacancies: Vacancies,
    is_serial: AtomicBool,
    turn: tokio::sync::Mutex<()>,
}

fn changed_type(call: &Call) -> Option<&str> {
    call.type_name().filter(|_| call.rpc() == Rpc::ApplyResourceChange)
}

impl Brakes {
    pub fn engage(&self, incident: &Incident) {
        let mut harmed = HashSet::new();
        for (call, role) in &incident.calls {
            match role {
                Role::Bystander => harmed.extend(changed_type(call)),
                Role::Culprit | Role::Candidate => self.stop_changes_like(call),
            }
        }
        // Reads and plans are never refused, so they could end one child after another, each with
        // new changes in it.
        let is_again = |name: &String| !self.harmed.lock().insert(name.clone());
        self.stopped.lock().extend(harmed.into_iter().map(str::to_owned).filter(is_again));

        if incident.trace.as_ref().is_some_and(|trace| trace.class == Class::ConcurrentMapAccess) {
            self.is_serial.store(true, Ordering::Relaxed);
        }
    }

    pub fn stop_changes_like(&self, call: &Call) {
        self.stopped.lock().extend(changed_type(call).map(str::to_owned));
    }

    pub fn has_stopped(&self, call: &Call) -> bool {
        changed_type(call).is_some_and(|name| self.stopped.lock().contains(name))
    }

    /// Whether a change that has been stopped may pass after all. This may take some seconds.
    pub async fn completes_a_replacement(&self, call: &Call, arrived: Instant) -> bool {
        call.operation() == Some(Operation::Create) && self.vacancies.fill(call, arrived).await
    }

    /// The CLI validates and plans each create just before it sends it, which is slow if a child
    /// has to start. No replacement's pass is given away while the result is kept.
    pub fn expect_a_create_after(&self, call: &Call) -> Option<Arc<()>> {
        let may_precede =
            matches!(call.rpc(), Rpc::ValidateResourceConfig | Rpc::PlanResourceChange);
        may_precede.then(|| self.vacancies.prolong(call))?
    }

    pub fn note(&self, call: &Call, reply: &Reply) {
        self.expect_a_create_after(call);
        let is_delete = changed_type(call).is_some() && call.operation() == Some(Operation::Delete);
        if is_delete && !reply.is_error() {
            self.vacancies.open(call);
        }
    }

    /// Whether the call has to wait for its turn. An opaque stream may never end, so it takes none.
    pub fn needs_turn(&self, call: &Call) -> bool {
        self.is_serial.load(Ordering::Relaxed) && call.method.flow != Flow::Opaque
    }

    pub async fn turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }
}
