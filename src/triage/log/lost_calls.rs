//! The stock CLI's errors for calls to which the provider did not respond.

use std::collections::HashMap;

use super::changes::ChangesInFlight;
use super::diagnostic::{ErrorKind, LoggedError};
use crate::triage::occurrence::{ConfigLine, CrashedProgram, Details, RootModule};

/// The first of them are enough to fail the gate.
const MAX_LOST_CALLS: usize = 20_000;
/// Lines between the last error of a run and the trace that the CLI prints at its end.
const RUN_END: u64 = 400;

/// Those that no trace has accounted for yet, in the log's order.
#[derive(Default)]
pub(super) struct LostCalls(pub Vec<LostCall>);

/// A call to which the provider did not respond.
pub(super) struct LostCall {
    pub line: u64,
    ordinal: u64,
    pub provider: Option<String>,
    /// The only provider that was changing anything. It names a crash, and accuses no call.
    pub likely_provider: Option<String>,
    pub address: Option<String>,
    place: Option<ConfigLine>,
    unit: Option<RootModule>,
    pub rpc: Option<String>,
    pub was_cancelled: bool,
    source: ErrorSource,
}

/// Where an error stood, which decides the provider's name in the fingerprint of a lost call.
pub(super) enum ErrorSource {
    Text,
    /// A `-json` record, with the name that the progress lines gave at that point.
    Record(Option<String>),
    /// A record within a logger's string. Its fingerprint has no name.
    WrappedRecord,
}

impl LostCalls {
    pub fn add(
        &mut self,
        error: &LoggedError,
        line: u64,
        ordinal: u64,
        changes: &ChangesInFlight,
        source: ErrorSource,
    ) {
        if self.0.len() == MAX_LOST_CALLS {
            return;
        }
        let is_change = error.rpc() == Some("ApplyResourceChange");
        self.0.push(LostCall {
            likely_provider: changes.provider().filter(|_| is_change).map(str::to_owned),
            line,
            ordinal,
            provider: error.provider().map(str::to_owned),
            address: error.address.clone(),
            place: error.place.clone(),
            unit: error.unit.clone(),
            rpc: error.rpc().map(str::to_owned),
            was_cancelled: error.kind() == ErrorKind::Cancelled,
            source,
        });
    }

    /// The errors that the CLI printed just before this trace. A provider's types need not start
    /// with its name, so if none does, all of them count.
    pub fn take_before(&mut self, ordinal: u64, details: &Details) -> Vec<LostCall> {
        let mut next = ordinal;
        let earlier = self.0.iter().rposition(|lost| lost.ordinal <= ordinal);
        let end = earlier.map_or(0, |last| last + 1);
        let run = self.0[..end].iter().rev().take_while(|lost| {
            std::mem::replace(&mut next, lost.ordinal).saturating_sub(lost.ordinal) <= RUN_END
        });
        let start = end - run.count();
        let any_named = self.0[start..end].iter().any(|lost| lost.may_be_of(details));
        let own = self.0.extract_if(start..end, |lost| !any_named || lost.may_be_of(details));
        own.collect()
    }
}

impl LostCall {
    /// Like [`ErrorSource`], this keeps the fingerprints that are in users' lists.
    pub fn name_in_address(&self) -> Option<&str> {
        let has_quote_in_key = self.address.as_ref().is_some_and(|it| it.contains("\\\""));
        match self.source {
            ErrorSource::WrappedRecord => None,
            ErrorSource::Text if has_quote_in_key => None,
            _ => self.provider.as_deref(),
        }
    }

    pub fn name_in_flight<'a>(&'a self, names: &'a HashMap<u64, String>) -> Option<&'a str> {
        let in_flight = match &self.source {
            ErrorSource::Text => names.get(&self.ordinal).map(String::as_str),
            ErrorSource::Record(name) => name.as_deref(),
            ErrorSource::WrappedRecord => None,
        };
        let is_change = self.rpc.as_deref() == Some("ApplyResourceChange");
        in_flight.filter(|_| is_change)
    }

    pub fn may_be_of(&self, details: &Details) -> bool {
        let Some(name) = &self.provider else { return true };
        details.providers.is_empty()
            || details.providers.keys().any(|own| is_same_provider(own, name))
    }

    pub fn describe(&self, details: &mut Details) {
        details.add_failure(self.address.as_deref(), self.place.as_ref());
        details.root_modules.extend(self.unit.clone());
        if details.origin == CrashedProgram::Unknown {
            details.origin = CrashedProgram::Provider;
        }
        if let Some(name) = self.provider.as_ref().filter(|_| details.providers.is_empty()) {
            details.add_provider(name, None);
        }
        // A call that was only in flight says nothing of the bug, if the trace names the right one.
        if details.rpcs.is_empty() {
            details.rpcs.extend(self.rpc.clone());
        }
    }
}

/// `google-beta` has the types of `google`.
pub(super) fn is_same_provider(provider: &str, name: &str) -> bool {
    let provider = provider.rsplit('/').next().unwrap_or_default();
    provider == name
        || provider.split('-').any(|part| part == name)
        || provider.replace('-', "") == name
}
