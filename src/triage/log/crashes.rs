//! Collects what one log says of crashes: its traces, its errors and the CLI's banners.

use std::collections::BTreeMap;

use super::bugs::{LoggedBugs, MAX_BUGS};
use super::changes::ChangesInFlight;
use super::diagnostic::{ErrorKind, LoggedError, Plugin};
use super::job::terragrunt_unit;
use super::lost_calls::{ErrorSource, LostCalls};
use super::own_error::{details_in, kept_crash_in, reference_in};
use crate::crash::trace::Found;
use crate::protocol::CRASHED;
use crate::triage::occurrence::{CrashedProgram, Details};

const MAX_CUT_ERRORS: usize = 100;

#[derive(Default)]
pub(super) struct Crashes {
    pub bugs: LoggedBugs,
    pub lost_calls: LostCalls,
    /// The errors of tfbrace that were cut off above their fingerprint, each with its line.
    pub cut_errors: Vec<(u64, Details)>,
    /// `The … plugin crashed!`, by the line on which it first stands.
    pub footers: BTreeMap<Plugin, u64>,
    /// The line of `Terraform crashed!`, which old versions print for a provider's crash too.
    pub cli_banner: Option<u64>,
    pub was_interrupted: bool,
}

impl Crashes {
    /// `banner` is the plugin that the CLI named above the trace, and `address` the resource whose
    /// error holds it.
    pub fn trace(&mut self, found: Found, banner: Option<Plugin>, address: Option<&str>) {
        let Found { trace, line, ordinal, prefix, .. } = found;
        let has_banner = banner.is_some();
        let plugin = banner.or_else(|| Plugin::named_in(prefix.as_str())).or_else(|| {
            let name = trace.frames.iter().find_map(|frame| frame.provider_name())?;
            Some(Plugin { name: name.to_lowercase(), version: None })
        });
        let origin = match &plugin {
            None if trace.is_of_cli() => CrashedProgram::Cli,
            None if !trace.uses_sdk() && trace.rpc().is_none() && address.is_none() => {
                CrashedProgram::Unknown
            }
            _ => CrashedProgram::Provider,
        };
        let (fingerprint, occurrence) = (trace.fingerprint(), trace.occurrence);
        let ended_provider = origin != CrashedProgram::Cli && !trace.was_recovered();
        let mut details =
            Details { has_raw_message: !trace.is_runtime_error(), ..Details::new(origin, trace) };
        let by_address =
            LoggedError { address: address.map(str::to_owned), ..LoggedError::default() };
        match (&plugin, by_address.provider()) {
            (Some(plugin), _) => details.add_provider(&plugin.name, plugin.version.as_deref()),
            (None, Some(name)) => details.add_provider(name, None),
            (None, None) => {}
        }
        address.inspect(|address| details.add_address(address));
        details.root_modules.extend(terragrunt_unit(prefix.as_str()));

        let lost_calls = if ended_provider {
            self.lost_calls.take_before(ordinal, &details)
        } else {
            Vec::new()
        };
        lost_calls.iter().for_each(|lost| lost.describe(&mut details));
        let Some(bug) = self.bugs.record(fingerprint, line, details) else { return };
        bug.accounts_for_later |= ended_provider && (!has_banner || lost_calls.is_empty());
        bug.tally.has_failed_call |= has_banner || !lost_calls.is_empty();
        match occurrence {
            Some(occurrence) => _ = bug.tally.occurrences.insert(occurrence),
            None => bug.tally.announced += usize::from(has_banner || address.is_some()),
        }
    }

    pub fn diagnostic(
        &mut self,
        diagnostic: &LoggedError,
        line: u64,
        ordinal: u64,
        changes: &ChangesInFlight,
        source: ErrorSource,
    ) {
        match diagnostic.kind() {
            ErrorKind::NoResponse | ErrorKind::Cancelled => {
                self.lost_calls.add(diagnostic, line, ordinal, changes, source);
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
                    if let Some(bug) = self.bugs.record(fingerprint.to_owned(), line, details) {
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
            && let Some(bug) = self.bugs.record(fingerprint.to_owned(), line, details_in(""))
        {
            bug.tally.has_kept_state = true;
        }
        let Some((fingerprint, report)) = reference_in(text) else { return };
        if let Some(bug) = self.bugs.record(fingerprint.to_owned(), line, details_in(text)) {
            bug.tally.reports.extend(report.map(str::to_owned));
        }
    }

    pub fn footer(&mut self, plugin: Plugin, line: u64) {
        if self.footers.len() < MAX_BUGS {
            self.footers.entry(plugin).or_insert(line);
        }
    }
}
