//! Plugin mode: the CLI has launched tfbrace under a provider's name, through `dev_overrides`.
//!
//! The CLI waits for this process, which therefore lasts as long as the provider does. A server
//! does the work, and stays for as long as the CLI.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;

use super::command::{become_command, command, exit_code};
use super::control::{Job, Status};
use super::notice::{self, say};
use super::obstacles::step_aside;
use super::runtime::block_on;
use super::server_handle::ServerHandle;
use super::signals::{NOTICES, send_to_providers};
use super::{plugin_server, standby};
use crate::cache::Cache;
use crate::environment::Environment;
use crate::install::Launch;
use crate::platform::{self, Signal, Signals};
use crate::plugin;

pub fn serve(launch: &Launch, started_as: &Path, args: &[OsString]) -> ExitCode {
    let (env, cli) = (Environment::current(), platform::parent_id().unwrap_or_default());
    let become_provider = |reason: &str| {
        let (workspace, provider, invocation) =
            plugin_server::resolve(launch, cli, &env, &Cache::open(&env))?;
        step_aside(&invocation, &workspace.dir, reason)?;
        become_command(command(&provider.executable, args, &env))
    };
    if !args.is_empty() {
        return exit_code(become_provider("this one was started by hand, as with `-debug`"));
    }
    if env.text(plugin::COOKIE_VARIABLE) != Some(plugin::COOKIE) {
        say(
            "this is tfbrace, standing in for a provider. Terraform and OpenTofu start it; it does \
             nothing by hand. `tfbrace doctor` shows what it guards, and `tfbrace uninstall` removes it",
        );
        return ExitCode::FAILURE;
    }
    notice::enter_plugin_mode(cli);
    // If tfbrace has been moved, the server finds that again and reports it.
    let _ = launch.hand_over_to_upgrade(&env);
    let Err(reason) = block_on(attend(started_as, cli, &env)).flatten() else {
        return ExitCode::SUCCESS;
    };
    if let Err(error) = become_provider(&format!("{reason:#}")) {
        // Of a plugin that does not start, the CLI shows this line alone.
        let _ = writeln!(std::io::stdout(), "tfbrace: {error:#}");
    }
    ExitCode::FAILURE
}

/// An error means that the CLI has had no handshake.
async fn attend(started_as: &Path, cli: u32, env: &Environment) -> anyhow::Result<()> {
    // Like any plugin, leave these to the CLI, which sends Stop and then waits for calls to end.
    let mut signals =
        Signals::catch(&[&[Signal::Interrupt, Signal::Terminate][..], &NOTICES].concat())?;
    let (mut server, handshake) = match take_over_server(started_as, cli, env).await {
        Some(found) => found,
        None => start_server(started_as, cli, env).await?,
    };
    let _ = writeln!(std::io::stdout(), "{handshake}");
    loop {
        tokio::select! {
            signal = signals.next() => send_to_providers(server.pid, signal),
            detached = server.control.receive::<Status>() => {
                if detached.is_none() {
                    server.wait().await;
                }
                return Ok(());
            }
        }
    }
}

/// With its handshake.
async fn take_over_server(
    started_as: &Path,
    cli: u32,
    env: &Environment,
) -> Option<(ServerHandle, String)> {
    let (mut control, pid) = standby::find(started_as, cli).await?;
    let Status::Handshake(line) = control.receive().await? else { return None };
    Some((ServerHandle::take_over(control, pid, env), line))
}

/// With its handshake.
async fn start_server(
    started_as: &Path,
    cli: u32,
    env: &Environment,
) -> anyhow::Result<(ServerHandle, String)> {
    let job = Job::Plugin { started_as: started_as.into(), cli };
    let mut server = ServerHandle::start(job, env).await?;
    let reason = match server.control.receive().await {
        Some(Status::Handshake(line)) => return Ok((server, line)),
        Some(Status::Unable(reason)) => reason,
        _ => "tfbrace's server process did not start".into(),
    };
    server.abandon().await;
    bail!(reason)
}
