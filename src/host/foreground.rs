//! Runs the user's command, with a server beside it.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{anyhow, bail, ensure};

use super::arguments::Invocation;
use super::command::command;
use super::control::{Event, Job, Status};
use super::obstacles::{cannot_rehearse, step_aside};
use super::runtime::block_on;
use super::server_handle::ServerHandle;
use super::signals::{self, SignalForwarder};
use crate::environment::Environment;

enum Outcome {
    Ended(ExitStatus),
    /// The command has not been started, and cannot be guarded for this reason.
    Unable(String),
}

/// Where no server can be had, tfbrace says so and runs the command as it is.
pub fn run_with_server(
    job: Job,
    program: &Path,
    args: &[OsString],
    env: &Environment,
    run_as_is: impl FnOnce(Command) -> anyhow::Result<ExitStatus>,
) -> anyhow::Result<ExitStatus> {
    // What a wrapper will ask of its CLIs is not known.
    let must_guard = matches!(job, Job::Wrapper) && env.asks_to_rehearse();
    let reason = match block_on(serve(job, program, args, env)) {
        Ok(outcome) => match outcome? {
            Outcome::Ended(status) => return Ok(status),
            Outcome::Unable(reason) => reason,
        },
        Err(error) => format!("tfbrace {error:#}"),
    };
    ensure!(!must_guard, "{}", cannot_rehearse(&reason));
    let invocation = Invocation::parse(args, env);
    step_aside(&invocation, &invocation.chdir, &reason)?;
    run_as_is(command(program, args, env))
}

/// For a command after which tfbrace has something left to do.
pub fn run_without_server(command: Command) -> anyhow::Result<ExitStatus> {
    block_on(async { SignalForwarder::new()?.run(command).await })?
}

async fn serve(
    job: Job,
    program: &Path,
    args: &[OsString],
    env: &Environment,
) -> anyhow::Result<Outcome> {
    let started = async {
        let server = ServerHandle::start(job, env).await?;
        anyhow::Ok((server, SignalForwarder::new()?))
    };
    let (mut server, mut forwarder) = match started.await {
        Ok(started) => started,
        Err(error) => return Ok(Outcome::Unable(format!("{error:#}"))),
    };
    let env = match forwarder.unless_signalled(server.control.receive()).await {
        Ok(Some(Status::Ready(variables))) => Environment::from_iter(variables),
        other => {
            server.abandon().await;
            return Ok(match other {
                Err(status) => Outcome::Ended(status),
                Ok(Some(Status::Failed(error))) => bail!(error),
                Ok(Some(Status::Unable(reason))) => Outcome::Unable(reason),
                Ok(_) => Outcome::Unable("tfbrace's server process did not start".into()),
            });
        }
    };

    forwarder.include_providers(server.pid);
    let run = async {
        let child = signals::spawn(command(program, args, &env))?;
        server.control.send(Event::Started(child.pid)).await;
        forwarder.wait(child).await
    };
    let mut status = run.await;
    server.control.send(Event::Ended(forwarder.exit(status.as_ref().ok()))).await;
    loop {
        match forwarder.unless_signalled_alone(server.control.receive()).await {
            Err(signal) => server.control.send(Event::Signalled(signal)).await,
            Ok(Some(Status::Failed(error))) => status = Err(anyhow!(error)),
            Ok(Some(_detached)) => break,
            Ok(None) => break server.wait().await,
        }
    }
    status.map(Outcome::Ended)
}
