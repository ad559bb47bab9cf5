//! Runs a command so that it gets each signal exactly once.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::Context;
use futures_util::FutureExt;
use tokio::time::sleep;

use super::command::not_started;
use super::group_probe::GroupSignalProbe;
use super::session::{Session, live_guards};
use crate::platform::{self, Signal, Signals};

/// `timeout`, `make` and some CI systems signal a process and its group one after the other.
const BURST: Duration = Duration::from_millis(100);
const CAUGHT: [Signal; 4] =
    [Signal::Interrupt, Signal::Terminate, Signal::HangUp, Signal::EnsureStopping];

pub struct SignalForwarder {
    probe: GroupSignalProbe,
    signals: Signals,
    was_signalled: bool,
}

impl SignalForwarder {
    /// From now on a signal no longer ends tfbrace. `folder` is its private one.
    pub fn new(folder: &Path) -> anyhow::Result<Self> {
        // First, or the probe would inherit a signal that is ignored, as after `&` in a script.
        let signals = Signals::catch(&CAUGHT)?;
        let probe = GroupSignalProbe::start(folder).context("cannot start a helper process")?;
        Ok(Self { probe, signals, was_signalled: false })
    }

    pub fn was_signalled(&self) -> bool {
        self.was_signalled
    }

    /// For work that comes before the command. A signal ends it, as it would have ended the command.
    pub async fn unless_signalled<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, ExitStatus> {
        tokio::select! {
            biased;
            signal = self.signals.next() => Err(platform::ended_by(signal)),
            done = work => Ok(done),
        }
    }

    pub async fn run(&mut self, mut command: Command) -> anyhow::Result<ExitStatus> {
        // If tfbrace is killed, the CLI still gets to save its state and release its lock.
        platform::tie_to_this_process(&mut command, Signal::Terminate);
        platform::with_first_limits(&mut command);
        let program = command.get_program().to_owned();
        let mut child =
            tokio::process::Command::from(command).spawn().map_err(not_started(program))?;
        loop {
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    if let (Some(signal), Some(pid)) = (self.unless_shared(signal).await, child.id()) {
                        platform::send(pid, signal);
                    }
                }
                status = child.wait() => return Ok(status?),
            }
        }
    }

    /// Has every CLI of the session stop gracefully, and waits until they have.
    pub async fn outlast_guards(&mut self, session: &Session) {
        let mut order = Some(Signal::EnsureStopping);
        while let guards @ [_, ..] = &live_guards(session.dir())[..] {
            if let Some(signal) = order {
                guards.iter().for_each(|pid| platform::send(*pid, signal));
            }
            order = tokio::select! {
                signal = self.signals.next() => self.unless_shared(signal).await,
                () = sleep(BURST) => None,
            };
        }
    }

    /// The signal to pass on, unless the command has had it too.
    async fn unless_shared(&mut self, mut signal: Signal) -> Option<Signal> {
        sleep(BURST).await;
        let reached_all = self.probe.saw_signal().await;
        while let Some(another) = self.signals.next().now_or_never() {
            if signal == Signal::EnsureStopping {
                signal = another;
            }
        }
        let is_stopping = std::mem::replace(&mut self.was_signalled, true);
        match signal {
            _ if reached_all => None,
            Signal::EnsureStopping => (!is_stopping).then_some(Signal::Terminate),
            signal => Some(signal),
        }
    }
}
