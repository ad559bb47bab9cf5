//! Chooses the answer to a call that the provider did not answer.

use std::sync::Arc;

use super::account::Account;
use super::filing::{Filed, Filing};
use super::summary::Summary;
use super::{phrases, unsent};
use crate::crash::Role;
use crate::protocol::{Call, Reply};
use crate::provider::{Crash, Failure, Pool};
use crate::proxy::admission::Refusal;
use crate::proxy::description::Announce;

pub struct Explainer {
    pub filing: Filing,
    pub summary: Arc<Summary>,
    pub pool: Arc<Pool>,
    pub announce: Announce,
}

pub enum Unanswered {
    Failed(Failure),
    Refused(Refusal),
}

impl Explainer {
    /// With the number of the crash, if that may have orphaned the call's object.
    pub async fn answer(
        self: Arc<Self>,
        call: Call,
        why: Unanswered,
        follows_delete: bool,
    ) -> (Reply, Option<u64>) {
        let method = call.method;
        // Weighing the evidence may read much of a large binary.
        let answer = move || self.answer_now(&call, why, follows_delete);
        let unexplained = |_| (Reply::error(method, &unsent::unexplained()), Some(u64::MAX));
        tokio::task::spawn_blocking(answer).await.unwrap_or_else(unexplained)
    }

    pub fn announce_wait(&self, call: &Call) {
        let what = match call.type_name() {
            Some(_) => phrases::doing(call),
            None => "a call".into(),
        };
        (self.announce)(&format!(
            "{what} is waiting for {} to be ready for it",
            self.filing.provider
        ));
    }

    /// A line about each crash that failed no call, and then a summary of those that did.
    pub fn last_words(&self, unreported: &[Arc<Crash>]) -> Vec<String> {
        let provider = self.filing.provider.to_string();
        let notice = |crash: &Arc<Crash>| match unsent::unlaunched(crash, &provider) {
            Some(error) => {
                format!("{}. No call failed.", error.detail.lines().next().unwrap_or(""))
            }
            None => self.account(crash, &self.filing.file(crash), None, false).notice(),
        };
        unreported.iter().map(notice).chain(self.summary.text(&provider, self.filing.cli)).collect()
    }

    fn answer_now(
        &self,
        call: &Call,
        why: Unanswered,
        follows_delete: bool,
    ) -> (Reply, Option<u64>) {
        let provider = self.filing.provider.to_string();
        let error = match why {
            Unanswered::Failed(Failure::Crashed(crash, index)) => {
                return self.answer_lost(&crash, index, follows_delete);
            }
            Unanswered::Failed(Failure::Abandoned) => {
                return (Reply::error(call.method, &unsent::abandoned(call)), None);
            }
            Unanswered::Failed(Failure::Unstarted(crash)) => {
                if let Some(error) = unsent::unlaunched(&crash, &provider) {
                    self.pool.mark_reported(|other| unsent::unlaunched(other, &provider).is_some());
                    error
                } else {
                    let replayed = crash.calls.first().map(|lost| &lost.call);
                    self.account(&crash, &self.report(&crash), replayed, follows_delete)
                        .of_unsent(call)
                }
            }
            Unanswered::Failed(Failure::Unconfigured(errors)) => {
                unsent::unconfigured(call, &provider, &errors, follows_delete)
            }
            Unanswered::Failed(Failure::TooManyRestarts) => {
                unsent::too_many_restarts(call, &provider, follows_delete)
            }
            Unanswered::Refused(refusal) => unsent::refused(call, refusal, follows_delete),
        };
        self.summary.note_unsent(call);
        (Reply::error(call.method, &error), None)
    }

    fn answer_lost(
        &self,
        crash: &Arc<Crash>,
        index: usize,
        follows_delete: bool,
    ) -> (Reply, Option<u64>) {
        let (lost, filed) = (&crash.calls[index], self.report(crash));
        let (call, loss) = (&lost.call, &filed.losses[index]);
        let error = self.account(crash, &filed, Some(call), follows_delete).of_sent(index);
        self.summary.note_lost(call, lost.role, loss, &filed);
        let mut reply = match loss.state.clone() {
            Some(mut reply) => {
                reply.push(&error);
                reply
            }
            None => Reply::error(call.method, &error),
        };
        reply.crash = (lost.role == Role::Culprit).then(|| filed.report.fingerprint.clone());
        (reply, loss.may_be_orphan().then_some(filed.number))
    }

    pub(super) fn account<'a>(
        &'a self,
        crash: &'a Crash,
        filed: &'a Filed,
        call: Option<&Call>,
        follows_delete: bool,
    ) -> Account<'a> {
        let known = call.map(|call| self.filing.known(crash, call)).unwrap_or_default();
        Account { crash, filed, cli: self.filing.cli, known, follows_delete }
    }

    /// An earlier crash of the same kind, whose calls were sent again, needs no word of its own.
    fn report(&self, crash: &Arc<Crash>) -> Arc<Filed> {
        let kind = |crash: &Crash| crash.trace.as_ref().map(|trace| trace.fingerprint());
        self.pool.mark_reported(|other| kind(other) == kind(crash));
        self.filing.file(crash)
    }
}
