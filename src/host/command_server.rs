//! A server's life under `run`: from before the command until its last CLI has gone.

use std::time::{Duration, Instant, SystemTime};

use tokio::time::{sleep, timeout};

use super::control::{CliJob, Control, Event, Exit, Status};
use super::listeners::{Listeners, Unserved};
use super::notice::say;
use super::obstacles::cannot_rehearse;
use super::session::Session;
use super::signals::kill_own_group;
use crate::environment::{Environment, RUN_VARIABLE};
use crate::platform::{self, Signal};

const POLL: Duration = Duration::from_millis(100);
/// How long a process that a CLI's provisioner left running may take to start another CLI. It is
/// more likely a daemon, and a provider's tunnel stays open for as long as the server does.
const WAIT_FOR_PROVISIONERS: Duration = Duration::from_secs(60);

/// What the command's processes depend on.
struct Served {
    /// `None` if a `tfbrace run` further up has one.
    session: Option<Session>,
    /// `None` unless the command has a CLI's name.
    listeners: Option<Listeners>,
    began: SystemTime,
}

pub async fn serve(job: Option<CliJob>, mut control: Control) {
    let prepared = tokio::select! {
        prepared = Served::prepare(job) => Some(prepared),
        _ = control.receive::<Event>() => None,
    };
    let was_abandoned = match prepared {
        None => true,
        Some(Err(Unserved::Unable(reason))) => return control.send(Status::Unable(reason)).await,
        Some(Err(Unserved::Failed(error))) => return control.send(Status::Failed(error)).await,
        Some(Ok((served, env))) => {
            let variables = env.iter().map(|(name, value)| (name.into(), value.into()));
            control.send(Status::Ready(variables.collect())).await;
            served.attend(control).await.is_none()
        }
    };
    if was_abandoned {
        kill_own_group();
    }
}

impl Served {
    /// With the command's environment.
    async fn prepare(job: Option<CliJob>) -> Result<(Self, Environment), Unserved> {
        let mut env = Environment::current();
        // A CLI that this one starts, as from `local-exec`, needs a stand-in of its own.
        let needs_session = job.is_none() || !Session::is_under_one(&env);
        let session = needs_session.then(|| Session::begin(&mut env)).transpose();
        let session = session.map_err(Unserved::unable)?;
        let listeners = match job {
            Some(job) => Some(Listeners::open(job, &mut env).await?),
            None => None,
        };
        Ok((Self { session, listeners, began: SystemTime::now() }, env))
    }

    /// `None` if the foreground was killed.
    async fn attend(self, mut control: Control) -> Option<()> {
        let (mut has_started, mut exit) = (false, None);
        while exit.is_none() {
            match control.receive().await {
                Some(Event::Started(pid)) => {
                    has_started = true;
                    self.listeners.iter().for_each(|it| it.connections.note_command(pid));
                }
                Some(Event::Ended(ended)) => exit = Some(ended),
                Some(Event::Signalled(_)) => {}
                None => break,
            }
        }
        if exit.is_none_or(|exit| exit.was_signalled) {
            self.stand_ins().into_iter().for_each(|it| platform::send(it, Signal::EnsureStopping));
        }
        match exit {
            // A shell dies of a signal at once, and leaves its CLI to save its state alone.
            Some(exit) if exit.was_signalled => self.outlast_clis(&mut control).await,
            // Without tfbrace, it is the CLI that would have been killed.
            None if self.command_was_cli() => return None,
            _ => {}
        }

        self.end_unused_providers().await;
        let remaining = self.remaining_process();
        if let Some(exit) = exit.filter(|_| has_started) {
            self.say_what_was_unguarded(exit, remaining.is_some());
        }
        if remaining.is_none()
            && exit.is_some_and(|it| !it.was_signalled)
            && has_started
            && self.has_missed_rehearsal()
        {
            control.send(Status::Failed(cannot_rehearse("no provider ran through tfbrace"))).await;
        }
        let is_finished = remaining.is_none() || self.has_cli_finished();
        if let Some(listeners) = &self.listeners
            && is_finished
            && exit.is_some_and(Exit::is_success)
            && let Err(error) = listeners.seal_plan()
        {
            control.send(Status::Failed(format!("{error:#}"))).await;
        }
        if remaining.is_some() {
            let _ = platform::release_inherited_files();
            control.send(Status::Detached).await;
            self.outlast(remaining, !is_finished).await;
        }
        exit.map(drop)
    }

    async fn outlast_clis(&self, control: &mut Control) {
        while let clis @ [_, ..] = &[self.stand_ins(), self.connected_clis()].concat()[..] {
            match timeout(POLL, control.receive()).await {
                Ok(Some(Event::Signalled(signal))) => {
                    clis.iter().for_each(|pid| platform::send(*pid, signal));
                }
                Ok(None) => return,
                _ => {}
            }
        }
    }

    /// Goes on serving until no process is left that could start a CLI, or is one.
    /// If `must_seal`, the command's own CLI has yet to finish.
    async fn outlast(&self, mut remaining: Option<u32>, mut must_seal: bool) {
        let (mut last_used, began) = (Instant::now(), self.began);
        while let Some(pid) = remaining {
            sleep(POLL).await;
            if !platform::is_running(pid) {
                remaining = self.remaining_process();
            }
            self.end_unused_providers().await;
            // Nobody has that CLI's exit code, so a new file stands for its success.
            if let Some(listeners) = self.listeners.as_ref().filter(|_| must_seal)
                && self.has_cli_finished()
                && listeners.plan_written_at().is_some_and(|time| time >= began)
            {
                must_seal = false;
                let _ = listeners.seal_plan();
            }
            if !self.connected_clis().is_empty() || !self.stand_ins().is_empty() {
                last_used = Instant::now();
            } else if self.command_was_cli() && last_used.elapsed() > WAIT_FOR_PROVISIONERS {
                return;
            }
        }
    }

    /// A CLI, or a process from which one would inherit the way to this server.
    fn remaining_process(&self) -> Option<u32> {
        let leads_here = |env: &Environment| match (&self.listeners, &self.session) {
            // Providers have the session's variable too, and their subprocesses may wait for us.
            (Some(listeners), _) => listeners.are_named_in(env),
            (None, session) => {
                env.get(RUN_VARIABLE) == session.as_ref().map(|it| it.dir().as_ref())
            }
        };
        self.connected_clis().pop().or_else(|| platform::find_by_environment(leads_here))
    }

    async fn end_unused_providers(&self) {
        if let Some(listeners) = &self.listeners {
            listeners.connections.shut_down_unused().await.iter().for_each(say);
        }
    }

    fn say_what_was_unguarded(&self, exit: Exit, goes_on: bool) {
        match (&self.listeners, &self.session) {
            (Some(listeners), _) => listeners.say_what_was_unguarded(exit, goes_on),
            (None, Some(session)) => session.say_what_was_unguarded(goes_on),
            (None, None) => {}
        }
    }

    fn has_missed_rehearsal(&self) -> bool {
        match (&self.listeners, &self.session) {
            (Some(listeners), _) => listeners.has_missed_rehearsal(),
            (None, session) => {
                Environment::current().asks_to_rehearse() && session.iter().any(Session::is_unused)
            }
        }
    }

    /// Those that a wrapper started. A CLI answers for the ones that its provisioners start.
    fn stand_ins(&self) -> Vec<u32> {
        let session = self.session.as_ref().filter(|_| self.listeners.is_none());
        session.map(Session::running_stand_ins).unwrap_or_default()
    }

    fn connected_clis(&self) -> Vec<u32> {
        self.listeners.iter().flat_map(|it| it.connections.running_clis()).collect()
    }

    fn has_cli_finished(&self) -> bool {
        self.command_was_cli()
            || self.connected_clis().is_empty()
                && self.listeners.as_ref().is_some_and(|it| it.connections.has_served_any())
    }

    fn command_was_cli(&self) -> bool {
        self.listeners.as_ref().is_some_and(|it| it.connections.has_served_command())
    }
}
