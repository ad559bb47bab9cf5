//! Runs a command so that it gets each signal exactly once, and the terminal when it asks.

use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::Context;
use futures_util::FutureExt;
use tokio::process::Child;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::command::not_started;
use super::control::Exit;
use super::group_probe::GroupSignalProbe;
use crate::platform::{self, Process, Signal, Signals, SuspendedTogether, Tie};
use crate::workspace::package;

/// `timeout`, `make` and some CI systems signal a process and its group one after the other.
const BURST: Duration = Duration::from_millis(100);
const CAUGHT: [Signal; 4] =
    [Signal::Interrupt, Signal::Terminate, Signal::HangUp, Signal::EnsureStopping];
/// A Go program ignores these, and a wrapper may have a use for them.
pub const NOTICES: [Signal; 3] = [Signal::User1, Signal::User2, Signal::Alarm];

pub struct SignalForwarder {
    signals: Signals,
    probe: Option<GroupSignalProbe>,
    /// The leader of the providers' process group.
    providers: Option<u32>,
    was_signalled: bool,
}

/// A command that has been started.
pub struct Spawned {
    child: Child,
    pub pid: u32,
    _tie: Tie,
}

/// Whom a signal was sent to.
enum Aim {
    Group(Signal),
    Alone(Signal),
    /// It asked for a stop that is under way, or for nothing.
    Nobody,
}

impl SignalForwarder {
    /// From now on a signal no longer ends tfbrace.
    pub fn new() -> anyhow::Result<Self> {
        // First, or the probe would inherit a signal that is ignored, as after `&` in a script.
        let signals =
            Signals::catch(&[&CAUGHT[..], &NOTICES].concat()).context("cannot catch signals")?;
        let probe = GroupSignalProbe::start(None).ok();
        Ok(Self { signals, probe, providers: None, was_signalled: false })
    }

    /// A signal to tfbrace's group also goes to this leader's.
    pub fn include_providers(&mut self, leader: u32) {
        self.providers = Some(leader);
    }

    /// For work that comes before the command. A signal ends it, as it would have ended the command.
    pub async fn unless_signalled<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, ExitStatus> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    if !NOTICES.contains(&signal) {
                        return Err(platform::ended_by(signal));
                    }
                    self.probe = GroupSignalProbe::start(None).ok();
                }
                done = &mut work => return Ok(done),
            }
        }
    }

    pub async fn run(&mut self, command: Command) -> anyhow::Result<ExitStatus> {
        self.wait(spawn(command)?).await
    }

    pub async fn wait(&mut self, child: Spawned) -> anyhow::Result<ExitStatus> {
        let Spawned { mut child, pid, _tie } = child;
        let _suspended = platform::leads_group().then(|| SuspendedTogether::with(pid));
        let mut terminal = JoinSet::new();
        terminal.spawn(share_terminal_after_split(pid));
        loop {
            tokio::select! {
                biased;
                signal = self.signals.next() => match self.aim_of(signal).await {
                    Aim::Alone(signal) => platform::send(pid, signal),
                    Aim::Group(signal) if platform::has_split_off(pid) => {
                        send_once_to_group(pid, signal).await;
                    }
                    Aim::Group(_) | Aim::Nobody => {}
                },
                status = child.wait() => return Ok(status?),
            }
        }
    }

    /// For work that comes after the command. It is cut short by a signal to tfbrace alone.
    pub async fn unless_signalled_alone<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, Signal> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                signal = self.signals.next() => {
                    if let Aim::Alone(signal) = self.aim_of(signal).await {
                        return Err(signal);
                    }
                }
                done = &mut work => return Ok(done),
            }
        }
    }

    pub fn exit(&self, status: Option<&ExitStatus>) -> Exit {
        Exit { code: status.and_then(ExitStatus::code), was_signalled: self.was_signalled }
    }

    async fn aim_of(&mut self, mut signal: Signal) -> Aim {
        sleep(BURST).await;
        let reached_group = match &mut self.probe {
            Some(probe) => !probe.is_alive().await,
            // The keyboard is the likeliest source of an interrupt, and on Windows the only kind.
            None => signal == Signal::Interrupt,
        };
        if reached_group {
            self.probe = GroupSignalProbe::start(None).ok();
        }
        while let Some(another) = self.signals.next().now_or_never() {
            if !NOTICES.contains(&another)
                && (signal == Signal::EnsureStopping || NOTICES.contains(&signal))
            {
                signal = another;
            }
        }
        if NOTICES.contains(&signal) {
            return if reached_group { Aim::Nobody } else { Aim::Alone(signal) };
        }
        let is_stopping = std::mem::replace(&mut self.was_signalled, true);
        match signal {
            Signal::EnsureStopping if is_stopping || reached_group => Aim::Nobody,
            Signal::EnsureStopping => Aim::Alone(Signal::Terminate),
            _ if !reached_group => Aim::Alone(signal),
            _ => {
                self.providers.iter().for_each(|leader| send_to_providers(*leader, signal));
                Aim::Group(signal)
            }
        }
    }
}

pub fn spawn(mut command: Command) -> anyhow::Result<Spawned> {
    // If tfbrace is killed, the CLI still gets to save its state and release its lock.
    platform::tie_to_this_process(&mut command, Signal::Terminate);
    platform::with_first_limits(&mut command);
    let program = command.get_program().to_owned();
    let child = tokio::process::Command::from(command).spawn().map_err(not_started(program))?;
    let pid = child.id().context("the command was lost")?;
    platform::end_if_interrupted(pid);
    Ok(Spawned { child, pid, _tie: Tie::new(pid, Signal::Terminate) })
}

/// For a server whose foreground was killed. Under the stock CLI, the providers and their
/// subprocesses would have died with the job.
pub fn kill_own_group() {
    platform::send_to_group(std::process::id(), Signal::Kill);
}

/// Passes on a signal that the CLI's process group has had. Providers ignore Ctrl-C. Any other would
/// end them before the CLI has saved what they made, so only their subprocesses get it.
pub fn send_to_providers(server: u32, signal: Signal) {
    if signal == Signal::Interrupt {
        return platform::send_to_group(server, signal);
    }
    // The server's own child may be a script, with the real provider behind it.
    let is_provider = |pid: &u32| {
        Process::inspect(*pid).is_some_and(|it| package::type_of(&it.executable).is_some())
    };
    let subprocesses = platform::grandchildren_in_group(server).into_iter();
    subprocesses.filter(|pid| !is_provider(pid)).for_each(|pid| platform::send(pid, signal));
}

/// `timeout` repeats a signal to its group, and the CLI would take that for a second Ctrl-C. The
/// kernel merges like signals to a paused process, so the others are paused while the leader acts.
async fn send_once_to_group(leader: u32, signal: Signal) {
    platform::send_to_group(leader, Signal::Pause);
    sleep(BURST).await;
    platform::send_to_group(leader, signal);
    platform::send(leader, Signal::Resume);
    sleep(BURST).await;
    platform::send_to_group(leader, Signal::Resume);
}

/// A command such as `timeout` makes a group of its own, which is not in the foreground. A probe
/// in that group shows when one of its processes wants the terminal.
async fn share_terminal_after_split(command: u32) -> Option<()> {
    while platform::leads_group() && platform::has_terminal() {
        while !platform::has_split_off(command) {
            sleep(BURST).await;
        }
        let probe = GroupSignalProbe::start(Some(command)).ok()?;
        // One that asked before the probe was there now asks again.
        platform::send_to_group(command, Signal::Resume);
        platform::share_terminal(probe.id()?).await;
        sleep(BURST).await;
    }
    None
}
