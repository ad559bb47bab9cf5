//! One configuration of a provider, in whichever process can serve it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::crash::Failure;
use super::pool::Pool;
use super::process::{ProviderProcess, StopReason};
use super::sealed::SealedClient;
use crate::platform;
use crate::protocol::{Call, Message, Operation, Reply, Rpc, Version};

/// Calls that queued behind a failed start share its failure, and do not each start a process.
const FAILURE_HOLDS: Duration = Duration::from_secs(3);
/// Each restart may be a login, and too many can lock an account.
const MOST_RESTARTS: usize = 32;
/// Of restarts in case a panic has left a lock held, when nothing has shown that it did.
const MOST_PRECAUTIONS: usize = 3;
/// How long the first create after a panic has to show whether a lock was left held. Each one that
/// is sent beside it could be orphaned behind that lock.
const HEAD_START: Duration = Duration::from_secs(8);
/// Long enough for a process whose calls are all blocked to be ended. It is no longer than that,
/// because a call there may be waiting for this one's result.
const WAIT_FOR_OLD_PROCESS: Duration = Duration::from_secs(20);

pub struct Client {
    pool: Arc<Pool>,
    state: Mutex<State>,
    /// Held during a start. It holds the last start's failure.
    starting: tokio::sync::Mutex<Option<(Failure, Instant)>>,
}

#[derive(Default)]
struct State {
    current: Option<Arc<ProviderProcess>>,
    /// Earlier processes, which are finishing their calls, and one that is being set up.
    others: Vec<Arc<ProviderProcess>>,
    /// The calls that made the process what it is, for its successors.
    setup: Vec<Call>,
    restarts: usize,
    sealed_copy: Option<Arc<SealedClient>>,
}

enum Route {
    To(Arc<ProviderProcess>),
    AfterEndOf(Arc<ProviderProcess>),
    AfterUnblocking(Arc<ProviderProcess>),
    AfterFirstCreate(Arc<ProviderProcess>, Duration),
    Start,
}

impl Client {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool, state: Mutex::default(), starting: Default::default() }
    }

    /// A new client, which takes this one's process if that is idle and as good as new.
    pub fn split_off(&self) -> Self {
        let new = Self::new(self.pool.clone());
        new.state.lock().current = self.take_free_process();
        new
    }

    /// Ends this client's process, if that is idle and as good as new, and goes on with the other's.
    pub fn take_process_of(&self, other: &Self) {
        if let Some(old) = self.take_free_process() {
            old.stop(StopReason::Retired);
            self.state.lock().current = other.take_free_process();
        }
    }

    fn take_free_process(&self) -> Option<Arc<ProviderProcess>> {
        self.state.lock().current.take_if(|process| {
            let state = process.state.borrow();
            let is_spoiled = state.stop_reason.is_some() || state.was_interrupted;
            state.open.is_empty() && !is_spoiled && !process.has_panicked()
        })
    }

    /// Has a process ready. Returns its protocol, and whether it contains panics.
    pub async fn start(&self) -> Result<(Version, bool), Failure> {
        let process = self.process_for(&Call::new(Rpc::GetProviderSchema, Version::V5)).await?;
        Ok((process.version, process.containment.is_some()))
    }

    /// Waits until [`Self::send_now`] can send the call.
    pub async fn prepare(&self, call: &Call) -> Result<(), Failure> {
        self.process_for(call).await.map(drop)
    }

    /// Sends the call once, if that takes no wait. `None` if it was not sent.
    pub async fn send_now(&self, call: &Call) -> Option<Result<Reply, Failure>> {
        let Route::To(process) = self.route(call) else { return None };
        let outcome = process.send(call).await?;
        let configures = matches!(call.rpc(), Rpc::ConfigureProvider | Rpc::ConfigureStateStore);
        if configures && outcome.as_ref().is_ok_and(|reply| !reply.is_error()) {
            let setup = &mut self.state.lock().setup;
            setup.retain(|earlier| earlier.rpc() != call.rpc());
            setup.push(call.clone());
        }
        Some(outcome)
    }

    /// The same configuration in a sealed process, which starts with the first call that it gets.
    pub fn sealed_copy(&self) -> Arc<SealedClient> {
        let State { setup, sealed_copy, .. } = &mut *self.state.lock();
        let new = || Arc::new(SealedClient::after_setup(self.pool.clone(), setup.clone()));
        sealed_copy.get_or_insert_with(new).clone()
    }

    /// Sends Stop to each process that is running, and starts none.
    pub async fn interrupt(&self, stop: &Call) -> Reply {
        let processes = self.processes();
        let outcomes = join_all(processes.iter().map(|process| process.send(stop))).await;
        let answer = outcomes.into_iter().rev().find_map(|outcome| outcome?.ok());
        answer.unwrap_or_else(|| Reply::ok(stop.method, Message::default()))
    }

    /// Ends the processes that have no open call. The next call, if there is one, starts another.
    pub fn retire(&self) {
        self.state.lock().sealed_copy.iter().for_each(|copy| copy.retire());
        for process in self.processes() {
            if process.state.borrow().open.is_empty() {
                process.stop(StopReason::Retired);
            }
        }
    }

    pub fn locks_a_file(&self) -> bool {
        self.processes().iter().any(|process| platform::locks_a_file(process.pid))
    }

    pub fn keeps_a_file_from_another(&self) -> bool {
        self.processes().iter().any(|process| platform::keeps_a_file_from_another(process.pid))
    }

    /// Those that have not ended, the current one last.
    fn processes(&self) -> Vec<Arc<ProviderProcess>> {
        let state = self.state.lock();
        let all = state.others.iter().chain(&state.current);
        all.filter(|process| !process.state.borrow().has_ended).cloned().collect()
    }

    async fn process_for(&self, call: &Call) -> Result<Arc<ProviderProcess>, Failure> {
        loop {
            match self.route(call) {
                Route::To(process) => return Ok(process),
                Route::AfterEndOf(process) => process.until_ended().await,
                Route::AfterUnblocking(process) => {
                    let unblocked = process.until(|it| !it.is_blocked || !it.has_open_changes());
                    if timeout(WAIT_FOR_OLD_PROCESS, unblocked).await.is_err() {
                        process.state.send_modify(|state| state.takes_no_changes = true);
                    }
                }
                Route::AfterFirstCreate(process, left) => {
                    let shown =
                        process.until(|it| it.is_blocked || it.create_ahead_of(call).is_none());
                    let _ = timeout(left, shown).await;
                }
                Route::Start => self.start_once(call).await?,
            }
        }
    }

    fn route(&self, call: &Call) -> Route {
        for process in self.processes() {
            let state = process.state.borrow();
            // A process may hold a lock on a file until it exits.
            if state.stop_reason.is_some() {
                return Route::AfterEndOf(process.clone());
            }
            // A provider's locks do not reach across two processes, so changes stay together.
            if call.is_change() && state.has_open_changes() && !state.takes_no_changes {
                let ahead = state.create_ahead_of(call);
                return match ahead.and_then(|first| HEAD_START.checked_sub(first.sent.elapsed())) {
                    _ if state.is_blocked => Route::AfterUnblocking(process.clone()),
                    Some(left) => Route::AfterFirstCreate(process.clone(), left),
                    None => Route::To(process.clone()),
                };
            }
        }
        match self.fit_process(call) {
            Some(process) if self.pending_schema_call(&process, call).is_none() => {
                Route::To(process)
            }
            _ => Route::Start,
        }
    }

    /// The current process serves on after a contained panic, as after a `recover()`, unless a lock
    /// seems to have been left held. A create takes no such chance, since it could be orphaned. Nor
    /// does a delete, since its create must not then depend on a login that may be refused.
    fn fit_process(&self, call: &Call) -> Option<Arc<ProviderProcess>> {
        let process = self.state.lock().current.clone()?;
        let is_cautious = call.is_change()
            && matches!(call.operation(), Some(Operation::Create | Operation::Delete))
            && self.state.lock().restarts < MOST_PRECAUTIONS;
        let is_fit = {
            let state = process.state.borrow();
            let is_doubted = || {
                state.has_given_up_a_call
                    || state.takes_no_changes
                    || self.pool.panics_leave_locks()
                    || call.is_change() && state.is_blocked
                    || is_cautious && !state.may_owe_a_create
            };
            state.stop_reason.is_none() && !(process.has_panicked() && is_doubted())
        };
        is_fit.then_some(process)
    }

    /// The schema call that the process must see before this one.
    fn pending_schema_call(&self, process: &ProviderProcess, call: &Call) -> Option<&Call> {
        let is_pending =
            call.rpc() != Rpc::GetProviderSchema && !process.state.borrow().has_seen_schema_call;
        self.pool.schema_call().filter(|_| is_pending)
    }

    /// Takes one step towards a process for the call, unless another call has just done so.
    async fn start_once(&self, call: &Call) -> Result<(), Failure> {
        let mut last_failure = self.starting.lock().await;
        if let Some((failure, at)) = &*last_failure
            && at.elapsed() < FAILURE_HOLDS
        {
            return Err(failure.clone());
        }
        let outcome = match (self.route(call), self.fit_process(call)) {
            (Route::Start, Some(process)) => self.set_up(&process, call, &[]).await,
            (Route::Start, None) if !self.give_up_current() => self.launch(call).await,
            _ => Ok(()),
        };
        *last_failure = outcome.as_ref().err().map(|failure| (failure.clone(), Instant::now()));
        outcome
    }

    /// Whether there was one. It lives on only for the calls that cannot be sent again.
    fn give_up_current(&self) -> bool {
        let mut own = self.state.lock();
        let Some(process) = own.current.take() else { return false };
        let was_lost = process.state.borrow().stop_reason == Some(StopReason::Lost);
        own.restarts += usize::from(was_lost || process.has_panicked());
        process.state.send_modify(|state| {
            state.is_superseded = true;
            if state.open.values().all(|open| open.call.may_be_resent()) {
                state.stop_reason.get_or_insert(StopReason::Retired);
            }
        });
        own.others.retain(|other| !other.state.borrow().has_ended);
        own.others.push(process);
        true
    }

    async fn launch(&self, call: &Call) -> Result<(), Failure> {
        if self.state.lock().restarts > MOST_RESTARTS {
            return Err(Failure::TooManyRestarts);
        }
        let predecessors = self.processes();
        let process = self.pool.launch().await?;
        // Stop has to reach a process that hangs in its set-up.
        self.state.lock().others.push(process.clone());
        let setup = self.state.lock().setup.clone();
        match self.set_up(&process, call, &setup).await {
            Ok(()) => {
                let mut state = self.state.lock();
                state.others.retain(|other| !Arc::ptr_eq(other, &process));
                state.current = Some(process);
                Ok(())
            }
            // The old process may hold something that the new one needs.
            Err(failure @ Failure::Unconfigured(_)) if !predecessors.is_empty() => {
                let ended = join_all(predecessors.iter().map(|old| old.until_ended()));
                timeout(WAIT_FOR_OLD_PROCESS, ended).await.map(drop).map_err(|_| failure)
            }
            Err(failure) => Err(failure),
        }
    }

    async fn set_up(
        &self,
        process: &ProviderProcess,
        call: &Call,
        setup: &[Call],
    ) -> Result<(), Failure> {
        for replayed in self.pending_schema_call(process, call).into_iter().chain(setup) {
            let failure = match process.send(replayed).await {
                Some(Ok(reply)) if !reply.is_error() => continue,
                Some(Ok(reply)) => Failure::Unconfigured(reply.errors()),
                Some(Err(Failure::Crashed(crash, _))) => Failure::Unstarted(crash),
                // It is ending, so the caller will start another.
                Some(Err(_)) | None => return Ok(()),
            };
            process.stop(StopReason::Retired);
            return Err(failure);
        }
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.processes().iter().for_each(|process| process.stop(StopReason::Retired));
    }
}
