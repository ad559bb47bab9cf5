//! What a provider said about itself before, for this very binary in this very environment.

use std::ffi::OsStr;

use bytes::Bytes;
use ring::digest::{Context, SHA256};

use crate::cache::Cache;
use crate::environment::Environment;
use crate::plugin;
use crate::protocol::{Message, Rpc, Version};

/// The shell's bookkeeping, and what go-plugin makes up for each launch.
const VOLATILE: [&str; 6] =
    ["_", "SHLVL", "OLDPWD", "PWD", plugin::CERTIFICATE_VARIABLE, plugin::VERSIONS_VARIABLE];

pub struct SchemaCache {
    cache: Option<Cache>,
    key: Vec<u8>,
}

pub struct Entry {
    pub message: Message,
    /// Whether it may stand in for the provider's own reply, and not only serve tfbrace's checks.
    pub may_answer: bool,
}

impl SchemaCache {
    /// A schema can depend on any variable, so the key is a hash of them all.
    pub fn new(cache: &Cache, digest: Option<&str>, env: &Environment) -> Self {
        let mut hash = Context::new(&SHA256);
        let mut add = |part: &OsStr| {
            hash.update(part.as_encoded_bytes());
            hash.update(&[0]);
        };
        add(digest.unwrap_or_default().as_ref());
        for (name, value) in env.without_own_traces().iter() {
            if !VOLATILE.iter().any(|volatile| name == *volatile) {
                add(name);
                add(value);
            }
        }
        // The CLI lists the versions that it speaks in any order.
        let offered = env.text(plugin::VERSIONS_VARIABLE).unwrap_or("6");
        add(if offered.contains('6') { "6" } else { "5" }.as_ref());
        Self { cache: digest.map(|_| cache.clone()), key: hash.finish().as_ref().to_vec() }
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse(std::str::from_utf8(&self.cache.as_ref()?.get("protocol", &self.key)?).ok()?)
    }

    pub fn put_version(&self, version: Version) {
        self.store("protocol", version.to_string().as_bytes());
    }

    /// A hint that does not read the schema itself.
    pub fn may_answer(&self) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.get("answers", &self.key).is_some())
    }

    pub fn get(&self, rpc: Rpc) -> Option<Entry> {
        let mut bytes = self.cache.as_ref()?.get(kind(rpc), &self.key)?;
        let may_answer = bytes.pop()? == 1;
        Some(Entry { message: Bytes::from(bytes).into(), may_answer })
    }

    pub fn put(&self, rpc: Rpc, entry: &Entry) {
        let bytes = [entry.message.as_ref(), &[u8::from(entry.may_answer)]].concat();
        self.store(kind(rpc), &bytes);
        if entry.may_answer {
            self.store("answers", &[]);
        }
    }

    fn store(&self, kind: &str, bytes: &[u8]) {
        if let Some(cache) = &self.cache {
            cache.put(kind, &self.key, bytes);
        }
    }
}

fn kind(rpc: Rpc) -> &'static str {
    if rpc == Rpc::GetProviderSchema { "schema" } else { "identities" }
}
