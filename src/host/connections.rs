//! Gives each process that connects the providers of its own directory, environment and arguments.
//!
//! That is nearly always the CLI as tfbrace started it. But the `terraform` in `PATH` may be a
//! script that switches account first, and a CLI that `local-exec` starts by its full path inherits
//! the sockets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::arguments::Invocation;
use super::proxies::beside_cli;
use super::{reattach, skipped_init};
use crate::cache::Cache;
use crate::platform::{self, Connection, Process};
use crate::protocol::{Diagnostic, Version};
use crate::proxy::rules::SavedPlan;
use crate::proxy::{self, Proxy, Tally};
use crate::workspace::{Refusal, Source, Survey, Workspace};

type Proxies = BTreeMap<Source, Arc<Proxy>>;

/// The CLI as tfbrace starts it.
pub struct Expected {
    pub workspace: Workspace,
    pub invocation: Invocation,
    pub saved_plan: SavedPlan,
    /// The script that is started in its place, which may change anything.
    pub wrapper: Option<PathBuf>,
}

pub struct Connections {
    pub expected: Expected,
    cache: Cache,
    state: Mutex<State>,
    /// Held while providers are being ended, so that nobody takes them for gone too early.
    ending: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// Started ahead of time for the expected CLI, until it claims them.
    prepared: Proxies,
    clis: BTreeMap<u32, Arc<Cli>>,
    command: Option<u32>,
    first_cli: Option<u32>,
    has_configured_any: bool,
    /// What the providers that have ended left to tell the user.
    notices: Vec<String>,
}

/// One process that has connected.
struct Cli {
    workspace: Workspace,
    invocation: Invocation,
    executable: PathBuf,
    proxies: tokio::sync::Mutex<Proxies>,
}

impl Connections {
    pub fn new(expected: Expected, prepared: Vec<(Source, Arc<Proxy>)>, cache: Cache) -> Arc<Self> {
        let state = State { prepared: prepared.into_iter().collect(), ..State::default() }.into();
        Arc::new(Self { expected, cache, state, ending: tokio::sync::Mutex::default() })
    }

    /// `promised` is the protocol that the peer was told to speak.
    pub async fn serve(
        self: Arc<Self>,
        connection: Connection,
        peer: Option<u32>,
        source: Source,
        promised: Version,
    ) {
        match self.proxy(peer, &source, promised).await {
            Ok(proxy) => proxy.serve(connection).await,
            Err(error) => {
                let summary = format!("tfbrace cannot serve {}", source.short());
                proxy::serve_refusal(connection, Diagnostic::error(summary, format!("{error:#}")))
                    .await
            }
        };
    }

    /// Notes the ID of the process that tfbrace started.
    pub fn note_command(&self, pid: u32) {
        self.state.lock().command = Some(pid);
    }

    /// Whether that process turned out to be a CLI.
    pub fn has_served_command(&self) -> bool {
        let state = self.state.lock();
        state.command.is_some() && state.command == state.first_cli
    }

    pub fn has_served_any(&self) -> bool {
        self.state.lock().first_cli.is_some()
    }

    /// Among the providers that have ended.
    pub fn has_configured_any(&self) -> bool {
        self.state.lock().has_configured_any
    }

    pub fn running_clis(&self) -> Vec<u32> {
        self.state.lock().clis.keys().copied().filter(|pid| platform::is_running(*pid)).collect()
    }

    /// Ends the providers that no running CLI uses, and returns what is left to tell the user.
    pub async fn shut_down_unused(&self) -> Vec<String> {
        self.end_providers(true).await;
        std::mem::take(&mut self.state.lock().notices)
    }

    async fn end_providers(&self, prepared_too: bool) {
        let _ending = self.ending.lock().await;
        let (gone, mut unused) = {
            let mut state = self.state.lock();
            let gone =
                Vec::from_iter(state.clis.extract_if(.., |pid, _| !platform::is_running(*pid)));
            let prepared = prepared_too.then(|| std::mem::take(&mut state.prepared));
            (gone, Vec::from_iter(prepared.unwrap_or_default().into_values()))
        };
        for (_, cli) in gone {
            unused.extend(std::mem::take(&mut *cli.proxies.lock().await).into_values());
        }
        let was_configured = unused.iter().any(|proxy| proxy.was_configured());
        let notices = join_all(unused.iter().map(|proxy| proxy.shut_down())).await;
        let tallies =
            unused.iter().filter(|it| it.was_configured()).filter_map(|it| it.take_tally());
        let rehearsals = tallies.reduce(Tally::and).map(|all| all.lines()).unwrap_or_default();
        let mut state = self.state.lock();
        state.has_configured_any |= was_configured;
        state.notices.extend(notices.concat().into_iter().chain(rehearsals));
    }

    async fn proxy(
        &self,
        peer: Option<u32>,
        source: &Source,
        promised: Version,
    ) -> anyhow::Result<Arc<Proxy>> {
        let (cli, is_new) = self.identify(peer).context(
            "tfbrace cannot read the environment of the process that connected, so it does not \
             know which credentials its provider should get. If a wrapper starts the CLI as another \
             user, put `tfbrace run --` right before the CLI in that wrapper.",
        )?;
        if is_new {
            // A wrapper may run one CLI after another, and a provider may hold a lock until it exits.
            self.end_providers(cli.workspace.dir == self.expected.workspace.dir).await;
        }
        let mut proxies = cli.proxies.lock().await;
        let proxy = match proxies.get(source) {
            Some(proxy) => proxy.clone(),
            None => self.new_proxy(&cli, source).await?,
        };
        proxies.insert(source.clone(), proxy.clone());
        drop(proxies);
        ensure!(
            proxy.protocol().await.is_none_or(|version| version == promised),
            "This CLI inherited the providers of another, in a different protocol. Start it from \
             PATH, or unset TF_REATTACH_PROVIDERS for it."
        );
        Ok(proxy)
    }

    /// With whether this is its first connection.
    fn identify(&self, peer: Option<u32>) -> Option<(Arc<Cli>, bool)> {
        let (pid, mut state) = (peer?, self.state.lock());
        if let Some(cli) = state.clis.get(&pid) {
            return Some((cli.clone(), false));
        }
        let Expected { workspace: usual, invocation: usual_invocation, wrapper, .. } =
            &self.expected;
        let (mut workspace, mut invocation) = (usual.clone(), usual_invocation.clone());
        let mut peer = Process::inspect(pid).unwrap_or_default();
        let is_readable =
            peer.dir.is_absolute() && !peer.command.is_empty() && peer.env.iter().next().is_some();
        if !(is_readable || wrapper.is_none() && state.command == Some(pid)) {
            return None;
        }
        // A process that got the socket some other way, such as a debugging tool, is no CLI.
        if is_readable && reattach::remove_inherited(&mut peer.env) {
            if peer.dir != workspace.dir {
                workspace.launch_dir.clone_from(&peer.dir);
            }
            invocation = Invocation::parse(peer.arguments(), &peer.env);
            (workspace.dir, workspace.env) = (peer.dir, peer.env);
        }
        let is_expected = (&workspace.dir, &workspace.env, &invocation)
            == (&usual.dir, &usual.env, usual_invocation);
        let proxies = is_expected.then(|| std::mem::take(&mut state.prepared));
        let proxies = proxies.unwrap_or_default().into();
        let cli = Arc::new(Cli { workspace, invocation, executable: peer.executable, proxies });
        state.clis.insert(pid, cli.clone());
        state.first_cli.get_or_insert(pid);
        Some((cli, true))
    }

    async fn new_proxy(&self, cli: &Cli, source: &Source) -> anyhow::Result<Arc<Proxy>> {
        let Cli { workspace, invocation, executable, .. } = cli;
        let rules = invocation.rules(workspace)?;
        let resolve =
            || Survey::of(workspace)?.resolve(source, invocation.checks_constraints(), &self.cache);
        let provider = match resolve() {
            Err(Refusal::NotLocked { .. } | Refusal::NotInstalled { .. }) => {
                skipped_init::finish(workspace, executable, invocation, resolve).await?
            }
            outcome => outcome?,
        };
        let saved_plan =
            invocation.saved_plan(workspace, false)?.unless_same_as(&self.expected.saved_plan);
        Ok(beside_cli(workspace, provider, &rules, &saved_plan, invocation, &self.cache))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::environment::Environment;
    use crate::workspace::Flavor;

    #[test]
    fn a_process_that_cannot_be_read_gets_no_credentials_that_are_not_known_to_be_its_own() {
        const UNREADABLE: u32 = u32::MAX;
        for (wrapper, command, is_served) in
            [(None, UNREADABLE, true), (None, 1, false), (Some("script".into()), UNREADABLE, false)]
        {
            let (dir, env) = (PathBuf::from("/"), Environment::default());
            let (invocation, cache) = (Invocation::parse(&[], &env), Cache::open(&env));
            let workspace =
                Workspace { flavor: Flavor::Terraform, launch_dir: dir.clone(), dir, env };
            let expected =
                Expected { workspace, invocation, saved_plan: SavedPlan::default(), wrapper };
            let connections = Connections::new(expected, Vec::new(), cache);
            connections.note_command(command);
            assert_eq!(connections.identify(Some(UNREADABLE)).is_some(), is_served);
        }
    }
}
