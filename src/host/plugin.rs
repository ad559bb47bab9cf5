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
use super::plugin_server;
use super::runtime::block_on;
use super::server_handle::ServerHandle;
use super::signals::{NOTICES, send_to_providers};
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
    let job = Job::Plugin { started_as: started_as.into(), cli };
    let Err(reason) = block_on(attend(job, &env)).flatten() else { return ExitCode::SUCCESS };
    if let Err(error) = become_provider(&format!("{reason:#}")) {
        // Of a plugin that does not start, the CLI shows this line alone.
        let _ = writeln!(std::io::stdout(), "tfbrace: {error:#}");
    }
    ExitCode::FAILURE
}

/// An error means that the CLI has had no handshake.
async fn attend(job: Job, env: &Environment) -> anyhow::Result<()> {
    // Like any plugin, leave these to the CLI, which sends Stop and then waits for calls to end.
    let mut signals =
        Signals::catch(&[&[Signal::Interrupt, Signal::Terminate][..], &NOTICES].concat())?;
    let mut server = ServerHandle::start(job, env).await?;
    match server.control.receive().await {
        Some(Status::Handshake(line)) => drop(writeln!(std::io::stdout(), "{line}")),
        other => {
            server.abandon().await;
            match other {
                Some(Status::Unable(reason)) => bail!(reason),
                _ => bail!("tfbrace's server process did not start"),
            }
        }
    }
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
