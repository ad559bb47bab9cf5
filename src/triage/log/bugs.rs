//! The different crashes of one log, within a bound on their size.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::diagnostic::NO_RESPONSE;
use crate::crash::trace::{Class, fingerprint_without_trace};
use crate::triage::occurrence::{Details, LogTally};

pub(super) const MAX_BUGS: usize = 5000;
/// The text of their traces.
const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct LoggedBugs {
    pub by_fingerprint: BTreeMap<String, Bug>,
    /// One was left out for lack of room.
    pub is_full: bool,
    bytes: usize,
}

pub(super) struct Bug {
    pub line: u64,
    pub details: Details,
    pub tally: LogTally,
    /// Its trace came before the run's errors, so it accounts for those that follow.
    pub accounts_for_later: bool,
}

impl LoggedBugs {
    pub fn record(&mut self, fingerprint: String, line: u64, details: Details) -> Option<&mut Bug> {
        let has_room = self.by_fingerprint.len() < MAX_BUGS && self.bytes < MAX_BYTES;
        match self.by_fingerprint.entry(fingerprint) {
            Entry::Occupied(known) => {
                let bug = known.into_mut();
                let before = bug.details.trace_size();
                bug.details.absorb(details);
                self.bytes += bug.details.trace_size().saturating_sub(before);
                bug.line = bug.line.min(line);
                Some(bug)
            }
            Entry::Vacant(place) if has_room => {
                let tally = LogTally::default();
                self.bytes += details.trace_size();
                Some(place.insert(Bug { line, details, tally, accounts_for_later: false }))
            }
            Entry::Vacant(_) => {
                self.is_full = true;
                None
            }
        }
    }

    /// `key` is the provider's name in the fingerprint, and `name` the one to show.
    pub fn without_trace(
        &mut self,
        key: &str,
        name: Option<&str>,
        version: Option<&str>,
        line: u64,
    ) -> Option<&mut Bug> {
        let mut details = Details::without_trace(Class::Other, NO_RESPONSE.to_owned(), None);
        name.inspect(|name| details.add_provider(name, version));
        self.record(fingerprint_without_trace(key, NO_RESPONSE), line, details)
    }
}
