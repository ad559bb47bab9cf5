//! At the end of a log, settles which of the things that it said are about the same crash.
//!
//! One death may show as a trace in the debug log, an error for every call in flight, and the
//! trace again under the CLI's banner.

use std::collections::HashMap;
use std::sync::Arc;

use super::bugs::Bug;
use super::crashes::Crashes;
use super::diagnostic::{NO_RESPONSE, Plugin};
use super::lost_calls::is_same_provider;
use crate::crash::trace::{Class, Trace, fingerprint_without_trace};
use crate::protocol::CRASHED;
use crate::triage::occurrence::{CountedAs, CrashedProgram, Details, LogPosition, Occurrence};

impl Crashes {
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
        if let Some(line) = self
            .cli_banner
            .filter(|_| self.bugs.by_fingerprint.values().all(|bug| bug.tally.is_only_kept()))
        {
            let message = "The CLI reported a crash";
            let details = Details {
                origin: CrashedProgram::Unknown,
                ..Details::without_trace(Class::Other, message.into(), None)
            };
            self.bugs.record(fingerprint_without_trace("", message), line, details);
        }
        self.bugs.by_fingerprint.into_iter().map(
            |(fingerprint, Bug { line, details, tally, .. })| {
                let source = LogPosition { name: name.clone(), line };
                Occurrence { fingerprint, source, details, tally: CountedAs::Log(tally) }
            },
        )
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
            if let Some(bug) = self.bugs.by_fingerprint.values_mut().find(|bug| is_same(bug)) {
                bug.tally.has_failed_call |= bug.tally.has_kept_state;
                continue;
            }
            if details.trace.message.is_empty() {
                details.trace.message = CRASHED.to_owned();
            }
            details.is_cut = true;
            let provider = details.providers.keys().next().map_or("", String::as_str);
            self.bugs.record(
                fingerprint_without_trace(provider, &details.trace.message),
                line,
                details,
            );
        }
    }

    /// A message alone, as in a bug report's title, is no crash beside a trace that has it.
    fn merge_lone_headers(&mut self) {
        let is_lone = |bug: &Bug| bug.details.has_trace && bug.details.trace.frames.is_empty();
        let lone: Vec<_> = self.bugs.by_fingerprint.extract_if(.., |_, bug| is_lone(bug)).collect();
        if lone.is_empty() {
            return;
        }
        let messages: Vec<(String, String)> = (self.bugs.by_fingerprint.values())
            .map(|bug| &bug.details.trace.message)
            .map(|message| (Trace::of_message(message).fingerprint(), message.clone()))
            .collect();
        for (fingerprint, bug) in lone {
            let start = bug.details.trace.message.trim_end_matches(['.', '…']);
            let key = Trace::of_message(start).fingerprint();
            let repeats =
                messages.iter().any(|(other, whole)| *other == key || whole.starts_with(start));
            let is_other_provider = bug.tally.announced > 0
                && !self
                    .bugs
                    .by_fingerprint
                    .values()
                    .any(|b| b.details.providers == bug.details.providers);
            if !repeats || is_other_provider {
                self.bugs.by_fingerprint.insert(fingerprint, bug);
            }
        }
    }

    /// A footer names the provider of a trace that lost its banner, or is all that is left of one.
    fn settle_footers(&mut self) {
        for (Plugin { name, version }, line) in std::mem::take(&mut self.footers) {
            let is_named =
                |bug: &Bug| bug.details.providers.keys().any(|own| is_same_provider(own, &name));
            let candidates = self.bugs.by_fingerprint.values_mut().filter(|bug| {
                is_named(bug)
                    || bug.accounts_for_later
                        && (bug.line <= line || bug.details.providers.is_empty())
                        && bug.details.providers.values().all(|v| v.is_empty())
            });
            match candidates.max_by_key(|bug| (is_named(bug), bug.line <= line, bug.line)) {
                Some(bug)
                    if bug.details.providers.values().any(|versions| !versions.is_empty()) => {}
                Some(bug) => {
                    bug.details.origin = CrashedProgram::Provider;
                    bug.details.providers.clear();
                    bug.details.add_provider(&name, version.as_deref());
                }
                None => _ = self.bugs.without_trace(&name, Some(&name), version.as_deref(), line),
            }
        }
    }

    /// The calls that no trace accounts for make a crash of their own, one for each provider.
    fn settle_lost_calls(&mut self, names: &HashMap<u64, String>) {
        let mut lost_calls = std::mem::take(&mut self.lost_calls.0);
        lost_calls.retain(|lost| !(lost.was_cancelled && self.was_interrupted));
        lost_calls.sort_by_key(|lost| lost.name_in_address().is_none());
        // A call fails once in a run, so the same one twice is two runs.
        let mut failures = HashMap::<(&str, &str), usize>::new();
        let mut first_key = None;
        for lost in &lost_calls {
            let mut traced =
                self.bugs.by_fingerprint.values_mut().filter(|bug| bug.accounts_for_later);
            if let Some(bug) = traced.rfind(|bug| lost.may_be_of(&bug.details)) {
                lost.describe(&mut bug.details);
                bug.tally.has_failed_call = true;
                continue;
            }
            let is_cause =
                |bug: &Bug| !bug.details.trace.was_recovered() && !bug.tally.is_only_kept();
            if lost.provider.is_none() && self.bugs.by_fingerprint.values().any(is_cause) {
                continue;
            }
            let is_recorded = |name: &&str| {
                self.bugs.by_fingerprint.contains_key(&fingerprint_without_trace(name, NO_RESPONSE))
            };
            // A call that gives its fingerprint no name joins a crash that is there already.
            let key = (lost.name_in_address())
                .or_else(|| lost.provider.as_deref().filter(is_recorded))
                .or(first_key)
                .or_else(|| lost.name_in_flight(names));
            first_key.get_or_insert(key.unwrap_or_default());
            let key = key.filter(|key| !key.is_empty());
            let shown = lost.provider.as_deref().or(lost.likely_provider.as_deref()).or(key);
            let Some(bug) =
                self.bugs.without_trace(key.unwrap_or_default(), shown, None, lost.line)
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
}
