//! The turns of one connection's calls. `machine.rs` has the rules, and this has calls wait on them.

mod machine;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use self::machine::{CallId, Decision, Event, Machine};
pub use self::machine::{CallKind, Refusal};
use crate::protocol::{Call, Rpc};

#[derive(Default)]
pub struct Admission(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    machine: Machine,
    last_id: CallId,
    waiting: HashMap<CallId, oneshot::Sender<Result<(), Refusal>>>,
}

/// Leave to send one call. The call counts as running until this is dropped.
pub struct Turn<'a> {
    admission: &'a Admission,
    id: CallId,
    orphaned_by: Option<u64>,
}

impl CallKind {
    pub fn of(call: &Call) -> Self {
        Self {
            rpc: call.rpc(),
            type_name: call.type_name().unwrap_or_default().to_owned(),
            operation: (call.rpc() == Rpc::ApplyResourceChange).then(|| call.operation()).flatten(),
            is_change: call.is_change(),
        }
    }
}

impl Admission {
    pub async fn admit(&self, kind: CallKind, runs_alone: bool) -> Result<Turn<'_>, Refusal> {
        let (sender, mut decision) = oneshot::channel();
        let id = {
            let mut queue = self.0.lock();
            queue.last_id += 1;
            let id = queue.last_id;
            queue.waiting.insert(id, sender);
            id
        };
        let turn = Turn { admission: self, id, orphaned_by: None };
        self.on(Event::Arrived { id, kind, runs_alone });
        loop {
            let deadline = self.0.lock().machine.next_deadline().unwrap_or_else(Instant::now);
            match timeout_at(deadline, &mut decision).await {
                Ok(decision) => return decision.unwrap_or(Err(Refusal::NoTurn)).map(|()| turn),
                Err(_) => self.on(Event::TimePassed),
            }
        }
    }

    pub fn note_death(&self, suspects: Vec<CallKind>, of_a_race: bool) {
        self.on(Event::Died { suspects, of_a_race });
    }

    pub fn interrupt(&self) {
        self.on(Event::Interrupted);
    }

    fn on(&self, event: Event) {
        let mut queue = self.0.lock();
        for (id, decision) in queue.machine.on(event, Instant::now()) {
            let answer = match decision {
                Decision::Send => Ok(()),
                Decision::Refuse(refusal) => Err(refusal),
                Decision::Wait => continue,
            };
            queue.waiting.remove(&id).map(|sender| sender.send(answer));
        }
    }
}

impl Turn<'_> {
    /// Until this turn ends, no change starts.
    pub fn note_crash(&self) {
        self.admission.on(Event::Crashed(self.id));
    }

    pub fn note_orphan(&mut self, crash: u64) {
        self.orphaned_by = Some(crash);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.admission.0.lock().waiting.remove(&self.id);
        self.admission.on(Event::Finished { id: self.id, orphaned_by: self.orphaned_by });
    }
}
