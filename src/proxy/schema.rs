//! Asks a provider for its schemas at most once, and gives each call its own.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use super::schema_cache::{Entry, SchemaCache};
use super::{Concern, Next};
use crate::protocol::{Call, Message, Reply, Rpc, Schemas, Version};
use crate::provider::Pool;

/// A schema may also depend on a file or a server, which the cache cannot see. So the provider
/// is always asked, unless that is costly.
pub const COSTLY: Duration = Duration::from_millis(150);
const LARGE: usize = 1 << 20;

pub struct Catalog {
    cache: SchemaCache,
    pool: Arc<Pool>,
    version: OnceCell<Option<Version>>,
    schema_reply: OnceCell<Message>,
    identity_reply: OnceCell<Message>,
    /// `None` if the provider would not give them.
    schemas: OnceCell<Option<Arc<Schemas>>>,
    is_cached: OnceLock<bool>,
}

impl Concern for Catalog {
    async fn handle(&self, mut call: Call, next: &Next) -> Reply {
        let is_plain = call.message.as_bytes().is_empty();
        match call.rpc() {
            Rpc::GetProviderSchema if is_plain => {
                return self.describe(&self.schema_reply, call, next).await;
            }
            Rpc::GetResourceIdentitySchemas if is_plain => {
                return self.describe(&self.identity_reply, call, next).await;
            }
            _ => {}
        }
        let mut slots = call.method.request.iter().chain(call.method.reply);
        // If an import crashes, its message may name the type's attributes.
        if slots.any(|(slot, _)| slot.is_typed()) || call.rpc() == Rpc::ImportResourceState {
            call.schemas = self.schemas(&call, next).await;
            let name = call.type_name().unwrap_or_default();
            call.schema = call.schemas.as_ref().and_then(|all| all.get(call.method.subject, name));
        }
        next.send(call).await
    }
}

impl Catalog {
    pub fn new(cache: SchemaCache, pool: Arc<Pool>) -> Self {
        Self {
            cache,
            pool,
            version: OnceCell::new(),
            schema_reply: OnceCell::new(),
            identity_reply: OnceCell::new(),
            schemas: OnceCell::new(),
            is_cached: OnceLock::new(),
        }
    }

    /// Starts a child only if the protocol is not known from before.
    pub async fn protocol(&self) -> Option<Version> {
        let learn = || async {
            if let Some(version) = self.cache.version() {
                return Some(version);
            }
            let (version, _) = self.pool.start().await.ok()?;
            self.cache.put_version(version);
            Some(version)
        };
        *self.version.get_or_init(learn).await
    }

    pub fn can_answer(&self) -> bool {
        self.cache.may_answer()
    }

    /// The CLI asks only one of its provider processes, which under `install` may not be this one.
    async fn schemas(&self, call: &Call, next: &Next) -> Option<Arc<Schemas>> {
        let load = || async {
            let version = call.version()?;
            let cached = || self.cache.get(Rpc::GetProviderSchema).map(|entry| entry.message);
            let message = match self.schema_reply.get().cloned().or_else(cached) {
                Some(message) => message,
                None => {
                    let call = Call::new(Rpc::GetProviderSchema, version);
                    let reply = self.describe(&self.schema_reply, call, next).await;
                    reply.message.clone().filter(|_| !reply.is_error())?
                }
            };
            Some(Schemas::index(&message, version).into())
        };
        self.schemas.get_or_init(load).await.clone()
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
        if !is_optional {
            self.pool.require_schema_call(call.clone());
        }
        *self
            .is_cached
            .get_or_init(|| is_optional && (took >= COSTLY || reply.as_ref().len() >= LARGE))
    }
}
