//! A server's life in plugin mode: one launch of one provider, and then the rest of the CLI's life.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;

use super::arguments::Invocation;
use super::control::{Control, Event, Status};
use super::notice;
use super::proxies::guarded;
use super::session::private_dir;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::install::{Caller, Launch};
use crate::platform::{self, Connection, Listener, PrivateDir, Process, Signal};
use crate::plugin::{self, Handshake, Identity, ProviderLog};
use crate::protocol::{Diagnostic, Version};
use crate::proxy::{self, Ended, Proxy, Tally};
use crate::workspace::{Flavor, Refusal, Resolved, Workspace};

/// A CLI that has not connected by then has died.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const CLI_POLL: Duration = Duration::from_millis(200);

/// A provider that cannot be served gets a handshake all the same, so that the reason reaches the
/// user as a diagnostic.
type Prepared = Result<Arc<Proxy>, Diagnostic>;

struct Endpoint {
    listener: Listener,
    acceptor: Option<TlsAcceptor>,
    handshake: Handshake,
    _folder: PrivateDir,
}

pub async fn serve(started_as: &Path, cli: u32, mut control: Control) {
    notice::enter_plugin_mode(cli);
    let env = Environment::current();
    let prepared = prepare(started_as, cli, &env).map_err(|error| {
        Diagnostic::error("tfbrace cannot start the provider", format!("{error:#}"))
    });
    let opened = tokio::select! {
        opened = Endpoint::open(&prepared, &env) => Some(opened),
        _ = control.receive::<Event>() => None,
    };
    let endpoint = match opened {
        Some(Ok(endpoint)) => endpoint,
        Some(Err(reason)) => return control.send(Status::Unable(format!("{reason:#}"))).await,
        None => return platform::send_to_group(std::process::id(), Signal::Kill),
    };
    control.send(Status::Handshake(endpoint.handshake.to_string())).await;
    let ending = endpoint.serve(&prepared).await;

    let Ok(proxy) = prepared else { return };
    let was_configured = proxy.was_configured();
    proxy.shut_down().await.iter().for_each(notice::log_through_cli);
    let tally = proxy.take_tally().filter(|tally| !tally.is_empty());
    tally.iter().flat_map(Tally::lines).for_each(notice::say);
    drop(proxy);
    if ending == Ended::Closed && control.receive::<Event>().now_or_never().is_some() {
        // The whole job was killed, and the provider's subprocesses would have been part of it.
        platform::send_to_group(std::process::id(), Signal::Kill);
    } else if was_configured {
        // A tunnel that the provider started watches this process, which it takes for the CLI.
        let _ = platform::release_inherited_files();
        control.send(Status::Detached).await;
        platform::return_free_memory();
        while platform::is_running(cli) {
            tokio::time::sleep(CLI_POLL).await;
        }
    }
}

/// The provider that a launch by this CLI process stands for.
pub fn resolve(
    launch: &Launch,
    cli: u32,
    env: &Environment,
    cache: &Cache,
) -> Result<(Workspace, Resolved, Invocation), Refusal> {
    let cli = Process::inspect(cli).unwrap_or_default();
    let invocation = Invocation::parse(cli.arguments(), env);
    let caller = Caller {
        flavor: Flavor::of_program(&cli.executable)
            .or_else(|| Flavor::of_program(cli.command.first()?.as_ref())),
        executable: cli.executable.clone(),
        chdir: invocation.chdir.clone(),
        saves_plan: invocation.plan_out.is_some(),
        checks_constraints: invocation.checks_constraints(),
    };
    let (workspace, provider) = launch.resolve(&caller, env, cache)?;
    Ok((workspace, provider, invocation))
}

fn prepare(started_as: &Path, cli: u32, env: &Environment) -> anyhow::Result<Arc<Proxy>> {
    let launch = Launch::detect(started_as).context("it is not named as a provider is")?;
    let cache = Cache::open(env);
    let (workspace, provider, invocation) = resolve(&launch, cli, env, &cache)?;
    let rules = invocation.rules(&workspace)?;
    let saved_plan = invocation.saved_plan(&workspace, false)?;
    Ok(guarded(
        &workspace,
        provider,
        ProviderLog::through_cli(env),
        &rules,
        &saved_plan,
        invocation.rehearsing,
        &cache,
    ))
}

impl Endpoint {
    async fn open(prepared: &Prepared, env: &Environment) -> anyhow::Result<Self> {
        let folder = private_dir()?;
        let listener = Listener::bind(&folder.path().join("plugin.sock")).await;
        let listener = listener.context("tfbrace cannot listen on a socket")?;
        let version = match prepared {
            // This launch may be only for the schema.
            Ok(proxy) if proxy.has_cached_schema() => proxy.protocol().await,
            Ok(proxy) => proxy.start_early().await,
            Err(_) => None,
        };
        let identity = Identity::generate()?;
        let acceptor =
            env.text(plugin::CERTIFICATE_VARIABLE).map(|pem| identity.acceptor(pem)).transpose()?;
        let handshake = Handshake {
            version: version.unwrap_or(Version::V5),
            address: listener.address(),
            certificate: acceptor.iter().flat_map(|_| identity.der().iter().copied()).collect(),
        };
        Ok(Self { listener, acceptor, handshake, _folder: folder })
    }

    /// Until the CLI is done with the provider.
    async fn serve(self, prepared: &Prepared) -> Ended {
        let Self { listener, acceptor, .. } = &self;
        let (ended, mut endings) = mpsc::unbounded_channel();
        let mut open = 0;
        loop {
            tokio::select! {
                accepted = listener.accept() => {
                    let Ok((connection, _)) = accepted else { break };
                    let (acceptor, prepared, ended) = (acceptor.clone(), prepared.clone(), ended.clone());
                    open += 1;
                    tokio::spawn(async move {
                        let secured: Option<Connection> = match acceptor {
                            Some(acceptor) => acceptor.accept(connection).await.ok().map(|tls| Box::new(tls) as _),
                            None => Some(connection),
                        };
                        let _ = ended.send(match (secured, prepared) {
                            (Some(connection), Ok(proxy)) => Some(proxy.serve(connection).await),
                            (Some(connection), Err(error)) => Some(proxy::serve_refusal(connection, error).await),
                            (None, _) => None,
                        });
                    });
                }
                Some(ending) = endings.recv() => {
                    open -= 1;
                    // A CLI that is killed sends no Shutdown, and its connection just closes.
                    if ending == Some(Ended::ShutDown) || ending.is_some() && open == 0 {
                        return ending.unwrap_or(Ended::Closed);
                    }
                }
                () = tokio::time::sleep(CONNECT_TIMEOUT), if open == 0 => break,
            }
        }
        Ended::Closed
    }
}
