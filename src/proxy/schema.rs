//! Asks a provider for its schemas at most once, and gives each call its own.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use tonic::Status;

use super::concern::{Concern, Next};
use super::connection::Processes;
use super::schema_cache::{Entry, SchemaCache};
use crate::protocol::{Call, Diagnostic, Message, Reply, Rpc, Schemas, Version};
use crate::provider::Client;

/// A schema may also depend on a file or a server, which the cache cannot see. So the provider
/// is always asked, unless that is costly.
pub const COSTLY: Duration = Duration::from_millis(150);
const LARGE: usize = 1 << 20;

pub struct Catalog {
    cache: SchemaCache,
    processes: Arc<Processes>,
    version: OnceCell<Option<Version>>,
    schema_reply: OnceCell<Message>,
    identity_reply: OnceCell<Message>,
    schemas: OnceCell<Arc<Schemas>>,
    /// Stand in for `schemas` while this proxy has no reason to hold the whole reply.
    cached_schemas: OnceLock<Option<Arc<Schemas>>>,
    is_cached: OnceLock<bool>,
}

/// The layer, for one connection.
pub struct AttachSchema {
    catalog: Arc<Catalog>,
    schema_call: OnceLock<Call>,
}

impl AttachSchema {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, schema_call: OnceLock::new() }
    }
}

impl Concern for AttachSchema {
    async fn handle(&self, mut call: Call, next: &Next) -> Reply {
        let (catalog, is_plain) = (&self.catalog, call.message.as_bytes().is_empty());
        match call.rpc() {
            Rpc::GetProviderSchema if is_plain => {
                self.schema_call.get_or_init(|| call.clone());
                return catalog.describe(&catalog.schema_reply, call, next).await;
            }
            Rpc::GetResourceIdentitySchemas if is_plain => {
                return catalog.describe(&catalog.identity_reply, call, next).await;
            }
            _ => {}
        }
        // This CLI asks each process that it uses for its schema, and a provider may rely on that
        // even if it says that it does not.
        if let Some(asked) = self.schema_call.get() {
            catalog.processes.pool.require_schema_call(asked);
        }
        let mut slots = call.method.request.iter().chain(call.method.reply);
        // If an import crashes, its message may name the type's attributes.
        if !slots.any(|(slot, _)| slot.is_typed()) && call.rpc() != Rpc::ImportResourceState {
            return next.send(call).await;
        }
        call.schemas = catalog.schemas(&call, next).await;
        let name = call.type_name().unwrap_or_default();
        call.schema = call.schemas.as_ref().and_then(|all| all.get(call.method.subject, name));
        let is_unchecked = call.schemas.is_none();
        let mut reply = next.send(call).await;
        if is_unchecked {
            reply.push(&Diagnostic::warning(
                "tfbrace applied no rules to this call",
                "The provider did not give its schema when tfbrace asked for it. TF_LOG=debug shows why.",
            ));
        }
        reply
    }
}

impl Catalog {
    pub fn new(cache: SchemaCache, processes: Arc<Processes>) -> Self {
        Self {
            cache,
            processes,
            version: OnceCell::new(),
            schema_reply: OnceCell::new(),
            identity_reply: OnceCell::new(),
            schemas: OnceCell::new(),
            cached_schemas: OnceLock::new(),
            is_cached: OnceLock::new(),
        }
    }

    /// Starts a child only if the protocol is not known from before.
    pub async fn protocol(&self) -> Option<Version> {
        let learn = || async {
            if let Some(version) = self.cache.version() {
                return Some(version);
            }
            let (version, _) = self.processes.unconfigured.client.start().await.ok()?;
            self.cache.put_version(version);
            Some(version)
        };
        *self.version.get_or_init(learn).await
    }

    /// Whether the provider has never given its schema in this environment.
    pub fn is_new(&self) -> bool {
        !self.schema_reply.initialized() && !self.cache.has_schema()
    }

    pub fn can_answer(&self) -> bool {
        self.cache.may_answer()
    }

    /// Has the schema built while the CLI loads its configuration and its state. A failure is
    /// dropped: the CLI's own call will meet it again, and is the one to explain it.
    pub async fn ask_ahead(&self, version: Version) {
        let processes = self.processes.clone();
        let unexplained = Next::from_fn(move |call: Call| {
            let processes = processes.clone();
            async move {
                let reply =
                    processes.unconfigured.client.send_now(&call).await.and_then(Result::ok);
                reply.unwrap_or_else(|| Reply::status(call.method, &Status::aborted("")))
            }
        });
        let call = Call::new(Rpc::GetProviderSchema, version);
        self.describe(&self.schema_reply, call, &unexplained).await;
    }

    /// A process keeps the heap that a large schema took, while the CLI's grows as it decodes. So a
    /// second one starts meanwhile, and takes the first one's place if it need not build it again.
    pub async fn ask_ahead_and_replace_process(&self, version: Version) {
        let successor = Client::new(self.processes.pool.clone());
        let (started, ()) = tokio::join!(successor.start(), self.ask_ahead(version));
        if started.is_ok() && self.is_cached.get() == Some(&true) {
            self.processes.unconfigured.client.take_process_of(&successor);
        }
    }

    /// The CLI asks only one of its provider processes, which under `install` may not be this one.
    async fn schemas(&self, call: &Call, next: &Next) -> Option<Arc<Schemas>> {
        let version = call.version()?;
        let cached = || self.cache.schemas(version).map(Arc::new);
        if !self.schema_reply.initialized()
            && let Some(all) = self.cached_schemas.get_or_init(cached)
            && !all.is_unreadable(call.method.subject, call.type_name().unwrap_or_default())
        {
            return Some(all.clone());
        }
        let load = || async {
            let message = match self.schema_reply.get().cloned() {
                Some(message) => message,
                None => {
                    let call = Call::new(Rpc::GetProviderSchema, version);
                    let reply = self.describe(&self.schema_reply, call, next).await;
                    reply.message.clone().filter(|_| !reply.is_error()).ok_or(())?
                }
            };
            Ok::<_, ()>(Schemas::index(&message, version).into())
        };
        // A failure is not kept, and the first gets a second try: without a schema no rule applies.
        let first = self.schemas.get_or_try_init(load).await;
        let loaded = if first.is_ok() { first } else { self.schemas.get_or_try_init(load).await };
        loaded.ok().cloned()
    }

    /// Answers a call whose reply is the same for every process of this provider.
    async fn describe(&self, known: &OnceCell<Message>, call: Call, next: &Next) -> Reply {
        let method = call.method;
        let mut fresh = None;
        let fetch = async {
            if let Some(entry) = self.cache.get(method.rpc).filter(|entry| entry.may_answer) {
                tracing::debug!(method = method.name, "answered from the cache");
                let _ = self.is_cached.set(true);
                return Ok(entry.message);
            }
            let asked = Instant::now();
            let reply = fresh.insert(next.send(call.clone()).await);
            let message = reply.message.clone().filter(|_| !reply.is_error()).ok_or(())?;
            let may_answer = self.may_answer_from_cache(&call, &message, asked.elapsed());
            let may_answer = may_answer && reply.diagnostics().is_empty();
            self.cache.put(method.rpc, &Entry { message: message.clone(), may_answer });
            Ok::<_, ()>(message)
        };
        let message = known.get_or_try_init(|| fetch).await.cloned().unwrap_or_default();
        fresh.unwrap_or_else(|| Reply::ok(method, message))
    }

    fn may_answer_from_cache(&self, call: &Call, reply: &Message, took: Duration) -> bool {
        if call.rpc() != Rpc::GetProviderSchema {
            return self.is_cached.get() == Some(&true);
        }
        let is_optional = Schemas::schema_call_is_optional(reply);
        *self
            .is_cached
            .get_or_init(|| is_optional && (took >= COSTLY || reply.as_ref().len() >= LARGE))
    }
}
