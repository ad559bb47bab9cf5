//! Sends a call when it is admitted, sends it again if that is safe, and answers for it if it is lost.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::admission::{Admission, CallKind, Refusal};
use super::explain::{Explainer, Unanswered};
use crate::crash::Role;
use crate::crash::trace::Class;
use crate::protocol::{Call, Flow, Operation, Reply, Rpc};
use crate::provider::{Client, Crash, CrashKind, Failure};

/// How often a call that dies with others is sent beside others again, before it is sent alone.
const TRIES_IN_COMPANY: usize = 3;
const ANNOUNCE_AFTER: Duration = Duration::from_secs(10);

/// The calls of one configuration of a provider: one alias in one phase.
pub struct Dispatcher {
    pub client: Client,
    admission: Admission,
    explainer: Arc<Explainer>,
    is_interrupted: watch::Sender<bool>,
    /// The resource types of which an object has been deleted, perhaps to be replaced.
    deleted: Mutex<HashSet<String>>,
}

impl Dispatcher {
    pub fn new(client: Client, explainer: Arc<Explainer>) -> Self {
        let (admission, is_interrupted, deleted) = Default::default();
        Self { client, admission, explainer, is_interrupted, deleted }
    }

    /// For a connection that is about to be configured. It takes this one's process if it can.
    pub fn split_off(&self) -> Self {
        Self::new(self.client.split_off(), self.explainer.clone())
    }

    pub async fn send(&self, call: Call) -> Reply {
        if call.rpc() == Rpc::StopProvider {
            self.is_interrupted.send_replace(true);
            self.admission.interrupt();
            return self.client.interrupt(&call).await;
        }
        let kind = CallKind::of(&call);
        let (mut deaths, mut runs_alone) = (0, false);
        loop {
            let admitted = self.announcing(&call, self.admission.admit(kind.clone(), runs_alone));
            let mut turn = match admitted.await {
                // A stream that tfbrace cannot see into may never end, so it keeps no turn.
                Ok(turn) => (call.method.flow != Flow::Opaque).then_some(turn),
                Err(refusal) => return self.explain(call, Unanswered::Refused(refusal)).await.0,
            };
            let failure = match self.client.send_now(&call).await {
                Some(Ok(reply)) => {
                    if kind.operation == Some(Operation::Delete) && !reply.is_error() {
                        self.deleted.lock().insert(kind.type_name);
                    }
                    return reply;
                }
                Some(Err(Failure::Abandoned)) if call.may_be_resent() => continue,
                Some(Err(failure)) => failure,
                // Anything can happen during this wait, so the call is admitted anew.
                None => {
                    drop(turn);
                    match self.announcing(&call, self.prepare(&call)).await {
                        Ok(()) => continue,
                        Err(unanswered) => return self.explain(call, unanswered).await.0,
                    }
                }
            };
            if let Failure::Crashed(crash, index) = &failure {
                self.note_death(crash);
                let role = crash.calls[*index].role;
                if role != Role::Culprit && call.may_be_resent() && !runs_alone {
                    deaths += 1;
                    runs_alone = role == Role::Candidate || deaths >= TRIES_IN_COMPANY;
                    continue;
                }
            }
            turn.iter().for_each(|turn| turn.note_crash());
            let (reply, orphaned_by) = self.explain(call, Unanswered::Failed(failure)).await;
            if let Some((turn, crash)) = turn.as_mut().zip(orphaned_by) {
                turn.note_orphan(crash);
            }
            return reply;
        }
    }

    /// The Stop that overtakes a change here would never reach it.
    async fn prepare(&self, call: &Call) -> Result<(), Unanswered> {
        let mut interruption = self.is_interrupted.subscribe();
        tokio::select! {
            biased;
            _ = interruption.wait_for(|is_interrupted| *is_interrupted), if call.is_change() => {
                Err(Unanswered::Refused(Refusal::Interrupted))
            }
            prepared = self.client.prepare(call) => prepared.map_err(Unanswered::Failed),
        }
    }

    async fn announcing<T>(&self, call: &Call, wait: impl Future<Output = T>) -> T {
        let announcement = async {
            tokio::time::sleep(ANNOUNCE_AFTER).await;
            self.explainer.announce_wait(call);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = wait => done,
            never = announcement => never,
        }
    }

    /// A candidate that can be sent again is not suspected, because it is about to prove itself.
    fn note_death(&self, crash: &Crash) {
        let suspects: Vec<_> = match &crash.kind {
            CrashKind::Contained => return,
            CrashKind::Stalled(panic) => panic.calls.iter().collect(),
            CrashKind::Exited { .. } => (crash.calls.iter())
                .filter(|lost| match lost.role {
                    Role::Culprit => true,
                    Role::Candidate => !lost.call.may_be_resent(),
                    Role::Bystander => false,
                })
                .collect(),
        };
        let is_race = crash.trace.as_ref().is_some_and(|it| it.class == Class::ConcurrentMapAccess);
        let suspects = suspects.iter().map(|lost| CallKind::of(&lost.call)).collect();
        self.admission.note_death(suspects, is_race);
    }

    /// With the number of the crash, if that may have orphaned the call's object.
    async fn explain(&self, call: Call, why: Unanswered) -> (Reply, Option<u64>) {
        let follows_delete = CallKind::of(&call).operation == Some(Operation::Create)
            && call.type_name().is_some_and(|name| self.deleted.lock().contains(name));
        self.explainer.clone().answer(call, why, follows_delete).await
    }
}
