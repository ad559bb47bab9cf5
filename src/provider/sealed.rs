//! A provider in which a call can be tried, because nothing that it does leaves the process.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;

use super::crash::{Crash, CrashKind, Failure, LaunchError};
use super::pool::Pool;
use super::process::{ProviderProcess, StopReason};
use super::seal::{Seal, Start, Unsealable};
use super::trial::{self, Patience, Trial};
use crate::protocol::{Call, Diagnostic, Version};

/// How a process is sealed, and how long it is waited for.
struct Terms {
    start: Start,
    most_starts: usize,
    longest_setup: Duration,
    patience: Patience,
}

/// Each start may be a login, and too many can lock an account. A second `Configure` may wait for a
/// lock that the first process holds until it exits.
const AFTER_SETUP: Terms = Terms {
    start: Start::Open,
    most_starts: 16,
    longest_setup: Duration::from_secs(120),
    patience: Patience { in_all: Duration::from_secs(20), at_rest: Duration::MAX },
};

/// A start costs only time. A `Configure` that takes long is retrying what will never work, and
/// a call that rests is not worth a core's wait.
const FROM_START: Terms = Terms {
    start: Start::Sealed,
    most_starts: usize::MAX,
    longest_setup: Duration::from_secs(20),
    patience: Patience { in_all: Duration::from_secs(15), at_rest: Duration::from_millis(250) },
};

/// It tries one call at a time, and keeps its process across panics.
pub struct SealedClient {
    pool: Arc<Pool>,
    /// The calls that each process gets first.
    setup: Vec<Call>,
    terms: Terms,
    current: Mutex<Option<Arc<ProviderProcess>>>,
    /// Held during a call.
    history: tokio::sync::Mutex<History>,
}

#[derive(Default)]
struct History {
    starts: usize,
    /// A start that has failed is not made again.
    failure: Option<Unready>,
    wear: Wear,
}

/// The worst that has happened to the calls in one process.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wear {
    #[default]
    Pristine,
    Panicked,
    /// A call has reached out or been given up, and the provider may remember that it failed.
    Refused,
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
    /// It crashed before it was set up.
    Crashed(Arc<Crash>),
    Unconfigured(Vec<Diagnostic>),
    /// Its set-up did not end.
    Hung,
    TooManyStarts,
}

impl SealedClient {
    /// Its processes are free to reach out until they have been set up.
    pub fn after_setup(pool: Arc<Pool>, setup: Vec<Call>) -> Self {
        Self::new(pool, setup, AFTER_SETUP)
    }

    /// Its processes never reach out. The pool must start them in a scratch folder, which is also
    /// their folder for temporary files.
    pub fn from_start(pool: Arc<Pool>, setup: Vec<Call>) -> Self {
        Self::new(pool, setup, FROM_START)
    }

    fn new(pool: Arc<Pool>, setup: Vec<Call>, terms: Terms) -> Self {
        Self { pool, setup, terms, current: Mutex::default(), history: Default::default() }
    }

    /// Has a process set up and sealed, and returns its protocol.
    pub async fn ready(&self) -> Result<Version, Unready> {
        Ok(self.process(&mut *self.history.lock().await, Wear::Refused).await?.version)
    }

    /// Ends the process, unless it is trying a call. The next call starts another.
    pub fn retire(&self) {
        if self.history.try_lock().is_ok() {
            self.end();
        }
    }

    /// Starts a process for the call if the present one has more wear than is `tolerated`.
    pub async fn try_call(&self, call: &Call, mut tolerated: Wear) -> Result<Tried, Unready> {
        let history = &mut *self.history.lock().await;
        loop {
            let process = self.process(history, tolerated).await?;
            // Set first, for a call that its caller gives up.
            let before = std::mem::replace(&mut history.wear, Wear::Refused);
            let was_pristine = before == Wear::Pristine;
            let trial = trial::run(&process, call, was_pristine, self.terms.patience).await;
            history.wear = before.max(match trial {
                Trial::Answered(_) => Wear::Pristine,
                Trial::Crashed(_) => Wear::Panicked,
                Trial::ReachedOut | Trial::Rested | Trial::Undecided => Wear::Refused,
            });
            match trial {
                // An earlier call may have left a lock held, or may have ended the process late.
                Trial::Undecided if !was_pristine => tolerated = Wear::Pristine,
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
        tolerated: Wear,
    ) -> Result<Arc<ProviderProcess>, Unready> {
        let current = self.current.lock().clone();
        if let Some(process) = &current
            && process.state.borrow().stop_reason.is_none()
            && history.wear <= tolerated
        {
            return Ok(process.clone());
        } else if let Some(failure) = &history.failure {
            return Err(failure.clone());
        } else if history.starts >= self.terms.most_starts {
            return Err(Unready::TooManyStarts);
        }
        self.end();
        if let Some(old) = current {
            old.until_ended().await;
        }
        (history.starts, history.wear) = (history.starts + 1, Wear::Pristine);
        let started = self.start().await;
        history.failure = started.as_ref().err().cloned();
        *self.current.lock() = started.as_ref().ok().cloned();
        started
    }

    /// The only way to a process that a caller's call is sent to, and it ends in a closed seal.
    async fn start(&self) -> Result<Arc<ProviderProcess>, Unready> {
        let process = self.pool.launch_for_sealing(self.terms.start).await.map_err(|crash| {
            match &crash.kind {
                CrashKind::Exited { launch: Some(LaunchError::Seal(why)), .. } => {
                    Unready::Unsealable(why.clone())
                }
                _ => Unready::Crashed(crash),
            }
        })?;
        let sealed = timeout(self.terms.longest_setup, self.set_up_and_seal(&process)).await;
        sealed.unwrap_or(Err(Unready::Hung)).inspect_err(|_| process.stop(StopReason::Retired))?;
        Ok(process)
    }

    async fn set_up_and_seal(&self, process: &ProviderProcess) -> Result<(), Unready> {
        let seal = process.seal.as_ref().ok_or(Unsealable::UnsupportedSystem);
        let close = || seal.clone().and_then(Seal::close).map_err(Unready::Unsealable);
        if self.terms.start == Start::Sealed {
            close()?;
        }
        for call in self.pool.schema_call().into_iter().chain(&self.setup) {
            match process.send(call).await {
                Some(Ok(reply)) if !reply.is_error() => {}
                Some(Ok(reply)) => return Err(Unready::Unconfigured(reply.errors())),
                Some(Err(Failure::Crashed(crash, _))) => return Err(Unready::Crashed(crash)),
                Some(Err(_)) | None => return Err(Unready::Hung),
            }
        }
        if self.terms.start == Start::Open { close() } else { Ok(()) }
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
