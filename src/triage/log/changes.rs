//! Which provider an error is about, when it names no resource. Those of protocol 6 never do.

use std::collections::BTreeSet;

use super::progress::{Progress, ProgressStage};
use crate::triage::address::provider_of_all;

const MAX_IN_FLIGHT: usize = 256;

/// The changes that the CLI's progress lines show as started and not complete.
#[derive(Default)]
pub(super) struct ChangesInFlight(BTreeSet<String>);

impl ChangesInFlight {
    pub fn feed(&mut self, progress: &Progress<'_>) {
        if progress.stage == ProgressStage::Complete {
            self.0.remove(progress.address);
        } else if self.0.len() < MAX_IN_FLIGHT {
            self.0.insert(progress.address.to_owned());
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.0).into_iter()
    }

    /// The provider's name, if all of them have the same one.
    pub fn provider(&self) -> Option<&str> {
        provider_of_all(self.0.iter())
    }
}
