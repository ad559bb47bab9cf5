//! What a provider said about itself before, for this very binary in this very environment.

use std::ffi::OsStr;

use ring::digest::{Context, Digest, SHA256};

use crate::cache::Cache;
use crate::environment::Environment;
use crate::plugin;
use crate::protocol::{Message, Rpc, Schemas, Version};

const SHELL_BOOKKEEPING: [&str; 4] = ["_", "SHLVL", "OLDPWD", "PWD"];
const REPLY: &str = "reply";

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
            let mut volatile = SHELL_BOOKKEEPING.iter().chain(&plugin::VARIABLES_OF_ONE_LAUNCH);
            if !volatile.any(|volatile| name == *volatile) {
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
        self.store("protocol", &self.key, version.to_string().as_bytes());
    }

    pub fn has_schema(&self) -> bool {
        self.reference(Rpc::GetProviderSchema).is_some()
    }

    /// A hint that does not read the schema itself.
    pub fn may_answer(&self) -> bool {
        self.reference(Rpc::GetProviderSchema).is_some_and(|(_, may_answer)| may_answer)
    }

    pub fn get(&self, rpc: Rpc) -> Option<Entry> {
        let (content, may_answer) = self.reference(rpc)?;
        Some(Entry { message: self.cache.as_ref()?.get(REPLY, &content)?.into(), may_answer })
    }

    /// Schemas that stay on disk until each is needed. AWS's take 7 MB, and under `install` each
    /// alias has a server of its own.
    pub fn schemas(&self, version: Version) -> Option<Schemas> {
        let (content, _) = self.reference(Rpc::GetProviderSchema)?;
        let entry = self.cache.as_ref()?.open_entry(REPLY, &content)?;
        Some(Schemas::index_with(&entry.value.clone().into(), version, |encoded| {
            let read = entry.reader_of(encoded.as_ref());
            move || read().map(Message::from)
        }))
    }

    /// Most environments get the same reply, so it is stored once, and each refers to it.
    pub fn put(&self, rpc: Rpc, entry: &Entry) {
        if self.cache.is_some() {
            let content = content_key(&entry.message);
            let may_answer = [u8::from(entry.may_answer)];
            self.store(REPLY, content.as_ref(), entry.message.as_ref());
            self.store(kind(rpc), &self.key, &[content.as_ref(), &may_answer].concat());
        }
    }

    /// The key of the reply, and whether it may answer.
    fn reference(&self, rpc: Rpc) -> Option<(Vec<u8>, bool)> {
        let mut content = self.cache.as_ref()?.get(kind(rpc), &self.key)?;
        let may_answer = content.pop()? == 1;
        Some((content, may_answer))
    }

    /// A cheap schema is asked for by every command, and writing takes longer than reading.
    fn store(&self, kind: &str, key: &[u8], bytes: &[u8]) {
        let is_stored = |old: Vec<u8>| kind == REPLY || old == bytes;
        if let Some(cache) =
            self.cache.as_ref().filter(|it| !it.get(kind, key).is_some_and(is_stored))
        {
            cache.put(kind, key, bytes);
        }
    }
}

fn kind(rpc: Rpc) -> &'static str {
    if rpc == Rpc::GetProviderSchema { "schema-key" } else { "identities-key" }
}

/// Go writes the entries of a map in a new order each time.
fn content_key(reply: &Message) -> Digest {
    let mut parts = reply.parts();
    parts.sort_unstable();
    let mut hash = Context::new(&SHA256);
    parts.into_iter().for_each(|part| hash.update(part));
    hash.finish()
}
