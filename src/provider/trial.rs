//! Follows one call in a sealed process until it answers, crashes, or tries to reach out.
//!
//! A system call that is refused fails only once it is known whose it is. So a panic that comes
//! before then cannot be the seal's doing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until, timeout};

use super::contain::{Containment, Origin, Standing};
use super::crash::{Crash, CrashKind, Failure};
use super::process::ProviderProcess;
use super::seal::Attempt;
use crate::crash::Role;
use crate::protocol::{Call, Reply};

/// For a call that only waits, where an earlier call may hold what it waits for.
const LONGEST_WAIT_BEHIND_OTHERS: Duration = Duration::from_secs(2);
/// For one that waits for a lock. An earlier call may hold that through all its retries.
const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_millis(100);
/// A thread that is held can keep Go's collector, and so every goroutine, from going on.
const LONGEST_HOLD: Duration = Duration::from_millis(500);
const LOOK_WHILE_HOLDING: Duration = Duration::from_millis(5);
const LOOK_OTHERWISE: Duration = Duration::from_millis(50);
/// Of a call that fails after a hold has run out.
const MOST_TRIES: usize = 3;

pub enum Trial {
    /// It answered, and had not tried to reach out.
    Answered(Reply),
    /// It tried to send something, change a file or start a program.
    ReachedOut,
    /// It crashed before that. It is the crash's only call.
    Crashed(Arc<Crash>),
    /// It slept, or waited for a timer, for longer than it is given.
    Rested,
    /// It did none of these in time, or its process ended for no reason of its own.
    Undecided,
}

/// How long a call is waited for.
#[derive(Clone, Copy)]
pub struct Patience {
    pub in_all: Duration,
    /// While it sleeps, or waits for anything but a lock.
    pub at_rest: Duration,
}

pub async fn run(
    process: &ProviderProcess,
    call: &Call,
    is_pristine: bool,
    patience: Patience,
) -> Trial {
    for _ in 0..MOST_TRIES {
        let mut observer = Observer {
            process,
            is_pristine,
            at_rest: patience.at_rest,
            is_in_doubt: false,
            has_ended_call: false,
        };
        let trial =
            timeout(patience.in_all, observer.follow(call)).await.unwrap_or(Trial::Undecided);
        let has_failed = match &trial {
            Trial::Answered(reply) => reply.is_error(),
            trial => matches!(trial, Trial::Crashed(_)),
        };
        if !(has_failed && observer.is_in_doubt) {
            return trial;
        }
    }
    Trial::Undecided
}

struct Observer<'a> {
    process: &'a ProviderProcess,
    is_pristine: bool,
    at_rest: Duration,
    /// An attempt that may have been made for this call has failed.
    is_in_doubt: bool,
    /// Its goroutines count as an earlier call's already.
    has_ended_call: bool,
}

impl Observer<'_> {
    /// The call is cancelled when this returns.
    async fn follow(&mut self, call: &Call) -> Trial {
        let Self { process, is_pristine, .. } = *self;
        let Some(seal) = &process.seal else { return Trial::Undecided };
        let mut reader = process.containment.as_ref();
        if let Some(containment) = reader {
            reader = containment.can_follow_calls().await.and(reader);
        }
        let attempts = seal.watch();
        let mut sending = std::pin::pin!(process.send(call));
        let trial = tokio::select! {
            biased;
            outcome = &mut sending => match outcome {
                Some(Ok(reply)) => Trial::Answered(reply),
                Some(Err(Failure::Crashed(crash, index))) => {
                    // A death may be the late work of an earlier call.
                    let is_sure = is_pristine || matches!(crash.kind, CrashKind::Contained);
                    let is_own = is_sure && crash.calls[index].role == Role::Culprit;
                    if is_own { Trial::Crashed(crash) } else { Trial::Undecided }
                }
                Some(Err(_)) | None => Trial::Undecided,
            },
            trial = self.watch(attempts, reader) => trial,
        };
        // Before it is cancelled: once its handler has ended, nothing shows whose its goroutines are.
        if let Some(reader) =
            reader.filter(|_| !matches!(trial, Trial::Answered(_)) && !self.has_ended_call)
        {
            reader.end_call().await;
        }
        trial
    }

    async fn watch(
        &mut self,
        mut attempts: UnboundedReceiver<Attempt>,
        reader: Option<&Containment>,
    ) -> Trial {
        let Some(reader) = reader else {
            // Whose it is cannot be told, and a missed crash is better than a false alarm.
            return attempts.recv().await.map_or(Trial::Undecided, |_| Trial::ReachedOut);
        };
        let mut held: Vec<(Attempt, Instant)> = Vec::new();
        let (mut standing, mut since) = (Standing::Busy, Instant::now());
        let mut next_look = since + LOOK_OTHERWISE;
        loop {
            let attempt = tokio::select! {
                biased;
                () = sleep_until(next_look) => None,
                Some(attempt) = attempts.recv() => Some(attempt),
            };
            if let Some(attempt) = attempt {
                match reader.origin_of_thread(attempt.thread()).await {
                    Some(Origin::ThisCall) => {
                        self.has_ended_call = true;
                        return Trial::ReachedOut;
                    }
                    Some(Origin::EarlierCall | Origin::Unwinding) => {}
                    // It was made for this call if the call then waits.
                    Some(Origin::Unknown) | None => {
                        held.push((attempt, Instant::now()));
                        next_look = next_look.min(Instant::now() + LOOK_WHILE_HOLDING);
                    }
                }
                continue;
            }
            let now = reader.standing().await.unwrap_or(Standing::Busy);
            if now == Standing::Busy || now != standing {
                (standing, since) = (now, Instant::now());
            } else if let Some(trial) = self.verdict(now, since, !held.is_empty()) {
                return trial;
            }
            if held.first().is_some_and(|(_, since)| since.elapsed() > LONGEST_HOLD) {
                self.is_in_doubt = true;
                for (attempt, _) in held.drain(..) {
                    reader.set_aside(attempt.thread()).await;
                }
            }
            let pause = if held.is_empty() { LOOK_OTHERWISE } else { LOOK_WHILE_HOLDING };
            next_look = Instant::now() + pause;
        }
    }

    /// On a call that has not moved since then.
    fn verdict(&self, standing: Standing, since: Instant, is_holding: bool) -> Option<Trial> {
        let (waited, is_worn) = (since.elapsed(), !self.is_pristine);
        match standing {
            Standing::Busy => None,
            Standing::Waiting { .. } if is_holding => Some(Trial::ReachedOut),
            Standing::Waiting { is_for_lock: true, .. } if is_worn => {
                (waited > LONGEST_WAIT_FOR_LOCK).then_some(Trial::Undecided)
            }
            _ if waited > self.at_rest => Some(Trial::Rested),
            Standing::Waiting { .. } if is_worn && waited > LONGEST_WAIT_BEHIND_OTHERS => {
                Some(Trial::Undecided)
            }
            _ => None,
        }
    }
}
