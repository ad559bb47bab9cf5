//! Decides which calls of one connection are sent, so that one crash does not become many.
//!
//! - A crash that can have orphaned nothing stops nothing.
//! - After a crash that may have orphaned an object, deletes of its type are refused, since a
//!   delete may begin a replacement. After a second, all changes to the type are.
//! - If that first crash cost several objects, creates of the type go one at a time. So a type
//!   loses at most one object more than were in flight.
//! - A kind of call that has ended the process does not run beside a change again, unless a
//!   replacement would otherwise stop half way.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use crate::protocol::{Operation, Rpc};

/// The longest wait for a turn while no call finishes. The call that has the turn may be polling
/// for the result of one that waits.
pub const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub type CallId = u64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallKind {
    pub rpc: Rpc,
    pub type_name: String,
    /// Only of a change to a resource.
    pub operation: Option<Operation>,
    pub is_change: bool,
}

pub enum Event {
    Arrived {
        id: CallId,
        kind: CallKind,
        /// It is being sent again, to find out whether it is what ends the process.
        runs_alone: bool,
    },
    /// The process has ended, perhaps because of a call of one of these kinds.
    Died {
        suspects: Vec<CallKind>,
        of_a_race: bool,
    },
    /// The call was lost, and it is not known yet what became of its object.
    Crashed(CallId),
    /// The call was answered, or given up. Calls that were lost to one crash name the same number.
    Finished {
        id: CallId,
        orphaned_by: Option<u64>,
    },
    Interrupted,
    TimePassed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Send,
    Wait,
    Refuse(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A delete, after a create of its type may have left an orphan.
    DeleteAfterOrphan,
    TwoOrphans,
    /// It had to wait for a call that did not finish.
    NoTurn,
    Interrupted,
}

#[derive(Default)]
pub struct Machine {
    running: Vec<Entry>,
    /// In order of arrival.
    waiting: Vec<Entry>,
    /// By resource type, the crash behind each object that may be orphaned.
    orphans: HashMap<String, Vec<u64>>,
    suspects: HashSet<CallKind>,
    has_raced: bool,
    /// The types of which a delete has been sent since a death.
    deleted: HashSet<String>,
    is_interrupted: bool,
}

struct Entry {
    id: CallId,
    kind: CallKind,
    runs_alone: bool,
    has_crashed: bool,
    deadline: Instant,
}

impl Machine {
    /// Returns a decision for each call that has arrived and has not been sent or refused yet.
    pub fn on(&mut self, event: Event, now: Instant) -> Vec<(CallId, Decision)> {
        let deadline = now + LONGEST_WAIT;
        match event {
            Event::Arrived { id, kind, runs_alone } => {
                self.waiting.push(Entry { id, kind, runs_alone, has_crashed: false, deadline });
            }
            Event::Died { suspects, of_a_race } => {
                self.suspects.extend(suspects);
                self.has_raced |= of_a_race;
            }
            Event::Crashed(id) => {
                self.running.iter_mut().for_each(|entry| entry.has_crashed |= entry.id == id);
            }
            Event::Finished { id, orphaned_by } => {
                self.waiting.retain(|entry| entry.id != id);
                if let Some(entry) = self.running.extract_if(.., |entry| entry.id == id).next() {
                    self.waiting.iter_mut().for_each(|waiting| waiting.deadline = deadline);
                    if let Some(crash) = orphaned_by {
                        self.orphans.entry(entry.kind.type_name).or_default().push(crash);
                    }
                }
            }
            Event::Interrupted => self.is_interrupted = true,
            Event::TimePassed => {}
        }
        let queue = std::mem::take(&mut self.waiting);
        queue.into_iter().map(|entry| (entry.id, self.place(entry, now))).collect()
    }

    /// When to send [`Event::TimePassed`].
    pub fn next_deadline(&self) -> Option<Instant> {
        self.waiting.iter().map(|entry| entry.deadline).min()
    }

    fn place(&mut self, entry: Entry, now: Instant) -> Decision {
        let decision = self.decide(&entry, now);
        match decision {
            Decision::Send => {
                let has_died = self.has_raced || !self.suspects.is_empty();
                if has_died && entry.kind.operation == Some(Operation::Delete) {
                    self.deleted.insert(entry.kind.type_name.clone());
                }
                self.running.push(entry);
            }
            Decision::Wait => self.waiting.push(entry),
            Decision::Refuse(_) => {}
        }
        decision
    }

    fn decide(&self, entry: &Entry, now: Instant) -> Decision {
        let crashes = self.orphans_of(entry).iter().collect::<HashSet<_>>().len();
        let ahead = self.running.iter().chain(&self.waiting);
        let mut in_the_way = ahead.filter(|other| self.conflict(entry, other)).peekable();
        match (entry.kind.operation, crashes) {
            (Some(_), 2..) => Decision::Refuse(Refusal::TwoOrphans),
            (Some(Operation::Delete), 1) => Decision::Refuse(Refusal::DeleteAfterOrphan),
            _ if in_the_way.peek().is_none() => Decision::Send,
            _ if self.is_interrupted => Decision::Refuse(Refusal::Interrupted),
            _ if now < entry.deadline => Decision::Wait,
            _ if self.may_replace(entry) => Decision::Send,
            _ if entry.kind.is_change || in_the_way.any(|other| other.kind.is_change) => {
                Decision::Refuse(Refusal::NoTurn)
            }
            // No change is at stake.
            _ => Decision::Send,
        }
    }

    /// The stock CLI would never have sent the delete, so to refuse this would lose more than it.
    fn may_replace(&self, entry: &Entry) -> bool {
        let is_of_replacement = entry.kind.operation == Some(Operation::Create)
            || entry.kind.rpc == Rpc::PlanResourceChange
            || entry.kind.rpc == Rpc::ValidateResourceConfig;
        is_of_replacement
            && self.deleted.contains(&entry.kind.type_name)
            && self.orphans_of(entry).len() <= 1
    }

    fn conflict(&self, a: &Entry, b: &Entry) -> bool {
        let endangers = |a: &Entry, b: &Entry| {
            a.runs_alone || b.kind.is_change && (a.has_crashed || self.suspects.contains(&a.kind))
        };
        let are_risky_creates = a.kind.operation == Some(Operation::Create)
            && a.kind == b.kind
            && self.orphans_of(a).len() > 1;
        self.has_raced || are_risky_creates || endangers(a, b) || endangers(b, a)
    }

    fn orphans_of(&self, entry: &Entry) -> &[u64] {
        self.orphans.get(&entry.kind.type_name).map_or(&[], Vec::as_slice)
    }
}
