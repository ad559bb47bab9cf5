//! The provider's name that goes into the fingerprint of a crash with no trace and no address.
//!
//! Users' lists of known crashes hold these fingerprints, so this reading of a log must never
//! change, not even to improve it. `changes` finds the name that is shown.

use std::collections::{BTreeMap, HashMap};

use super::diagnostic::NO_RESPONSE;
use crate::crash::trace::{Likeness, LinePrefix};
use crate::triage::address::provider_of_all;

const MAX_IN_FLIGHT: usize = 256;
const MAX_OPEN: usize = 32;
const MAX_ERROR_LINES: u64 = 40;
const MAX_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct FingerprintNames {
    /// Only the lines around keywords of a crash count. This is the first that is past them.
    pub stretch_end: u64,
    /// The last word of each unfinished change's address, with its latest line.
    in_flight: BTreeMap<String, u64>,
    open: Vec<OpenError>,
    /// What was in flight at the end of each error, by the error's ordinal.
    pub by_error: HashMap<u64, String>,
}

struct OpenError {
    line: u64,
    ordinal: u64,
    prefix: LinePrefix,
}

impl FingerprintNames {
    pub fn start_stretch(&mut self, first: u64) {
        self.close(|line, _| line < first);
        self.in_flight.retain(|_, line| *line >= first);
    }

    pub fn feed(&mut self, line: u64, ordinal: u64, text: &str) {
        let end = self.stretch_end;
        if line >= end {
            self.close(|start, _| start < end);
        }
        self.follow(line, text);
        self.close(|_, start| ordinal - start > MAX_ERROR_LINES);
        let labelled = ["Error: ", NO_RESPONSE].into_iter().find(|label| text.contains(label));
        if let Some((prefix, _)) = labelled.and_then(|label| text.split_once(label)) {
            self.close_where(|open| open.prefix.likeness(prefix) == Likeness::Same);
            if self.open.len() == MAX_OPEN {
                let oldest = self.open[0].ordinal;
                self.close(|_, start| start == oldest);
            }
            self.open.push(OpenError { line, ordinal, prefix: LinePrefix::new(prefix) });
        }
    }

    fn follow(&mut self, line: u64, text: &str) {
        const STARTED: [&str; 4] = ["Creating...", "Modifying...", "Destroying...", "Still "];
        const COMPLETE: [&str; 3] =
            ["Creation complete", "Modifications complete", "Destruction complete"];
        for (before, rest) in super::progress::at_each_colon(text) {
            let says = |words: &[&str]| words.iter().any(|words| rest.starts_with(words));
            let address = || before.rsplit([' ', '\t']).next().unwrap_or_default();
            if says(&COMPLETE) {
                self.in_flight.remove(address());
                return;
            } else if says(&STARTED) {
                if self.in_flight.len() < MAX_IN_FLIGHT && address().len() < 1000 {
                    self.in_flight.insert(address().to_owned(), line);
                }
                return;
            }
        }
    }

    pub fn current(&self) -> Option<&str> {
        provider_of_all(self.in_flight.keys())
    }

    /// Ends the errors for whose line and ordinal `is_over` holds.
    pub fn close(&mut self, is_over: impl Fn(u64, u64) -> bool) {
        self.close_where(|open| is_over(open.line, open.ordinal));
    }

    fn close_where(&mut self, is_over: impl Fn(&OpenError) -> bool) {
        if self.open.is_empty() {
            return;
        }
        for error in self.open.extract_if(.., |open| is_over(open)) {
            let name = provider_of_all(self.in_flight.keys());
            if let Some(name) = name.filter(|_| self.by_error.len() < MAX_NAMES) {
                self.by_error.insert(error.ordinal, name.to_owned());
            }
        }
    }
}
