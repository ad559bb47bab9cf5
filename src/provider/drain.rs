//! Decides when the calls left on a panicked child will never finish.

use std::time::{Duration, Instant};

use super::contain::{Activity, Containment};
use crate::environment::Environment;

const PATIENCE: Duration = Duration::from_secs(300);
/// After Stop, healthy calls are cancelled and return quickly.
const PATIENCE_AFTER_STOP: Duration = Duration::from_secs(10);
const LONGEST_AFTER_STOP: Duration = Duration::from_secs(60);
pub const SAMPLE_PERIOD: Duration = Duration::from_secs(1);

/// How long a panicked child may show no sign of life.
pub fn patience(env: &Environment) -> Duration {
    let seconds = env.text("TFBRACE_STALL_SECONDS").and_then(|text| text.trim().parse().ok());
    seconds.map_or(PATIENCE, Duration::from_secs)
}

pub struct Drain {
    patience: Duration,
    sample: Activity,
    last_alive: Instant,
    stopped: Option<Instant>,
}

impl Drain {
    pub fn begin(containment: &Containment, patience: Duration) -> Self {
        Self { patience, sample: containment.activity(), last_alive: Instant::now(), stopped: None }
    }

    /// The culprit may have left a lock held, which other calls then wait on for ever. While every
    /// open call waits for a lock, any activity is background work, such as renewing a token.
    pub fn has_stalled(
        &mut self,
        containment: &Containment,
        is_locked_up: bool,
        is_stopped: bool,
    ) -> bool {
        let earlier = std::mem::replace(&mut self.sample, containment.activity());
        if self.sample.shows_life_since(&earlier) && !is_locked_up {
            self.last_alive = Instant::now();
        }
        let quiet = self.last_alive.elapsed();
        if !is_stopped {
            return quiet >= self.patience;
        }
        let since_stop = self.stopped.get_or_insert_with(Instant::now).elapsed();
        quiet >= self.patience.min(PATIENCE_AFTER_STOP) || since_stop >= LONGEST_AFTER_STOP
    }
}
