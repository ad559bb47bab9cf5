//! A provider in which a call can be tried, because nothing that it does leaves the process.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;

use super::crash::{Crash, CrashKind, Failure, LaunchError};
use super::pool::Pool;
use super::process::{ProviderProcess, StopReason};
use super::seal::{Seal, Unsealable};
use super::trial::{self, Trial};
use crate::protocol::{Call, Diagnostic};

/// Each start may be a login, and too many can lock an account.
const MOST_STARTS: usize = 16;
/// A second `Configure` may wait for a lock that the first process holds until it exits.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);

/// It tries one call at a time, and keeps its process across panics.
pub struct SealedClient {
    pool: Arc<Pool>,
    /// The calls that a process gets before it is sealed.
    setup: Vec<Call>,
    current: Mutex<Option<Arc<ProviderProcess>>>,
    /// Held during a call.
    history: tokio::sync::Mutex<History>,
}

#[derive(Default)]
struct History {
    starts: usize,
    /// A start that has failed is not made again.
    failure: Option<Unready>,
    /// A call has reached out, crashed or been given up in the current process.
    is_worn: bool,
}

/// What a call did.
pub struct Tried {
    pub trial: Trial,
    /// Nothing had gone wrong in its process before. Otherwise an error or a panic may come from
    /// an earlier call's failure, which the provider remembers.
    pub was_pristine: bool,
}

/// Why there is no sealed process.
#[derive(Clone)]
pub enum Unready {
    Unsealable(Unsealable),
    /// It crashed before it was sealed.
    Crashed(Arc<Crash>),
    Unconfigured(Vec<Diagnostic>),
    /// Its set-up did not end.
    Hung,
    TooManyStarts,
}

impl SealedClient {
    pub fn new(pool: Arc<Pool>, setup: Vec<Call>) -> Self {
        Self { pool, setup, current: Mutex::default(), history: Default::default() }
    }

    pub async fn try_call(&self, call: &Call) -> Result<Tried, Unready> {
        self.try_in(call, false).await
    }

    /// Starts a process for the call, unless the present one is as good as new.
    pub async fn try_in_pristine_process(&self, call: &Call) -> Result<Tried, Unready> {
        self.try_in(call, true).await
    }

    /// Ends the process, unless it is trying a call. The next call starts another.
    pub fn retire(&self) {
        if self.history.try_lock().is_ok() {
            self.end();
        }
    }

    async fn try_in(&self, call: &Call, mut needs_pristine: bool) -> Result<Tried, Unready> {
        let history = &mut *self.history.lock().await;
        loop {
            let process = self.process(history, needs_pristine).await?;
            // Set first, for a call that its caller gives up.
            let was_pristine = !std::mem::replace(&mut history.is_worn, true);
            let trial = trial::run(&process, call, was_pristine).await;
            history.is_worn = !was_pristine || !matches!(trial, Trial::Answered(_));
            match trial {
                // An earlier call may have left a lock held, or may have ended the process late.
                Trial::Undecided if !was_pristine => needs_pristine = true,
                trial => {
                    if matches!(trial, Trial::Undecided) {
                        self.end();
                    }
                    return Ok(Tried { trial, was_pristine });
                }
            }
        }
    }

    async fn process(
        &self,
        history: &mut History,
        needs_pristine: bool,
    ) -> Result<Arc<ProviderProcess>, Unready> {
        let current = self.current.lock().clone();
        if let Some(process) = &current
            && process.state.borrow().stop_reason.is_none()
            && !(needs_pristine && history.is_worn)
        {
            return Ok(process.clone());
        } else if let Some(failure) = &history.failure {
            return Err(failure.clone());
        } else if history.starts >= MOST_STARTS {
            return Err(Unready::TooManyStarts);
        }
        self.end();
        if let Some(old) = current {
            old.until_ended().await;
        }
        (history.starts, history.is_worn) = (history.starts + 1, false);
        let started = self.start().await;
        history.failure = started.as_ref().err().cloned();
        *self.current.lock() = started.as_ref().ok().cloned();
        started
    }

    /// The only way to a process that a caller's call is sent to, and it ends in a closed seal.
    async fn start(&self) -> Result<Arc<ProviderProcess>, Unready> {
        let process = self.pool.launch_for_sealing().await.map_err(|crash| match &crash.kind {
            CrashKind::Exited { launch: Some(LaunchError::Seal(why)), .. } => {
                Unready::Unsealable(why.clone())
            }
            _ => Unready::Crashed(crash),
        })?;
        let sealed = timeout(SETUP_TIMEOUT, self.set_up_and_seal(&process)).await;
        sealed.unwrap_or(Err(Unready::Hung)).inspect_err(|_| process.stop(StopReason::Retired))?;
        Ok(process)
    }

    async fn set_up_and_seal(&self, process: &ProviderProcess) -> Result<(), Unready> {
        for call in self.pool.schema_call().into_iter().chain(&self.setup) {
            match process.send(call).await {
                Some(Ok(reply)) if !reply.is_error() => {}
                Some(Ok(reply)) => return Err(Unready::Unconfigured(reply.errors())),
                Some(Err(Failure::Crashed(crash, _))) => return Err(Unready::Crashed(crash)),
                Some(Err(_)) | None => return Err(Unready::Hung),
            }
        }
        let seal = process.seal.as_ref().ok_or(Unsealable::UnsupportedSystem);
        seal.and_then(Seal::close).map_err(Unready::Unsealable)
    }

    fn end(&self) {
        self.current.lock().iter().for_each(|process| process.stop(StopReason::Retired));
    }
}

impl Drop for SealedClient {
    fn drop(&mut self) {
        self.end();
    }
}
