//! Serves the providers of one CLI process for as long as it runs.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;

use super::arguments::{Invocation, Need};
use super::command::command;
use super::connections::Connections;
use super::notice::say;
use super::proxies::guarded;
use super::reattach::Reattach;
use super::session::{Session, private_dir};
use super::signals::SignalForwarder;
use crate::cache::Cache;
use crate::environment::RUN_VARIABLE;
use crate::platform::Listener;
use crate::plugin::ProviderLog;
use crate::protocol::Version;
use crate::workspace::{DataView, Refusal, Source, Workspace};

pub async fn run_unguarded(command: Command) -> anyhow::Result<ExitStatus> {
    let folder = private_dir()?;
    SignalForwarder::new(folder.path())?.run(command).await
}

pub async fn run(
    mut workspace: Workspace,
    invocation: &Invocation,
    real: &Path,
    args: &[OsString],
) -> anyhow::Result<ExitStatus> {
    let (rules, need) = (invocation.rules(&workspace)?, invocation.need);
    let saved_plan = invocation.saved_plan(&workspace, true)?;
    let cache = Cache::open(&workspace.env);
    let (mut resolved, mut refusals) = resolve(&workspace, &cache);
    let data_view = DataView::new(&workspace, &resolved).unwrap_or_else(|refusal| {
        resolved.clear();
        refusals.push(refusal);
        None
    });
    let remote_backend = workspace.remote_backend();

    // A CLI that this one starts, as from `local-exec`, needs a stand-in of its own.
    let is_under_run =
        workspace.env.get(RUN_VARIABLE).is_some_and(|folder| Path::new(folder).exists());
    let session = (!is_under_run).then(|| Session::begin(&mut workspace.env)).transpose()?;
    let own_folder = session.is_none().then(private_dir).transpose()?;
    let folder = session.as_ref().map(Session::dir).or(own_folder.as_ref().map(|f| f.path()));
    let folder = folder.context("no temporary folder")?;
    let mut forwarder = SignalForwarder::new(folder)?;

    let proxies = resolved.into_iter().map(|provider| {
        let log =
            ProviderLog::beside_cli(&workspace.env, &workspace.launch_dir, &provider.executable);
        (provider.source.clone(), guarded(&workspace, provider, log, &rules, &saved_plan, &cache))
    });
    let proxies: Vec<_> = proxies.collect();
    saved_plan.check_guarded(&Vec::from_iter(proxies.iter().map(|it| it.0.to_string())))?;
    for (_, proxy) in &proxies {
        proxy.check_saved_plan().await?;
    }
    let connections =
        Arc::new(Connections::new(workspace.clone(), proxies.clone(), saved_plan.clone(), cache));
    let versions = match forwarder
        .unless_signalled(join_all(proxies.iter().map(|(_, proxy)| proxy.start_early())))
        .await
    {
        Ok(versions) => versions,
        Err(status) => return Ok(status),
    };

    let mut env = workspace.env;
    if let Some(mut reattach) = Reattach::of_user(&env).filter(|_| !proxies.is_empty()) {
        for (index, ((source, _), version)) in proxies.iter().cloned().zip(versions).enumerate() {
            let socket = folder.join(format!("{index}.sock"));
            let listener = Listener::bind(&socket).context("cannot listen on a socket")?;
            // The schema call then explains why the provider does not start, in either protocol.
            let version = version.unwrap_or(Version::V5);
            reattach.add(&source, version, &socket);
            tokio::spawn(accept(listener, connections.clone(), source, version));
        }
        reattach.write_to(&mut env);
        data_view.iter().for_each(|view| view.enter(&mut env));
    }

    let status = forwarder.run(command(real, args, &env)).await;
    connections.shut_down().await.iter().for_each(say);
    // With `-detailed-exitcode`, 2 is a plan with changes.
    if status.as_ref().is_ok_and(|status| matches!(status.code(), Some(0 | 2))) {
        saved_plan.seal()?;
    }
    let ran_here = proxies.iter().any(|(_, proxy)| proxy.pool().was_configured());
    if let Some(backend) = remote_backend.filter(|_| need == Need::Providers && !ran_here) {
        say(format_args!(
            "no provider ran here. A remote run, through the {backend} backend, is unguarded"
        ));
    }
    // The CLI makes the same checks for a provider that it starts itself, and fails in its own words.
    refusals.retain(|refusal| {
        !matches!(refusal, Refusal::NotInstalled { .. } | Refusal::NotLocked { .. })
    });
    if status.as_ref().is_ok_and(ExitStatus::success) && need == Need::Providers {
        refusals
            .iter()
            .for_each(|refusal| say(format_args!("a provider was not guarded: {refusal}")));
    }
    status
}

/// The providers to guard, and why the others are left to the CLI.
fn resolve(
    workspace: &Workspace,
    cache: &Cache,
) -> (Vec<crate::workspace::Resolved>, Vec<Refusal>) {
    let (mut resolved, mut refusals) = (Vec::new(), Vec::new());
    let Some(theirs) = Reattach::of_user(&workspace.env) else { return (resolved, refusals) };
    match workspace.resolve_all(cache) {
        Err(refusal) => refusals.push(refusal),
        Ok(all) => {
            for (_, outcome) in
                all.into_iter().filter(|(source, _)| !theirs.has(source, workspace.flavor))
            {
                match outcome {
                    Ok(provider) => resolved.push(provider),
                    Err(refusal) => refusals.push(refusal),
                }
            }
        }
    }
    (resolved, refusals)
}

async fn accept(
    listener: Listener,
    connections: Arc<Connections>,
    source: Source,
    version: Version,
) {
    let mut has_complained = false;
    loop {
        match listener.accept().await {
            Ok((connection, peer)) => {
                tokio::spawn(connections.clone().serve(connection, peer, source.clone(), version));
            }
            // Out of file descriptors, most likely. Some will be closed soon.
            Err(error) => {
                if !std::mem::replace(&mut has_complained, true) {
                    say(format_args!(
                        "cannot accept a connection from the CLI: {error}. Raise `ulimit -n`"
                    ));
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
