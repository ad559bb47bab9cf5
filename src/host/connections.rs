//! Gives each process that connects the providers of its own directory and environment.
//!
//! That is nearly always the CLI as tfbrace started it. But the `terraform` in `PATH` may be a
//! script that switches account first, and a CLI that `local-exec` starts by its full path inherits
//! the sockets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::arguments::Invocation;
use super::proxies::guarded;
use super::reattach;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::platform::{Connection, Process};
use crate::plugin::ProviderLog;
use crate::protocol::{Diagnostic, Version};
use crate::proxy::rules::SavedPlan;
use crate::proxy::{self, Proxy};
use crate::workspace::{Source, Workspace};

pub struct Connections {
    expected: Workspace,
    saved_plan: SavedPlan,
    cache: Cache,
    all: Mutex<Vec<Host>>,
    /// What each peer was last seen with, for when no descriptor is left to look again.
    peers: Mutex<BTreeMap<u32, Process>>,
}

struct Host {
    dir: PathBuf,
    env: Environment,
    proxies: BTreeMap<Source, Arc<Proxy>>,
}

impl Connections {
    pub fn new(
        expected: Workspace,
        proxies: Vec<(Source, Arc<Proxy>)>,
        saved_plan: SavedPlan,
        cache: Cache,
    ) -> Self {
        let (dir, env) = (expected.dir.clone(), expected.env.clone());
        let all = vec![Host { dir, env, proxies: proxies.into_iter().collect() }];
        Self { expected, saved_plan, cache, all: all.into(), peers: Mutex::default() }
    }

    /// `promised` is the protocol that the peer was told to speak.
    pub async fn serve(
        self: Arc<Self>,
        connection: Connection,
        peer: Option<u32>,
        source: Source,
        promised: Version,
    ) {
        let refusal = match self.proxy(peer, &source) {
            Err(error) => format!("{error:#}"),
            Ok(proxy) if proxy.protocol().await.is_none_or(|version| version == promised) => {
                proxy.serve(connection).await;
                return;
            }
            Ok(_) => {
                "This CLI inherited the providers of another, in a different protocol. Start it \
                 from PATH, or unset TF_REATTACH_PROVIDERS for it."
                    .to_owned()
            }
        };
        let error = Diagnostic::error(format!("tfbrace cannot serve {}", source.short()), refusal);
        proxy::serve_refusal(connection, error).await;
    }

    /// Ends every provider, and returns what is left to tell the user.
    pub async fn shut_down(&self) -> Vec<String> {
        let connections = std::mem::take(&mut *self.all.lock());
        let proxies = connections.iter().flat_map(|host| host.proxies.values());
        join_all(proxies.map(|proxy| proxy.shut_down())).await.concat()
    }

    /// A peer, with an environment that lacks tfbrace's sockets. A process that got the socket some
    /// other way, such as a debugging tool, is no CLI.
    fn inspect(&self, pid: u32) -> Option<Process> {
        let mut peers = self.peers.lock();
        if let Some(mut peer) = Process::inspect(pid).filter(|peer| peer.dir.is_absolute())
            && reattach::remove_inherited(&mut peer.env)
        {
            peers.insert(pid, peer);
        }
        peers.get(&pid).cloned()
    }

    fn proxy(&self, peer: Option<u32>, source: &Source) -> anyhow::Result<Arc<Proxy>> {
        let mut workspace = self.expected.clone();
        let peer = peer.and_then(|pid| self.inspect(pid));
        if let Some(Process { dir, env, .. }) = peer.clone() {
            if dir != workspace.dir {
                workspace.launch_dir.clone_from(&dir);
            }
            (workspace.dir, workspace.env) = (dir, env);
        }
        let mut all = self.all.lock();
        let known =
            all.iter().position(|host| host.dir == workspace.dir && host.env == workspace.env);
        let index = known.unwrap_or_else(|| {
            let (dir, env) = (workspace.dir.clone(), workspace.env.clone());
            all.push(Host { dir, env, proxies: BTreeMap::new() });
            all.len() - 1
        });
        if let Some(proxy) = all[index].proxies.get(source) {
            return Ok(proxy.clone());
        }
        // The child that was started ahead of time, in the wrong environment, is of no use.
        if let Some(unused) =
            all[0].proxies.get(source).filter(|_| workspace.dir == self.expected.dir)
        {
            unused.pool().end_unused_child();
        }
        let invocation = Invocation::parse(peer.unwrap_or_default().arguments(), &workspace.env);
        let rules = invocation.rules(&workspace)?;
        let saved_plan = invocation.saved_plan(&workspace, false)?.unless_same_as(&self.saved_plan);
        let provider = workspace.resolve(source, &self.cache)?;
        let log =
            ProviderLog::beside_cli(&workspace.env, &workspace.launch_dir, &provider.executable);
        let proxy = guarded(&workspace, provider, log, &rules, &saved_plan, &self.cache);
        all[index].proxies.insert(source.clone(), proxy.clone());
        Ok(proxy)
    }
}
