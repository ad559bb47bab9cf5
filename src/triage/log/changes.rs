//! Which provider an error is about, when it names no resource. Those of protocol 6 never do.

use std::collections::BTreeSet;

use crate::triage::occurrence::resource_type;

const MAX_IN_FLIGHT: usize = 256;

/// The changes that the CLI's progress lines show as started and not complete.
#[derive(Default)]
pub(super) struct Changes(BTreeSet<String>);

impl Changes {
    pub fn feed(&mut self, line: &str) {
        const STARTED: [&str; 4] = ["Creating...", "Modifying...", "Destroying...", "Still "];
        const COMPLETE: [&str; 3] =
            ["Creation complete", "Modifications complete", "Destruction complete"];
        let says = |colon: usize, words: &[&str]| {
            words.iter().any(|w| line[colon + 1..].trim_start().starts_with(w))
        };
        let mut colons = memchr::memchr_iter(b':', line.as_bytes());
        let Some(colon) = colons.find(|&at| says(at, &STARTED) || says(at, &COMPLETE)) else {
            return;
        };
        let address = line[..colon].rsplit([' ', '\t']).next().unwrap_or_default();
        if says(colon, &COMPLETE) {
            self.0.remove(address);
        } else if self.0.len() < MAX_IN_FLIGHT && address.len() < 1000 {
            self.0.insert(address.to_owned());
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The provider's name, if all of them have the same one.
    pub fn provider(&self) -> Option<&str> {
        let mut names = self.0.iter().map(|address| resource_type(address)?.split('_').next());
        let first = names.next()??;
        names.all(|name| name == Some(first)).then_some(first)
    }
}
