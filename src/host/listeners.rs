//! The sockets through which one command's CLI reaches its providers.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;

use super::arguments::{Invocation, Need};
use super::connections::{Connections, Expected};
use super::control::{CliJob, Exit};
use super::notice::say;
use super::obstacles;
use super::proxies::beside_cli;
use super::reattach::{self, Reattach};
use super::session::private_dir;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::platform::{self, Address, Decoy, Listener, PrivateDir};
use crate::protocol::Version;
use crate::proxy::{Rehearsing, SchemaCall};
use crate::workspace::{DataView, Refusal, Resolved, Source, Survey, Workspace};

pub enum Unserved {
    /// The command can run without tfbrace.
    Unable(String),
    /// It must not run.
    Failed(String),
}

impl Unserved {
    fn failed(error: impl Into<anyhow::Error>) -> Self {
        Self::Failed(format!("{:#}", error.into()))
    }

    pub fn unable(reason: anyhow::Error) -> Self {
        Self::Unable(format!("{reason:#}"))
    }
}

pub struct Listeners {
    pub connections: Arc<Connections>,
    addresses: Vec<Address>,
    left_to_cli: LeftToCli,
    _kept: (PrivateDir, Option<DataView>, Option<Decoy>),
}

/// The providers that are not guarded.
#[derive(Default)]
struct LeftToCli {
    refused: Vec<Refusal>,
    /// The user runs these, as under a debugger.
    reattached: Vec<Source>,
}

impl LeftToCli {
    /// `None` if the CLI runs no provider by itself. It refuses one that is not installed.
    fn reason(&self) -> Option<String> {
        let is_missing =
            |it: &&Refusal| matches!(it, Refusal::NotInstalled { .. } | Refusal::NotLocked { .. });
        let refused = self.refused.iter().find(|it| !is_missing(it)).map(ToString::to_string);
        let own = |it: &Source| format!("TF_REATTACH_PROVIDERS names a process for {}", it.short());
        refused.or_else(|| self.reattached.first().map(own))
    }
}

impl Listeners {
    /// Adds the way to them to `env`.
    pub async fn open(job: CliJob, env: &mut Environment) -> Result<Self, Unserved> {
        let launch_dir = std::env::current_dir().map_err(|error| Unserved::unable(error.into()))?;
        let (program, invocation) = (job.program(), Invocation::parse(&job.args, env));
        let workspace =
            Workspace { flavor: job.flavor, dir: job.dir.into(), launch_dir, env: env.clone() };
        let rules = invocation.rules(&workspace).map_err(Unserved::failed)?;
        let saved_plan = invocation.saved_plan(&workspace, true).map_err(Unserved::failed)?;
        let (cache, folder) = (Cache::open(env), private_dir().map_err(Unserved::unable)?);
        let (mut resolved, mut left_to_cli) = resolve(&workspace, &invocation, &cache);
        let data_view = DataView::new(&workspace, &resolved).unwrap_or_else(|refusal| {
            resolved.clear();
            left_to_cli.refused.push(refusal);
            None
        });
        if let Some(reason) =
            left_to_cli.reason().filter(|_| invocation.rehearsing != Rehearsing::Off)
        {
            return Err(Unserved::Unable(reason));
        }
        if !resolved.is_empty() {
            obstacles::check(&workspace, &program, folder.path())
                .await
                .map_err(Unserved::unable)?;
        }

        // A provider that the CLI starts by itself would inherit the variables.
        if invocation.only_reads() && !resolved.is_empty() && left_to_cli.reason().is_none() {
            crate::proxy::tune_cli(env, resolved.iter().map(|provider| &*provider.executable));
        }

        let decoy = Decoy::new();
        let pid = reattach::pid(decoy.as_ref());
        let proxies = Vec::from_iter(resolved.into_iter().map(|provider| {
            (
                provider.source.clone(),
                beside_cli(&workspace, provider, &rules, &saved_plan, &invocation, &cache),
            )
        }));
        let guarded = Vec::from_iter(proxies.iter().map(|(source, _)| source.to_string()));
        saved_plan.check_guarded(&guarded).map_err(Unserved::failed)?;
        for (_, proxy) in &proxies {
            proxy.check_saved_plan().await.map_err(Unserved::failed)?;
        }
        let starts = proxies.iter().map(|(_, proxy)| proxy.start_early(SchemaCall::Certain));
        let versions = join_all(starts).await;
        let wrapper = platform::is_script(&program).then_some(program);
        let expected = Expected { workspace, invocation, saved_plan, wrapper };
        let connections = Connections::new(expected, proxies.clone(), cache);

        let mut addresses = Vec::new();
        if let Some(mut reattach) = Reattach::of_user(env).filter(|_| !proxies.is_empty()) {
            for ((source, _), version) in proxies.into_iter().zip(versions) {
                let socket = folder.path().join(format!("{}.sock", addresses.len()));
                let listener = listen(&socket).await?;
                // The schema call then explains why the provider does not start, in either protocol.
                let version = version.unwrap_or(Version::V5);
                reattach.add(&source, version, &listener.address(), pid);
                addresses.push(listener.address());
                tokio::spawn(accept(listener, connections.clone(), source, version));
            }
            reattach.write_to(env);
            data_view.iter().for_each(|view| view.enter(env));
        }
        let _kept = (folder, data_view, decoy);
        Ok(Self { connections, addresses, left_to_cli, _kept })
    }

    /// Adds the record of its rules to the plan that the CLI has saved, if it was to save one.
    pub fn seal_plan(&self) -> anyhow::Result<()> {
        self.connections.expected.saved_plan.seal()
    }

    /// When the file of `plan -out` was last written.
    pub fn plan_written_at(&self) -> Option<SystemTime> {
        let Expected { workspace, invocation, .. } = &self.connections.expected;
        workspace.dir.join(invocation.plan_out.as_ref()?).metadata().ok()?.modified().ok()
    }

    /// Whether a CLI with this environment would connect here.
    pub fn are_named_in(&self, env: &Environment) -> bool {
        self.addresses.iter().any(|address| reattach::names(env, address))
    }

    /// Whether a plan that was to be rehearsed was made out of tfbrace's sight.
    pub fn has_missed_rehearsal(&self) -> bool {
        let Expected { workspace, invocation, wrapper, .. } = &self.connections.expected;
        let is_remote =
            workspace.remote_backend().is_some() && !self.connections.has_configured_any();
        invocation.rehearsing != Rehearsing::Off
            && (is_remote || wrapper.is_some() && self.was_bypassed())
    }

    fn was_bypassed(&self) -> bool {
        !self.addresses.is_empty() && !self.connections.has_served_any()
    }

    /// `goes_on` says that the command has left a process running, which may be its CLI.
    pub fn say_what_was_unguarded(&self, exit: Exit, goes_on: bool) {
        let Expected { workspace, invocation, wrapper, .. } = &self.connections.expected;
        if invocation.need != Need::Providers {
            return;
        }
        for refusal in &self.left_to_cli.refused {
            // The CLI makes these checks for a provider that it starts, and fails in its own words.
            let is_told = match refusal {
                Refusal::NotInstalled { .. } | Refusal::NotLocked { .. } => true,
                Refusal::LockFile { .. }
                | Refusal::Checksum { .. }
                | Refusal::Constraint { .. }
                | Refusal::EmptyOverride { .. } => !exit.is_success(),
                _ => false,
            };
            if !is_told {
                say(format_args!("a provider was not guarded: {refusal}"));
            }
        }
        for source in &self.left_to_cli.reattached {
            say(format_args!(
                "{} ran unguarded, because TF_REATTACH_PROVIDERS names a process of your own for it",
                source.short()
            ));
        }
        if invocation.plan_file.is_some() && workspace.env.asks_to_rehearse() {
            say("nothing was rehearsed. A saved plan is rehearsed when it is made");
        }
        match (workspace.remote_backend(), wrapper) {
            _ if goes_on || exit.was_signalled => {}
            (Some(backend), _) if !self.connections.has_configured_any() => say(format_args!(
                "no provider ran here. A remote run, through the {backend} backend, is unguarded"
            )),
            (None, Some(wrapper)) if self.was_bypassed() => say(format_args!(
                "no provider ran through tfbrace. If {} started the CLI as another user, in a \
                 container or with other variables, any that ran were unguarded",
                wrapper.display()
            )),
            _ => {}
        }
    }
}

fn resolve(
    workspace: &Workspace,
    invocation: &Invocation,
    cache: &Cache,
) -> (Vec<Resolved>, LeftToCli) {
    let (mut resolved, mut left) = (Vec::new(), LeftToCli::default());
    let Some(theirs) = Reattach::of_user(&workspace.env) else { return (resolved, left) };
    left.reattached = theirs.sources(workspace.flavor);
    let all = workspace.resolve_all(cache).map_err(|refusal| left.refused.push(refusal));
    for (source, mut outcome) in all.into_iter().flatten() {
        if matches!(outcome, Err(Refusal::Constraint { .. })) && !invocation.checks_constraints() {
            outcome = Survey::of(workspace).and_then(|it| it.resolve(&source, false, cache));
        }
        match outcome {
            _ if left.reattached.contains(&source) => {}
            Ok(provider) => resolved.push(provider),
            Err(refusal) => left.refused.push(refusal),
        }
    }
    (resolved, left)
}

async fn listen(socket: &Path) -> Result<Listener, Unserved> {
    let unable = |error| Unserved::Unable(format!("tfbrace cannot listen on a socket: {error}"));
    let listener = Listener::bind(socket).await.map_err(unable)?;
    listener.reserve_for_parent().map(|()| listener).map_err(unable)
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
