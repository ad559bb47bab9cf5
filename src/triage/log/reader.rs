//! Hands each line of a log to the readers of traces, errors, progress lines and reports.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use super::bugs::MAX_BUGS;
use super::changes::ChangesInFlight;
use super::crashes::Crashes;
use super::diagnostic::{BANNER, FOOTER, LoggedError, NO_RESPONSE, Plugin};
use super::errors::{ErrorReader, address_in};
use super::fingerprint_name::FingerprintNames;
use super::job::job_name;
use super::lost_calls::ErrorSource;
use super::progress::{Progress, ProgressStage};
use super::rejoin::Rejoiner;
use super::reports::ReportReader;
use super::runs::Runs;
use super::unescape::Line;
use super::{prefilter, unescape};
use crate::crash::trace::{Class, Found, Likeness, LinePrefix, Reader, Trace};
use crate::triage::findings::Findings;
use crate::triage::occurrence::LogPosition;

/// Lines from a banner or an address down to its trace.
const NEARBY: u64 = 40;
/// Banners and addresses that are remembered.
const RECENT: usize = 64;

/// Adds what the log holds to `findings`, even if it cannot be read to its end.
pub fn read(name: Arc<str>, text: &mut dyn Read, findings: &mut Findings) -> io::Result<()> {
    let mut log = LogReader::default();
    let outcome = prefilter::scan(text, &mut log);
    prefilter::LineSink::gap(&mut log, 0);
    let is_full = log.crashes.bugs.is_full;
    let was_interrupted = log.crashes.was_interrupted;
    let occurrences: Vec<_> = log.crashes.close(&name, &log.names.by_error).collect();
    let (reports, damaged_report) = log.reports.finish();
    if occurrences.is_empty() && reports.is_empty() && log.runs.has_unfinished_run() {
        findings.unfinished.push(name.clone());
    }
    for mut run in log.runs.close(&name, !occurrences.is_empty(), was_interrupted) {
        run.is_complete &= outcome.is_ok();
        findings.runs.push(run);
    }
    occurrences.into_iter().for_each(|occurrence| findings.bugs.add(occurrence));
    for (line, report) in reports {
        findings.add_report(report, LogPosition { name: name.clone(), line });
    }
    if is_full {
        return Err(io::Error::other(format!(
            "it has more than the limit of {MAX_BUGS} different crashes, or 32 MiB of their traces"
        )));
    }
    outcome.and(damaged_report.map_or(Ok(()), |why| Err(io::Error::other(why))))
}

#[derive(Default)]
struct LogReader {
    held: Rejoiner,
    traces: Reader,
    errors: ErrorReader,
    reports: ReportReader,
    changes: ChangesInFlight,
    names: FingerprintNames,
    banners: Vec<Banner>,
    addresses: VecDeque<(u64, String)>,
    crashes: Crashes,
    runs: Runs,
    last_line: u64,
}

/// `Stack trace from the … plugin:`, while no trace has claimed it.
struct Banner {
    plugin: Plugin,
    line: u64,
    ordinal: u64,
    prefix: LinePrefix,
    /// The first line below it, in case that is no trace that can be read.
    text: Option<String>,
}

impl prefilter::LineSink for LogReader {
    fn line(&mut self, number: u64, line: &[u8]) {
        self.last_line = number;
        self.held.push(number, line);
        if self.held.is_full() {
            self.release(true);
        }
    }

    fn record(&mut self, number: u64, line: &[u8]) {
        let Some(diagnostic) = self.runs.record(number, line) else { return };
        self.release(false);
        let name = self.names.current().map(str::to_owned);
        self.recorded_error(number, diagnostic, ErrorSource::Record(name));
    }

    fn stretch(&mut self, first: Option<u64>, last: u64) {
        if let Some(first) = first {
            self.release(false);
            self.names.start_stretch(first);
        }
        self.names.stretch_end = last + 1;
    }

    fn progress(&mut self, number: u64, line: &[u8]) {
        if self.errors.is_open() {
            self.errors.close(|_| true);
            self.settle();
        }
        if let Some(line) = unescape::plain(line) {
            Progress::parse(&line).inspect(|progress| self.runs.progress(number, progress));
            return;
        }
        let line = anstream::adapter::strip_bytes(line).into_vec();
        let line = String::from_utf8_lossy(&line);
        let is_record = is_record(&line);
        unescape::for_each_line(&line, &mut |line| match line {
            Line::Whole(depth, line) if is_record => self.whole_line(number, depth, line),
            Line::Printed(line) if !is_record => {
                Progress::parse(line).inspect(|progress| self.runs.progress(number, progress));
            }
            _ => {}
        });
    }

    fn ends_well(&mut self) {
        *self = Self::default();
    }

    fn wants_errors(&self) -> bool {
        self.runs.has_changes()
    }

    fn gap(&mut self, lines: u64) {
        self.release(false);
        self.traces.skip(lines);
        self.errors.close(|_| true);
        self.settle();
        self.names.close(|_, _| true);
        self.reports.close();
        self.runs.forget_all_but_creates(self.changes.drain());
        for banner in std::mem::take(&mut self.banners) {
            self.unparsed(banner);
        }
    }

    fn is_busy(&mut self) -> bool {
        self.release(true);
        self.traces.is_busy()
            || !self.held.is_empty()
            || self.errors.is_busy(self.traces.ordinal())
            || self.reports.is_busy(self.last_line)
    }
}

impl LogReader {
    /// Reads the lines that were held back.
    fn release(&mut self, more_follow: bool) {
        if self.held.is_empty() {
            return;
        }
        for (number, line) in self.held.take(more_follow) {
            let is_record = is_record(&line);
            unescape::for_each_line(&line, &mut |line| {
                let line = match line {
                    Line::Whole(depth, line) => return self.whole_line(number, depth, line),
                    Line::Printed(line) => line,
                };
                let is_trace = self.traces.feed(number, line);
                // A paste may have run the CLI's words and the trace together.
                if !is_trace || line.contains(" plugin") || line.contains(NO_RESPONSE) {
                    self.prose(number, line, is_record);
                }
                self.settle();
            });
        }
    }

    /// A line before its strings are looked into. `depth` says how deep in strings it stands itself.
    fn whole_line(&mut self, number: u64, depth: usize, line: &str) {
        self.reports.feed(number, depth, line);
        // A logger has put a `-json` record into a string of its own.
        if depth > 0
            && is_record(line)
            && let Some(start) = line.find("{\"@")
            && let Some(diagnostic) = self.runs.record(number, &line.as_bytes()[start..])
        {
            self.recorded_error(number, diagnostic, ErrorSource::WrappedRecord);
        }
    }

    fn recorded_error(&mut self, number: u64, diagnostic: LoggedError, source: ErrorSource) {
        let ordinal = self.traces.ordinal();
        self.crashes.diagnostic(&diagnostic, number, ordinal, &self.changes, source);
        if let Some(address) = diagnostic.address {
            self.remember_address(ordinal, address);
        }
    }

    fn prose(&mut self, number: u64, line: &str, is_record: bool) {
        let ordinal = self.traces.ordinal();
        self.names.feed(number, ordinal, line);
        let progress = Progress::parse(line);
        if progress.is_none() || line.contains("Error: ") {
            self.errors.feed(number, ordinal, line, is_record);
        }
        if let Some(progress) = progress {
            self.follow(number, &progress, is_record);
        }
        self.crashes.reference(line, number);
        if let Some(address) = address_in(line) {
            self.remember_address(ordinal, address.to_owned());
        }
        self.crashes.was_interrupted |= line.contains("Interrupt received");

        if line.contains(" crashed! This is always indicative") && !line.contains(FOOTER) {
            self.crashes.cli_banner.get_or_insert(number);
        }

        let footer = line
            .split_once(FOOTER)
            .and_then(|(start, _)| Plugin::named_in(start.rsplit(' ').next()?));
        if let Some(banner) = self.banners.last_mut().filter(|banner| banner.text.is_none()) {
            let is_repeat = |(prefix, _)| banner.prefix.likeness(prefix) == Likeness::Same;
            if line.split_once(BANNER).is_some_and(is_repeat) {
                return;
            }
            let text = banner.prefix.strip(line).filter(|text| !text.is_empty());
            banner.text = text.map(|text| if footer.is_some() { "" } else { text }.to_owned());
        }
        if let Some(plugin) = footer {
            self.crashes.footer(plugin, number);
        }
        if let Some((prefix, rest)) = line.split_once(BANNER)
            && let Some(binary) = rest.split_whitespace().next()
        {
            let unnamed =
                || Plugin { name: binary[..binary.floor_char_boundary(64)].into(), version: None };
            let plugin = Plugin::named_in(binary).unwrap_or_else(unnamed);
            if self.banners.len() == RECENT {
                let oldest = self.banners.remove(0);
                self.unparsed(oldest);
            }
            self.banners.push(Banner {
                plugin,
                line: number,
                ordinal,
                prefix: LinePrefix::new(prefix),
                text: None,
            });
        }
    }

    fn follow(&mut self, number: u64, progress: &Progress<'_>, is_record: bool) {
        if progress.stage == ProgressStage::Started {
            // The errors above belong to this job's last run.
            let job = LinePrefix::new(&job_name(progress.prefix));
            self.errors.close(|error| {
                !error.is_unfinished
                    && job.likeness(&job_name(error.prefix.as_str())) == Likeness::Same
            });
            self.settle();
        }
        self.changes.feed(progress);
        if !is_record {
            self.runs.progress(number, progress);
        }
    }

    fn remember_address(&mut self, ordinal: u64, address: String) {
        if self.addresses.len() == RECENT {
            self.addresses.pop_front();
        }
        self.addresses.push_back((ordinal, address));
    }

    /// Records the traces and errors that are complete.
    fn settle(&mut self) {
        let traces: Vec<Found> = self.traces.drain().collect();
        if traces.is_empty() && self.errors.done.is_empty() {
            return;
        }
        if let Some(last) = traces.last() {
            self.errors.close(|error| error.ordinal <= last.ordinal && !error.is_unfinished);
            self.names.close(|_, ordinal| ordinal <= last.ordinal);
        }
        for error in self.errors.done.drain(..) {
            self.crashes.diagnostic(
                &error.diagnostic,
                error.line,
                error.ordinal,
                &self.changes,
                ErrorSource::Text,
            );
            if !error.is_echo {
                self.runs.error(error.line, error.prefix.as_str(), &error.diagnostic);
            }
        }
        for found in traces {
            let is_above = |ordinal: u64| (ordinal..=ordinal + NEARBY).contains(&found.ordinal);
            let banners =
                self.banners.iter().enumerate().filter(|(_, banner)| is_above(banner.ordinal));
            let banner =
                banners.max_by_key(|(_, banner)| banner.prefix.likeness(found.prefix.as_str()));
            let banner = banner.map(|(at, _)| at).map(|at| self.banners.remove(at).plugin);
            let address = self.addresses.iter().rfind(|(ordinal, _)| is_above(*ordinal));
            let address = address.filter(|_| found.trace.was_recovered());
            if found.certain || banner.is_some() {
                self.crashes.trace(found, banner, address.map(|(_, address)| address.as_str()));
            }
        }
    }

    /// The CLI announced a trace, and nothing below reads as one.
    fn unparsed(&mut self, Banner { plugin, line, ordinal, prefix, text }: Banner) {
        match text.filter(|text| !text.is_empty() && !self.traces.runs_backwards()) {
            Some(text) => {
                let trace = Trace { class: Class::Other, ..Trace::of_message(&text) };
                self.crashes.trace(
                    Found { trace, line, ordinal, prefix, certain: true },
                    Some(plugin),
                    None,
                );
            }
            None => self.crashes.footer(plugin, line),
        }
    }
}

/// Whether the line holds a record of the CLI's `-json` output, perhaps within a string.
fn is_record(line: &str) -> bool {
    let signs = ["terraform.ui", "tofu.ui", "\"diagnostic\":"];
    line.contains("{\"") && signs.iter().any(|sign| line.contains(sign))
}
