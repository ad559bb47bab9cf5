//! Starts a provider, unconfigured, to learn something for a command of tfbrace's own.

use std::sync::Arc;

use anyhow::anyhow;

use crate::cache::Cache;
use crate::host::{block_on, guarded};
use crate::plugin::ProviderLog;
use crate::protocol::{Diagnostic, Schemas, Version};
use crate::proxy::Proxy;
use crate::rules::Rules;
use crate::workspace::{Resolved, Workspace};

pub fn schemas(
    workspace: &Workspace,
    provider: &Resolved,
    cache: &Cache,
) -> anyhow::Result<Arc<Schemas>> {
    ask(workspace, provider, cache, async |proxy| proxy.schemas().await)
}

/// Its protocol, and whether its panics are contained.
pub fn launch(
    workspace: &Workspace,
    provider: &Resolved,
    cache: &Cache,
) -> anyhow::Result<(Version, bool)> {
    ask(workspace, provider, cache, async |proxy| proxy.try_launch().await)
}

fn ask<T>(
    workspace: &Workspace,
    provider: &Resolved,
    cache: &Cache,
    question: impl AsyncFnOnce(&Proxy) -> Result<T, Diagnostic>,
) -> anyhow::Result<T> {
    let proxy = guarded(
        workspace,
        provider.clone(),
        ProviderLog::off(),
        &Rules::builtin(),
        &Default::default(),
        crate::proxy::Rehearsing::Off,
        cache,
    );
    let answer = block_on(async {
        let answer = question(&proxy).await;
        proxy.shut_down().await;
        answer
    })?;
    answer.map_err(|error| anyhow!("{error}"))
}
