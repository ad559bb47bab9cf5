//! Holds a reply for as long as a panic that may have shaped it is undecided.
//!
//! Go runs a panicking goroutine's deferred functions before it ends the process. One of those
//! may wake a handler, which takes that for success and may answer first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::runtime::{Panic, Unwinding};
use crate::provider::contain::findings::Verdict;

const LONGEST_HOLD: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Gate {
    /// A panic outlasted the hold without being recovered. It may yet wake any handler.
    shut: AtomicBool,
    /// Panics that outlasted the hold inside the function that recovered them, as in a worker that
    /// restarts itself from there. No reply waits for them again.
    excused: Mutex<Vec<Panic>>,
}

impl Gate {
    pub fn is_shut(&self) -> bool {
        self.shut.load(Ordering::Relaxed)
    }

    pub async fn judge(&self, look: impl Fn() -> Unwinding) -> Verdict {
        let deadline = Instant::now() + LONGEST_HOLD;
        let mut pause = FIRST_PAUSE;
        // A goroutine that began to panic after the first look cannot have shaped this reply.
        let mut suspects: Option<Vec<Panic>> = None;
        while !self.is_shut() {
            match look() {
                Unwinding::Over => break,
                Unwinding::Unsettled => {}
                Unwinding::Panics(mut panics) => {
                    self.drop_excused(&mut panics);
                    if let Some(earlier) = &suspects {
                        panics.retain(|now| earlier.iter().any(|p| p.goroutine == now.goroutine));
                    }
                    if panics.is_empty() {
                        return Verdict::Trusted;
                    }
                    suspects = Some(panics);
                }
            }
            if Instant::now() >= deadline {
                return self.give_up(suspects);
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Verdict::Tainted
    }

    fn drop_excused(&self, panics: &mut Vec<Panic>) {
        let same = |a: &Panic, b: &Panic| {
            (a.goroutine, a.depth, a.recovered) == (b.goroutine, b.depth, b.recovered)
        };
        let mut excused = self.excused.lock();
        excused.retain(|old| panics.iter().any(|now| same(old, now)));
        panics.retain(|now| !excused.iter().any(|old| same(old, now)));
    }

    fn give_up(&self, suspects: Option<Vec<Panic>>) -> Verdict {
        match suspects {
            Some(panics) if panics.iter().all(|panic| panic.recovered) => {
                self.excused.lock().extend(panics);
                Verdict::Trusted
            }
            _ => {
                self.shut.store(true, Ordering::Relaxed);
                Verdict::Tainted
            }
        }
    }
}
