//! Settles which of the things that a log says are about the same crash.
//!
//! One death may show as a trace in the debug log, an error for every call in flight, and the
//! trace again under the CLI's banner.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::changes::Changes;
use super::diagnostic::{Diagnostic, ErrorKind, NO_RESPONSE, Plugin};
use super::job::terragrunt_unit;
use super::own_error::{details_in, kept_crash_in, reference_in};
use crate::crash::secrets::mask_unseen;
use crate::crash::trace::{Class, Found, Trace, fingerprint_without_trace};
use crate::protocol::CRASHED;
use crate::triage::occurrence::{
    ConfigLine, Details, LogTally, Occurrence, Origin, RootModule, Source, Tally,
};

/// Bugs in one log.
pub(super) const MAX_BUGS: usize = 5000;
/// The text of their traces.
const MAX_BYTES: usize = 32 << 20;
/// Lost calls that wait for a trace. The first of them are enough to fail the gate.
const MAX_LOST_CALLS: usize = 20_000;
const MAX_CUT_ERRORS: usize = 100;
/// Lines between the last error of a run and the trace that the CLI prints at its end.
const RUN_END: u64 = 400;

/// A call to which the provider did not respond.
struct LostCall {
    line: u64,
    ordinal: u64,
    provider: Option<String>,
    /// The only provider that was changing anything. It names a crash, and accuses no call.
    likely_provider: Option<String>,
    address: Option<String>,
    place: Option<ConfigLine>,
    unit: Option<RootModule>,
    rpc: Option<String>,
    was_cancelled: bool,
    naming: Naming,
}

/// Where an error stood, which decides the provider's name in the fingerprint of a lost call.
pub(super) enum Naming {
    Text,
    /// A `-json` record, with the name that the progress lines gave at that point.
    Record(Option<String>),
    /// A record within a logger's string. Its fingerprint has no name.
    WrappedRecord,
}

struct Bug {
    line: u64,
    details: Details,
    tally: LogTally,
    /// Its trace came before the run's errors, so it accounts for those that follow.
    accounts_for_later: bool,
}

#[derive(Default)]
pub(super) struct Crashes {
    bugs: BTreeMap<String, Bug>,
    bytes: usize,
    lost_calls: Vec<LostCall>,
    /// The errors of tfbrace that were cut off above their fingerprint, each with its line.
    cut_errors: Vec<(u64, Details)>,
    /// `The … plugin crashed!`, by the line on which it first stands.
    footers: BTreeMap<Plugin, u64>,
    /// The line of `Terraform crashed!`, which old versions print for a provider's crash too.
    pub cli_banner: Option<u64>,
    pub was_interrupted: bool,
    pub is_full: bool,
}

impl Crashes {
    /// `banner` is the plugin that the CLI named above the trace, and `address` the resource whose
    /// error holds it.
    pub fn trace(&mut self, found: Found, banner: Option<Plugin>, address: Option<&str>) {
        let Found { mut trace, line, ordinal, prefix, .. } = found;
        let has_banner = banner.is_some();
        let plugin = banner.or_else(|| Plugin::named_in(prefix.as_str())).or_else(|| {
            let name = trace.frames.iter().find_map(|frame| frame.provider_name())?;
            Some(Plugin { name: name.to_lowercase(), version: None })
        });
        let origin = match &plugin {
            None if trace.is_of_cli() => Origin::Cli,
            None if !trace.uses_sdk() && trace.rpc().is_none() && address.is_none() => {
                Origin::Unknown
            }
            _ => Origin::Provider,
        };
        let (fingerprint, occurrence) = (trace.fingerprint(), trace.occurrence);
        let ended_provider = origin != Origin::Cli && !trace.was_recovered();
        if !trace.is_runtime_error() {
            trace.message = mask_unseen(&trace.message);
        }
        let mut details = Details::new(origin, trace);
        let by_address =
            Diagnostic { address: address.map(str::to_owned), ..Diagnostic::default() };
        match (&plugin, by_address.provider()) {
            (Some(plugin), _) => details.add_provider(&plugin.name, plugin.version.as_deref()),
            (None, Some(name)) => details.add_provider(name, None),
            (None, None) => {}
        }
        address.inspect(|address| details.add_address(address));
        details.root_modules.extend(terragrunt_unit(prefix.as_str()));

        let lost_calls =
            if ended_provider { self.lost_calls_before(ordinal, &details) } else { Vec::new() };
        lost_calls.iter().for_each(|lost| lost.describe(&mut details));
        let Some(bug) = self.record(fingerprint, line, details) else { return };
        bug.accounts_for_later |= ended_provider && (!has_banner || lost_calls.is_empty());
        bug.tally.has_failed_call |= has_banner || !lost_calls.is_empty();
        match occurrence {
            Some(occurrence) => _ = bug.tally.occurrences.insert(occurrence),
            None => bug.tally.announced += usize::from(has_banner || address.is_some()),
        }
    }

    pub fn diagnostic(
        &mut self,
        diagnostic: &Diagnostic,
        line: u64,
        ordinal: u64,
        changes: &Changes,
        naming: Naming,
    ) {
        match diagnostic.kind() {
            kind @ (ErrorKind::NoResponse | ErrorKind::Cancelled)
                if self.lost_calls.len() < MAX_LOST_CALLS =>
            {
                let is_change = diagnostic.rpc() == Some("ApplyResourceChange");
                self.lost_calls.push(LostCall {
                    likely_provider: changes.provider().filter(|_| is_change).map(str::to_owned),
                    line,
                    ordinal,
                    provider: diagnostic.provider().map(str::to_owned),
                    address: diagnostic.address.clone(),
                    place: diagnostic.place.clone(),
                    unit: diagnostic.unit.clone(),
                    rpc: diagnostic.rpc().map(str::to_owned),
                    was_cancelled: kind == ErrorKind::Cancelled,
                    naming,
                });
            }
            ErrorKind::Crashed | ErrorKind::Bystander => {
                let mut details = details_in(&diagnostic.detail);
                if details.root_modules.is_empty() {
                    details.root_modules.extend(diagnostic.unit.clone());
                }
                if diagnostic.summary.starts_with(CRASHED) {
                    details.add_failure(diagnostic.address.as_deref(), diagnostic.place.as_ref());
                }
                if let Some((fingerprint, report)) = reference_in(&diagnostic.detail) {
                    if let Some(bug) = self.record(fingerprint.to_owned(), line, details) {
                        bug.tally.reports.extend(report.map(str::to_owned));
                        bug.tally.has_failed_call = true;
                    }
                } else if diagnostic.implies_guarded_crash()
                    && self.cut_errors.len() < MAX_CUT_ERRORS
                {
                    self.cut_errors.push((line, details));
                }
            }
            _ => {}
        }
    }

    /// `Crash FINGERPRINT, saved in FILE` also stands outside errors, as when no call failed.
    pub fn reference(&mut self, text: &str, line: u64) {
        if let Some(fingerprint) = kept_crash_in(text)
            && let Some(bug) = self.record(fingerprint.to_owned(), line, details_in(""))
        {
            bug.tally.has_kept_state = true;
        }
        let Some((fingerprint, report)) = reference_in(text) else { return };
        if let Some(bug) = self.record(fingerprint.to_owned(), line, details_in(text)) {
            bug.tally.reports.extend(report.map(str::to_owned));
        }
    }

    pub fn footer(&mut self, plugin: Plugin, line: u64) {
        if self.footers.len() < MAX_BUGS {
            self.footers.entry(plugin).or_insert(line);
        }
    }

    /// The errors that the CLI printed just before this trace. A provider's types need not start
    /// with its name, so if none does, all of them count.
    fn lost_calls_before(&mut self, ordinal: u64, details: &Details) -> Vec<LostCall> {
        let mut next = ordinal;
        let earlier = self.lost_calls.iter().rposition(|lost| lost.ordinal <= ordinal);
        let end = earlier.map_or(0, |last| last + 1);
        let run = self.lost_calls[..end].iter().rev().take_while(|lost| {
            std::mem::replace(&mut next, lost.ordinal).saturating_sub(lost.ordinal) <= RUN_END
        });
        let start = end - run.count();
        let any_named = self.lost_calls[start..end].iter().any(|lost| lost.may_be_of(details));
        let own =
            self.lost_calls.extract_if(start..end, |lost| !any_named || lost.may_be_of(details));
        own.collect()
    }

    fn record(&mut self, fingerprint: String, line: u64, details: Details) -> Option<&mut Bug> {
        use std::collections::btree_map::Entry;
        let has_room = self.bugs.len() < MAX_BUGS && self.bytes < MAX_BYTES;
        match self.bugs.entry(fingerprint) {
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

    /// `names` are those for the fingerprints of errors in the CLI's text, by ordinal.
    pub fn close(
        mut self,
        name: &Arc<str>,
        names: &HashMap<u64, String>,
    ) -> impl Iterator<Item = Occurrence> {
        self.merge_lone_headers();
        self.settle_footers();
        self.settle_lost_calls(names);
        self.settle_cut_errors();
        if let Some(line) =
            self.cli_banner.filter(|_| self.bugs.values().all(|bug| bug.tally.is_only_kept()))
        {
            let message = "The CLI reported a crash";
            let details = Details {
                origin: Origin::Unknown,
                ..Details::without_trace(Class::Other, message.into(), None)
            };
            self.record(fingerprint_without_trace("", message), line, details);
        }
        self.bugs.into_iter().map(|(fingerprint, Bug { line, details, tally, .. })| {
            let source = Source { name: name.clone(), line };
            Occurrence { fingerprint, source, details, tally: Tally::Log(tally) }
        })
    }

    /// Such an error is a crash of its own, unless the log has the same one in full.
    fn settle_cut_errors(&mut self) {
        for (line, mut details) in std::mem::take(&mut self.cut_errors) {
            let place = |details: &Details| {
                details.trace.top().map(|top| (top.file_name().to_owned(), top.line))
            };
            let is_same = |bug: &Bug| {
                details.providers.is_empty()
                    || bug.details.trace.message == details.trace.message
                    || place(&details).is_some() && place(&bug.details) == place(&details)
            };
            if let Some(bug) = self.bugs.values_mut().find(|bug| is_same(bug)) {
                bug.tally.has_failed_call |= bug.tally.has_kept_state;
                continue;
            }
            if details.trace.message.is_empty() {
                details.trace.message = CRASHED.to_owned();
            }
            details.is_cut = true;
            let provider = details.providers.keys().next().map_or("", String::as_str);
            self.record(fingerprint_without_trace(provider, &details.trace.message), line, details);
        }
    }

    /// A message alone, as in a bug report's title, is no crash beside a trace that has it.
    fn merge_lone_headers(&mut self) {
        let is_lone = |bug: &Bug| bug.details.has_trace && bug.details.trace.frames.is_empty();
        let lone: Vec<_> = self.bugs.extract_if(.., |_, bug| is_lone(bug)).collect();
        if lone.is_empty() {
            return;
        }
        let messages: Vec<(String, String)> = (self.bugs.values())
            .map(|bug| &bug.details.trace.message)
            .map(|message| (Trace::of_message(message).fingerprint(), message.clone()))
            .collect();
        for (fingerprint, bug) in lone {
            let start = bug.details.trace.message.trim_end_matches(['.', '…']);
            let key = Trace::of_message(start).fingerprint();
            let repeats =
                messages.iter().any(|(other, whole)| *other == key || whole.starts_with(start));
            let is_other_provider = bug.tally.announced > 0
                && !self.bugs.values().any(|b| b.details.providers == bug.details.providers);
            if !repeats || is_other_provider {
                self.bugs.insert(fingerprint, bug);
            }
        }
    }

    /// A footer names the provider of a trace that lost its banner, or is all that is left of one.
    fn settle_footers(&mut self) {
        for (Plugin { name, version }, line) in std::mem::take(&mut self.footers) {
            let is_named = |bug: &Bug| bug.details.providers.keys().any(|own| is_same(own, &name));
            let candidates = self.bugs.values_mut().filter(|bug| {
                is_named(bug)
                    || bug.accounts_for_later
                        && (bug.line <= line || bug.details.providers.is_empty())
                        && bug.details.providers.values().all(|v| v.is_empty())
            });
            match candidates.max_by_key(|bug| (is_named(bug), bug.line <= line, bug.line)) {
                Some(bug)
                    if bug.details.providers.values().any(|versions| !versions.is_empty()) => {}
                Some(bug) => {
                    bug.details.origin = Origin::Provider;
                    bug.details.providers.clear();
                    bug.details.add_provider(&name, version.as_deref());
                }
                None => _ = self.without_trace(&name, Some(&name), version.as_deref(), line),
            }
        }
    }

    /// The calls that no trace accounts for make a crash of their own, one for each provider.
    fn settle_lost_calls(&mut self, names: &HashMap<u64, String>) {
        let mut lost_calls = std::mem::take(&mut self.lost_calls);
        lost_calls.retain(|lost| !(lost.was_cancelled && self.was_interrupted));
        lost_calls.sort_by_key(|lost| lost.name_in_address().is_none());
        // A call fails once in a run, so the same one twice is two runs.
        let mut failures = HashMap::<(&str, &str), usize>::new();
        let mut first_key = None;
        for lost in &lost_calls {
            let mut traced = self.bugs.values_mut().filter(|bug| bug.accounts_for_later);
            if let Some(bug) = traced.rfind(|bug| lost.may_be_of(&bug.details)) {
                lost.describe(&mut bug.details);
                bug.tally.has_failed_call = true;
                continue;
            }
            let is_cause =
                |bug: &Bug| !bug.details.trace.was_recovered() && !bug.tally.is_only_kept();
            if lost.provider.is_none() && self.bugs.values().any(is_cause) {
                continue;
            }
            let is_recorded =
                |name: &&str| self.bugs.contains_key(&fingerprint_without_trace(name, NO_RESPONSE));
            // A call that gives its fingerprint no name joins a crash that is there already.
            let key = (lost.name_in_address())
                .or_else(|| lost.provider.as_deref().filter(is_recorded))
                .or(first_key)
                .or_else(|| lost.name_in_flight(names));
            first_key.get_or_insert(key.unwrap_or_default());
            let key = key.filter(|key| !key.is_empty());
            let shown = lost.provider.as_deref().or(lost.likely_provider.as_deref()).or(key);
            let Some(bug) = self.without_trace(key.unwrap_or_default(), shown, None, lost.line)
            else {
                continue;
            };
            lost.describe(&mut bug.details);
            bug.details.rpcs.extend(lost.rpc.clone());
            if let Some(call) = lost.address.as_deref().zip(lost.rpc.as_deref()) {
                let times = failures.entry(call).or_default();
                *times += 1;
                bug.tally.announced = bug.tally.announced.max(*times);
            }
        }
    }

    /// `key` is the provider's name in the fingerprint, and `name` the one to show.
    fn without_trace(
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

impl LostCall {
    /// Like [`Naming`], this keeps the fingerprints that are in users' lists.
    fn name_in_address(&self) -> Option<&str> {
        let has_quote_in_key = self.address.as_ref().is_some_and(|it| it.contains("\\\""));
        match self.naming {
            Naming::WrappedRecord => None,
            Naming::Text if has_quote_in_key => None,
            _ => self.provider.as_deref(),
        }
    }

    fn name_in_flight<'a>(&'a self, names: &'a HashMap<u64, String>) -> Option<&'a str> {
        let in_flight = match &self.naming {
            Naming::Text => names.get(&self.ordinal).map(String::as_str),
            Naming::Record(name) => name.as_deref(),
            Naming::WrappedRecord => None,
        };
        let is_change = self.rpc.as_deref() == Some("ApplyResourceChange");
        in_flight.filter(|_| is_change)
    }

    fn may_be_of(&self, details: &Details) -> bool {
        let Some(name) = &self.provider else { return true };
        details.providers.is_empty() || details.providers.keys().any(|own| is_same(own, name))
    }

    fn describe(&self, details: &mut Details) {
        details.add_failure(self.address.as_deref(), self.place.as_ref());
        details.root_modules.extend(self.unit.clone());
        if details.origin == Origin::Unknown {
            details.origin = Origin::Provider;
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
fn is_same(provider: &str, name: &str) -> bool {
    let provider = provider.rsplit('/').next().unwrap_or_default();
    provider == name
        || provider.split('-').any(|part| part == name)
        || provider.replace('-', "") == name
}
