//! The last lines of a command in which a provider crashed. The CLI prints errors in any order, so
//! the one that matters may come after many refusals.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::filing::Filed;
use super::loss::Loss;
use super::phrases::{doing, quoted};
use crate::crash::{self, Outcome, Role};
use crate::protocol::{Call, Operation, Reply, Rpc};
use crate::proxy::concern::{Concern, Next};

/// Of the crashes, and of the items on one line.
const MOST_LISTED: usize = 5;

#[derive(Default)]
pub struct Summary(Mutex<Vec<FailedCall>>);

struct FailedCall {
    /// Identifies the call through every layer's edits.
    head: Arc<http::request::Parts>,
    /// The type of a changed resource, and otherwise what the call was doing.
    subject: String,
    outcome: Outcome,
    id: Option<String>,
    /// Its fingerprint and what to say of it, unless the call was a bystander.
    crash: Option<(String, String)>,
    is_refresh: bool,
    /// The report of the crash, if that was in this call.
    own_report: Option<Arc<Filed>>,
    has_cure: bool,
}

/// As the top layer, it forgets a failure that a rule has made good.
impl Concern for Summary {
    async fn handle(&self, call: Call, next: &Next) -> Reply {
        let head = call.head.clone();
        let reply = next.send(call).await;
        let made_good = {
            let mut entries = self.0.lock();
            let last = entries.iter().rposition(|entry| Arc::ptr_eq(&entry.head, &head));
            last.filter(|_| !reply.is_error()).map(|index| entries.remove(index))
        };
        // Only `keep_state` makes good a refresh that has crashed.
        if let Some(FailedCall { is_refresh: true, own_report: Some(filed), .. }) = made_good {
            filed.note_state_kept();
        }
        reply
    }
}

impl Summary {
    pub fn note_unsent(&self, call: &Call) {
        self.0.lock().push(FailedCall::of(call, Outcome::NeverSent));
    }

    pub fn note_lost(&self, call: &Call, role: Role, loss: &Loss, filed: &Arc<Filed>) {
        let report = &filed.report;
        let place = report.trace.as_ref().and_then(|trace| trace.top());
        let place = place.map(|top| format!(", in {}", crash::place(top))).unwrap_or_default();
        let when = match role {
            Role::Culprit => format!("while {}", doing(call)),
            _ => "in one of several calls".into(),
        };
        let crash = (report.fingerprint.clone(), format!("{when}{place}"));
        // Only a create's object is tainted. An update that was recorded may still be incomplete.
        let outcome = match (loss.outcome, call.operation()) {
            (Outcome::Recorded, Some(Operation::Update)) => Outcome::MaybeChanged,
            (outcome, _) => outcome,
        };
        self.0.lock().push(FailedCall {
            id: loss.id.clone(),
            crash: (role != Role::Bystander).then_some(crash),
            is_refresh: call.rpc() == Rpc::ReadResource && !call.follows_import,
            own_report: (role == Role::Culprit).then(|| filed.clone()),
            has_cure: report.accused().any(|it| it.suspects.iter().any(|it| it.is_droppable())),
            ..FailedCall::of(call, outcome)
        });
    }

    /// `None` if no call was lost to a crash.
    pub fn text(&self, provider: &str, cli: &str) -> Option<String> {
        let entries = std::mem::take(&mut *self.0.lock());
        entries
            .iter()
            .find(|entry| entry.outcome != Outcome::NeverSent || entry.crash.is_some())?;
        let mut lines = vec![format!("{provider} crashed. In short:")];
        let crashes = count(entries.iter().filter_map(|entry| entry.crash.clone()));
        for ((fingerprint, text), times) in crashes.iter().take(MOST_LISTED) {
            let times = if *times > 1 { format!(" ({times} calls)") } else { String::new() };
            lines.push(format!("Crashed {text}: {fingerprint}{times}"));
        }
        for (outcome, label) in [
            (Outcome::Recorded, "Recorded, to be replaced unless you untaint it"),
            (Outcome::Created, "Created, but not in the state"),
            (Outcome::MaybeCreated, "Perhaps created, and not in the state"),
            (Outcome::MaybeChanged, "Perhaps changed or deleted"),
            (Outcome::Unknown, "Outcome unknown"),
            (Outcome::NeverSent, "Not started"),
        ] {
            let these = entries.iter().filter(|entry| entry.outcome == outcome);
            lines.extend(list(these).map(|items| format!("{label}: {items}")));
        }
        lines.extend(next_steps(&entries, cli).into_iter().map(|step| format!("Next: {step}")));
        Some(lines.join("\n  "))
    }
}

impl FailedCall {
    fn of(call: &Call, outcome: Outcome) -> Self {
        let is_object = outcome != Outcome::NeverSent && call.rpc() == Rpc::ApplyResourceChange;
        let type_name = call.type_name().filter(|_| is_object).map(str::to_owned);
        let (id, crash, is_refresh, own_report, has_cure) = Default::default();
        let (head, subject) = (call.head.clone(), type_name.unwrap_or_else(|| doing(call)));
        Self { head, subject, outcome, id, crash, is_refresh, own_report, has_cure }
    }
}

fn count<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn list<'a>(entries: impl Iterator<Item = &'a FailedCall>) -> Option<String> {
    let counts = count(entries.map(|entry| match &entry.id {
        Some(id) => format!("{} {}", entry.subject, quoted(id)),
        None => entry.subject.clone(),
    }));
    let item = |(name, times): (&String, &usize)| match times {
        1 => name.clone(),
        _ => format!("{name} ({times})"),
    };
    let more: usize = counts.values().skip(MOST_LISTED).sum();
    let more = (more > 0).then(|| format!("and {more} more"));
    let items: Vec<_> = counts.iter().take(MOST_LISTED).map(item).chain(more).collect();
    (!items.is_empty()).then(|| items.join(", "))
}

fn next_steps(entries: &[FailedCall], cli: &str) -> Vec<String> {
    let outcomes = BTreeSet::from_iter(entries.iter().map(|entry| entry.outcome));
    let crashed = || entries.iter().filter(|entry| entry.crash.is_some());
    let mut steps = Vec::new();
    if outcomes.contains(&Outcome::Created) || outcomes.contains(&Outcome::MaybeCreated) {
        steps.push("deal with each object that the state lacks, as its error says".into());
    }
    if outcomes.contains(&Outcome::Recorded) {
        steps.push(format!("`{cli} untaint ADDRESS` keeps a recorded object"));
    }
    steps.push(if crashed().any(|entry| entry.has_cure) {
        "`tfbrace fix` offers a rule that avoids the crash".into()
    } else if crashed().any(|entry| entry.is_refresh) {
        "`tfbrace fix --allow-stale` lets the other resources be planned".into()
    } else {
        "`tfbrace fix` says what is known, and `tfbrace triage` lists the reports".into()
    });
    steps
}
