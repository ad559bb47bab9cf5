//! One connection from the CLI, which stands for one alias of a provider in one phase.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::dispatch::Dispatcher;
use super::phases::{Configured, Phases};
use crate::protocol::{Call, Reply, Rpc};
use crate::provider::{Launcher, Pool, SealedClient};

/// With fewer, the stock CLI is at its largest while it reads the schema, which tfbrace does with less.
const MANY_ALIASES: usize = 3;

/// What all the connections to one provider share.
pub struct Processes {
    pub pool: Arc<Pool>,
    /// Serves every connection that is not configured.
    pub unconfigured: Dispatcher,
    pub phases: Phases,
    /// For a large provider, how to start its processes if it turns out to have many aliases.
    pub frugal: Option<Launcher>,
}

impl Processes {
    /// Has each process from now on use less, if the provider is large and has many aliases.
    pub fn save_memory(&self, aliases: impl FnOnce() -> usize) {
        let Some(frugal) = &self.frugal else { return };
        if aliases() >= MANY_ALIASES {
            self.pool.change_launcher(frugal);
            // It has validated all the aliases at once, and would keep the heap that this took.
            if self.phases.is_validating() {
                self.unconfigured.client.retire();
            }
        }
    }
}

pub struct CliConnection {
    shared: Arc<Processes>,
    opened: Instant,
    /// A process holds one configuration, so a configured connection has its own.
    configured: OnceLock<Arc<Configured>>,
    has_validated: AtomicBool,
}

impl CliConnection {
    pub fn new(shared: Arc<Processes>) -> Self {
        let (configured, has_validated) = Default::default();
        Self { shared, opened: Instant::now(), configured, has_validated }
    }

    /// `None` until the connection is configured.
    pub fn sealed_copy(&self) -> Option<Arc<SealedClient>> {
        Some(self.configured.get()?.dispatcher.client.sealed_copy())
    }

    pub async fn send(&self, call: Call) -> Reply {
        if let Some(configured) = self.configured.get() {
            return configured.send(call).await;
        }
        let Processes { pool, unconfigured, phases, .. } = &*self.shared;
        match call.rpc() {
            Rpc::ValidateProviderConfig | Rpc::ConfigureProvider => {
                phases.note_newcomer(&call, self.opened);
            }
            Rpc::ValidateResourceConfig
            | Rpc::ValidateDataResourceConfig
            | Rpc::ValidateEphemeralResourceConfig
                if !self.has_validated.swap(true, Ordering::Relaxed) =>
            {
                phases.note_validation(self.opened);
            }
            _ => {}
        }
        pool.until_retired_have_exited().await;
        match call.rpc() {
            Rpc::ConfigureProvider => self.configure(call).await,
            _ => unconfigured.send(call).await,
        }
    }

    async fn configure(&self, call: Call) -> Reply {
        let Processes { pool, unconfigured, phases, .. } = &*self.shared;
        self.shared.save_memory(|| phases.known_aliases());
        let own = self
            .configured
            .get_or_init(|| phases.register(unconfigured.split_off(), &call, self.opened));
        let reply = own.send(call.clone()).await;
        // The end of a phase may have been missed, and its process may hold what this one needs.
        if reply.is_error() && reply.crash.is_none() && phases.end_earlier(self.opened) {
            own.dispatcher.client.retire();
            pool.until_retired_have_exited().await;
            return own.send(call).await;
        }
        reply
    }
}
