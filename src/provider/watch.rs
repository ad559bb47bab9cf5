//! Watches one child from its start to its end, and tells each call what befell it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{interval, sleep, timeout};

use super::blame::{self, Evidence};
use super::child::{Child, Fate};
use super::contain::Parked;
use super::drain::{Drain, SAMPLE_PERIOD};
use super::launch::{GRACE, Process};
use super::pool::Ledger;
use super::{Ending, Failure, Incident};
use crate::crash::trace::Trace;
use crate::plugin::{self, ProviderLog};

/// After a death, replies and traces that were already on their way get this long to arrive.
const SETTLE: Duration = Duration::from_millis(30);

pub struct Watcher {
    pub child: Arc<Child>,
    pub ledger: Arc<Ledger>,
    pub log: Arc<ProviderLog>,
    pub patience: Duration,
}

/// A contained panic.
struct Panic {
    trace: Option<Trace>,
    stream_id: Option<u32>,
}

#[derive(PartialEq)]
enum Finale {
    Retired,
    Lost,
    /// Every call that is left has panicked.
    Drained,
    Stalled,
}

impl Watcher {
    pub async fn watch(self, mut process: Process) {
        let mut panics = Vec::new();
        let finale = self.until_finale(&mut process, &mut panics).await;
        self.child.seal(Fate::Lost);
        let death = match finale {
            Finale::Retired => {
                // The server stops without answering, and the call must stay open until it has.
                let _shutdown = self.child.link.send_empty(plugin::SHUTDOWN);
                process.end(GRACE).await;
                None
            }
            Finale::Drained | Finale::Stalled => {
                process.kill().await;
                None
            }
            Finale::Lost => {
                let death = process.post_mortem(None).await;
                sleep(SETTLE).await;
                while let Ok(parked) = timeout(SETTLE, self.next_panic()).await {
                    panics.push(self.examine(&parked));
                }
                Some(death)
            }
        };
        self.settle(panics, death, &finale);
        self.child.ended.send_replace(true);
    }

    async fn until_finale(&self, process: &mut Process, panics: &mut Vec<Panic>) -> Finale {
        let mut drain = None;
        let mut samples = interval(SAMPLE_PERIOD);
        samples.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                () = process.exited() => return Finale::Lost,
                () = self.child.changed.notified() => {}
                parked = self.next_panic() => panics.push(self.examine(&parked)),
                _ = samples.tick(), if !panics.is_empty() => {
                    if self.has_stalled(&mut drain, panics.len()) {
                        return Finale::Stalled;
                    }
                }
            }
            let fate = self.child.state.lock().fate;
            match fate {
                Some(Fate::Retired) => return Finale::Retired,
                Some(Fate::Lost) => return Finale::Lost,
                None if self.only_culprits_remain(panics) => return Finale::Drained,
                None => {}
            }
        }
    }

    async fn next_panic(&self) -> Parked {
        match &self.child.containment {
            Some(containment) => containment.next_panic().await,
            None => std::future::pending().await,
        }
    }

    fn examine(&self, parked: &Parked) -> Panic {
        parked.trace.lines().for_each(|line| self.log.write_trace(line));
        let state = self.child.state.lock();
        let streams: Vec<_> = state.flights.keys().chain(&state.cancelled).copied().collect();
        let stream_id = self.child.containment.as_ref().and_then(|c| c.stream_id(parked, &streams));
        let panic = Panic { trace: Trace::parse(&parked.trace), stream_id };
        tracing::debug!(?stream_id, in_flight = state.flights.len(), "contained a panic");

        // Other aliases go on during the drain, so they learn of the type as soon as it is clear.
        let calls = state.flights.iter().map(|(id, flight)| (*id, &flight.call));
        let candidates = panic.evidence().candidates(calls);
        let mut suspects = candidates.iter().filter_map(|id| Some(&state.flights.get(id)?.call));
        if let Some(first) = suspects.next()
            && suspects
                .all(|call| (call.rpc(), call.type_name()) == (first.rpc(), first.type_name()))
        {
            self.ledger.brakes.stop_changes_like(first);
        }
        panic
    }

    /// Elimination is the proof: as many calls are left as goroutines are parked. A panic that may
    /// have come from a cancelled call proves nothing about the open ones.
    fn only_culprits_remain(&self, panics: &[Panic]) -> bool {
        let state = self.child.state.lock();
        let is_of_open_call = |panic: &&Panic| {
            state.cancelled.is_empty()
                || panic.stream_id.is_some_and(|id| state.flights.contains_key(&id))
        };
        !panics.is_empty() && panics.iter().filter(is_of_open_call).count() >= state.flights.len()
    }

    fn has_stalled(&self, drain: &mut Option<Drain>, parked: usize) -> bool {
        self.child.containment.as_ref().is_some_and(|containment| {
            let drain = drain.get_or_insert_with(|| Drain::begin(containment, self.patience));
            let state = self.child.state.lock();
            // The handler of a cancelled call may be among those that wait.
            let is_locked_up = state.cancelled.is_empty()
                && parked + containment.handlers_waiting_for_a_lock() >= state.flights.len();
            drain.has_stalled(containment, is_locked_up, state.is_stopped)
        })
    }

    fn settle(&self, panics: Vec<Panic>, death: Option<Incident>, finale: &Finale) {
        let (mut flights, cancelled) = {
            let mut state = self.child.state.lock();
            (std::mem::take(&mut state.flights), std::mem::take(&mut state.cancelled))
        };
        if !death.as_ref().is_some_and(Incident::may_have_woken_a_handler) {
            flights.retain(|_, flight| !flight.is_answered);
        }
        let calls: BTreeMap<_, _> =
            flights.iter().map(|(id, flight)| (*id, &flight.call)).collect();
        let (of_cancelled, panics): (Vec<_>, Vec<_>) = panics
            .into_iter()
            .partition(|panic| panic.stream_id.is_some_and(|id| cancelled.contains(&id)));
        let of_death =
            death.iter().map(|death| Evidence { trace: death.trace.as_ref(), stream_id: None });
        let evidence: Vec<_> = panics.iter().map(Panic::evidence).chain(of_death).collect();
        let roles = blame::assign(&evidence, &calls, *finale == Finale::Drained);

        let stalled = *finale == Finale::Stalled;
        let contained = |panic: Panic| Incident {
            trace: panic.trace,
            ending: Ending::Contained { stalled },
            calls: Vec::new(),
        };
        let incidents = panics.into_iter().map(contained).chain(death);
        let incidents = incidents.chain(of_cancelled.into_iter().map(contained));
        let bystanders = || calls.keys().map(|id| (*id, super::Role::Bystander)).collect();
        let roles = if roles.is_empty() { vec![bystanders()] } else { roles };

        let mut verdicts = Vec::new();
        for (mut incident, roles) in
            incidents.zip(roles.into_iter().chain(std::iter::repeat(Vec::new())))
        {
            incident.calls = roles
                .iter()
                .filter_map(|(id, role)| Some(((*calls.get(id)?).clone(), *role)))
                .collect();
            let incident = self.ledger.record(incident);
            verdicts.extend(roles.into_iter().map(|(id, role)| (id, role, incident.clone())));
        }
        for (id, role, incident) in verdicts {
            if let Some(flight) = flights.remove(&id) {
                let _ = flight.failure.send(Failure::Crashed { incident, role, doubtful: None });
            }
        }
    }
}

impl Panic {
    fn evidence(&self) -> Evidence<'_> {
        Evidence { trace: self.trace.as_ref(), stream_id: self.stream_id }
    }
}
