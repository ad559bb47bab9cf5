//! Builds the proxy for one provider of one CLI process.

use std::sync::Arc;

use super::arguments::Invocation;
use crate::cache::Cache;
use crate::crash::Program;
use crate::plugin::ProviderLog;
use crate::provider::Launcher;
use crate::proxy::rules::SavedPlan;
use crate::proxy::{Provider, Proxy, Rehearsing};
use crate::rules::Rules;
use crate::workspace::{Origin, Resolved, Workspace};

/// The proxy for a provider, as the workspace's CLI would run it.
pub fn guarded(
    workspace: &Workspace,
    found: Resolved,
    log: ProviderLog,
    rules: &Rules,
    saved_plan: &SavedPlan,
    rehearsing: Rehearsing,
    cache: &Cache,
) -> Arc<Proxy> {
    let provider = Provider {
        program: Program { name: found.source.to_string(), version: found.version },
        build: found.digest.clone(),
        // Any other executable may be a script, which stays the same when its provider changes.
        digest: (found.origin == Origin::Locked).then_some(found.digest),
        launcher: Launcher {
            executable: found.executable,
            dir: workspace.dir.clone(),
            env: workspace.env.clone(),
            log: log.into(),
        },
        saved_plan: saved_plan.clone(),
        rehearsing,
        workspace: workspace.clone().into(),
        cli: workspace.flavor.command(),
        announce: Arc::new(|line| super::notice::say(line)),
    };
    Proxy::new(provider, rules, cache)
}

/// For a CLI that tfbrace started, which reads nothing from a reattached provider's stderr.
pub fn beside_cli(
    workspace: &Workspace,
    found: Resolved,
    rules: &Rules,
    saved_plan: &SavedPlan,
    invocation: &Invocation,
    cache: &Cache,
) -> Arc<Proxy> {
    let log = ProviderLog::beside_cli(&workspace.env, &workspace.launch_dir, &found.executable);
    let proxy = guarded(workspace, found, log, rules, saved_plan, invocation.rehearsing, cache);
    if invocation.has_one_phase() {
        proxy.expect_one_phase();
    }
    proxy
}
