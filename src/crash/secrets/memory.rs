//! A bounded store of values that forgets the oldest first.

use std::hash::BuildHasher as _;

use foldhash::HashSet;
use memchr::memmem;

/// Stands before and after every entry.
const EDGE: u8 = 0;

const GENERATION_BYTES: usize = 1 << 20;
const GENERATION_ENTRIES: usize = 28_000;

#[derive(Default)]
pub struct ValueStore {
    older: Vec<u8>,
    newer: Vec<u8>,
    /// The hashes of the entries in `newer`.
    seen: HashSet<u64>,
}

impl ValueStore {
    pub fn add(&mut self, entry: &[u8]) {
        let entry = &entry[..entry.len().min(GENERATION_BYTES / 2)];
        let hash = self.seen.hasher().hash_one(entry);
        if entry.is_empty() || self.seen.contains(&hash) {
            return;
        }
        let is_full = self.newer.len() + entry.len() + 2 > GENERATION_BYTES;
        if is_full || self.seen.len() >= GENERATION_ENTRIES {
            self.older = std::mem::take(&mut self.newer);
            self.seen.clear();
        }
        self.seen.insert(hash);
        self.newer.push(EDGE);
        self.newer.extend_from_slice(entry);
        self.newer.push(EDGE);
    }

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.older.len() + self.newer.len()
    }
}

/// The runs of plain text that have a space inside. Msgpack, JSON and protobuf all hold those as
/// they are.
pub fn phrases(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = std::iter::from_fn(move || {
        let space = memchr::memchr(b' ', rest)?;
        let start = rest[..space].iter().rposition(ends_run).map_or(0, |at| at + 1);
        let end = rest[space..].iter().position(ends_run).map_or(rest.len(), |at| space + at);
        let run = &rest[start..end];
        rest = &rest[end..];
        Some(run.trim_ascii())
    });
    runs.filter(|run| run.contains(&b' '))
}

/// Anything that an encoding may escape, or put between two values.
fn ends_run(byte: &u8) -> bool {
    !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\')
}

/// What was remembered at one moment. Letter case does not count.
pub struct SeenValues(Vec<u8>);

impl SeenValues {
    pub fn of(memories: &[&ValueStore]) -> Self {
        let parts = memories.iter().flat_map(|memory| [&memory.older[..], &memory.newer]);
        Self(Vec::from_iter(parts).concat().to_ascii_lowercase())
    }

    pub fn has(&self, value: &str) -> bool {
        let entry = [&[EDGE], value.to_ascii_lowercase().as_bytes(), &[EDGE]].concat();
        memmem::find(&self.0, &entry).is_some()
    }

    /// Whether one value holds all of these texts.
    pub fn has_one_with(&self, texts: &[&str]) -> bool {
        let lower = texts.join("\n").to_ascii_lowercase();
        let runs = Vec::from_iter(lower.as_bytes().split(ends_run).map(<[u8]>::trim_ascii));
        let Some(longest) = runs.iter().max_by_key(|run| run.len()) else { return false };
        let (finder, mut rest) = (memmem::Finder::new(longest), &self.0[..]);
        while let Some(at) = finder.find(rest).filter(|_| !longest.is_empty()) {
            let start = memchr::memrchr(EDGE, &rest[..at]).unwrap_or(0);
            let end = memchr::memchr(EDGE, &rest[at..]).map_or(rest.len(), |length| at + length);
            if runs.iter().all(|run| memmem::find(&rest[start..end], run).is_some()) {
                return true;
            }
            rest = &rest[end..];
        }
        false
    }
}
