//! Plugin mode: the CLI has launched tfbrace under a provider's name, through `dev_overrides`.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::mpsc;

use super::arguments::Invocation;
use super::notice::say;
use super::proxies::guarded;
use super::runtime::block_on;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::install::{Caller, Launch};
use crate::platform::{self, Connection, Listener, Signal, Signals};
use crate::plugin::{self, Address, Handshake, Identity, ProviderLog};
use crate::protocol::{Diagnostic, Version};
use crate::proxy::{self, Ended, Proxy};
use crate::workspace::Flavor;

/// A CLI that has not connected by then has died.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);

pub fn serve(launch: &Launch) -> ExitCode {
    let env = Environment::current();
    if env.text(plugin::COOKIE_VARIABLE) != Some(plugin::COOKIE) {
        say(
            "this is tfbrace, standing in for a provider. Terraform and OpenTofu start it; it does \
             nothing by hand. `tfbrace doctor` shows what it guards, and `tfbrace uninstall` removes it",
        );
        return ExitCode::FAILURE;
    }
    let prepared = prepare(launch, &env);
    match block_on(listen(prepared, &env)).flatten() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // Of a plugin that does not start, the CLI shows this line alone.
            let _ = writeln!(std::io::stdout(), "tfbrace: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn prepare(launch: &Launch, env: &Environment) -> anyhow::Result<Arc<Proxy>> {
    let cache = Cache::open(env);
    let cli = platform::Process::parent();
    let invocation = Invocation::parse(cli.arguments(), env);
    let caller = Caller {
        flavor: Flavor::of_program(&cli.executable)
            .or_else(|| Flavor::of_program(cli.command.first()?.as_ref())),
        executable: cli.executable.clone(),
        chdir: invocation.chdir.clone(),
        saves_plan: invocation.plan_out.is_some(),
        checks_constraints: invocation.checks_constraints(),
    };
    let (workspace, provider) = launch.resolve(&caller, env, &cache)?;
    let rules = invocation.rules(&workspace)?;
    let saved_plan = invocation.saved_plan(&workspace, false)?;
    Ok(guarded(&workspace, provider, ProviderLog::through_cli(env), &rules, &saved_plan, &cache))
}

/// A provider that cannot be served gets a handshake all the same, so that the reason reaches the
/// user as a diagnostic.
async fn listen(prepared: anyhow::Result<Arc<Proxy>>, env: &Environment) -> anyhow::Result<()> {
    // Like any plugin, leave these to the CLI, which sends Stop and then waits for calls to end.
    let _ignored = Signals::catch(&[Signal::Interrupt, Signal::Terminate])?;
    let prepared = prepared.map_err(|error| {
        Diagnostic::error("tfbrace cannot start the provider", format!("{error:#}"))
    });
    let version = match &prepared {
        // This launch may be only for the schema.
        Ok(proxy) if proxy.has_cached_schema() => proxy.protocol().await,
        Ok(proxy) => proxy.start_early().await,
        Err(_) => None,
    };

    let identity = Identity::generate()?;
    let acceptor =
        env.text(plugin::CERTIFICATE_VARIABLE).map(|pem| identity.acceptor(pem)).transpose()?;
    let folder = platform::private_dir().context("cannot make a temporary folder")?;
    let socket = folder.path().join("plugin.sock");
    let listener = Listener::bind(&socket).context("cannot listen on a socket")?;
    let handshake = Handshake {
        version: version.unwrap_or(Version::V5),
        address: Address::Unix(socket),
        certificate: acceptor.iter().flat_map(|_| identity.der().iter().copied()).collect(),
    };
    writeln!(std::io::stdout(), "{handshake}")?;

    let (ended, mut endings) = mpsc::unbounded_channel();
    let mut open = 0;
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                let (connection, _) = accepted?;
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
                    break;
                }
            }
            () = tokio::time::sleep(CONNECT_TIMEOUT), if open == 0 => break,
        }
    }
    // The CLI kills a plugin that is slow to exit.
    drop(folder);
    if let Ok(proxy) = prepared {
        for notice in proxy.shut_down().await {
            // The CLI logs a line at the level that it starts with.
            let _ = writeln!(std::io::stderr(), "[WARN] tfbrace: {notice}");
        }
    }
    Ok(())
}
