//! A server's life in plugin mode: the launches of one provider up to the first that is configured,
//! and then the rest of the CLI's life.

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
use super::signals::kill_own_group;
use super::standby::Standby;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::install::{Caller, Launch};
use crate::platform::{self, Connection, Listener, PrivateDir, Process};
use crate::plugin::{self, Handshake, Identity, ProviderLog};
use crate::protocol::{Diagnostic, Version};
use crate::proxy::{self, Ended, Proxy, SchemaCall, Tally};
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
    let mut env = Environment::current();
    let (prepared, may_stand_by) = match prepare(started_as, cli, &env) {
        Ok((proxy, invocation)) => (Ok(proxy), Standby::is_possible(&invocation, &env)),
        Err(error) => (
            Err(Diagnostic::error("tfbrace cannot start the provider", format!("{error:#}"))),
            false,
        ),
    };
    let ending = loop {
        let opened = tokio::select! {
            opened = Endpoint::open(&prepared, &env, may_stand_by) => opened,
            _ = control.receive::<Event>() => return kill_own_group(),
        };
        let endpoint = match opened {
            Ok(endpoint) => endpoint,
            Err(reason) => return control.send(Status::Unable(format!("{reason:#}"))).await,
        };
        control.send(Status::Handshake(endpoint.handshake.to_string())).await;
        if endpoint.serve(&prepared).await == Ended::Closed {
            break Ended::Closed;
        }
        let is_unused = may_stand_by && prepared.as_ref().is_ok_and(|it| !it.was_configured());
        let Some(standby) = is_unused.then(|| Standby::begin(started_as, cli)).flatten() else {
            break Ended::ShutDown;
        };
        // The CLI waits for the end of each launch's output.
        let _ = platform::release_stderr();
        control.send(Status::Detached).await;
        match standby.next_launch(&env).await {
            Some(next) => (control, env) = next,
            None => break Ended::ShutDown,
        }
    };

    let was_configured = prepared.as_ref().is_ok_and(|proxy| proxy.was_configured());
    if let Ok(proxy) = prepared {
        proxy.shut_down().await.iter().for_each(notice::log_through_cli);
        let tally = proxy.take_tally().filter(|tally| !tally.is_empty());
        tally.iter().flat_map(Tally::lines).for_each(notice::say);
    }
    if ending == Ended::Closed && control.receive::<Event>().now_or_never().is_some() {
        return kill_own_group();
    }
    let _ = platform::release_inherited_files();
    control.send(Status::Detached).await;
    if was_configured {
        // A tunnel that the provider started watches this process, which it takes for the CLI.
        platform::return_free_memory();
        platform::until_exit(cli, CLI_POLL).await;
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

fn prepare(
    started_as: &Path,
    cli: u32,
    env: &Environment,
) -> anyhow::Result<(Arc<Proxy>, Invocation)> {
    let launch = Launch::detect(started_as).context("it is not named as a provider is")?;
    let cache = Cache::open(env);
    let (workspace, provider, invocation) = resolve(&launch, cli, env, &cache)?;
    let rules = invocation.rules(&workspace)?;
    let saved_plan = invocation.saved_plan(&workspace, false)?;
    let (log, rehearsing) = (ProviderLog::through_cli(env), invocation.rehearsing);
    let source = provider.source.clone();
    let proxy = guarded(&workspace, provider, log, &rules, &saved_plan, rehearsing, &cache);
    // This server sees only one of them, so it cannot count their connections.
    proxy.expect_aliases(|| workspace.aliases_of(&source));
    Ok((proxy, invocation))
}

impl Endpoint {
    async fn open(
        prepared: &Prepared,
        env: &Environment,
        may_stand_by: bool,
    ) -> anyhow::Result<Self> {
        let folder = private_dir()?;
        let listener = Listener::bind(&folder.path().join("plugin.sock")).await;
        let listener = listener.context("tfbrace cannot listen on a socket")?;
        let version = match prepared {
            // This launch may be only for the schema.
            Ok(proxy) if !may_stand_by && proxy.has_cached_schema() => proxy.protocol().await,
            Ok(proxy) => proxy.start_early(SchemaCall::Possible).await,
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
