//! The crashes in one raw log, in whatever form it was saved.
//!
//! `prefilter` picks the stretches to read, `rejoin` and `unescape` restore their lines, the trace reader
//! and `diagnostic` find what those say, and `crashes` counts each crash once.

mod changes;
mod crashes;
mod diagnostic;
mod keywords;
mod markup;
mod prefilter;
mod rejoin;
mod runs;
mod unescape;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use self::changes::Changes;
use self::crashes::{Crashes, MAX_BUGS};
use self::diagnostic::{BANNER, DiagnosticReader, FOOTER, NO_RESPONSE, Plugin, address_in};
use self::rejoin::Rejoiner;
use self::runs::Runs;
use super::findings::Findings;
use crate::crash::trace::{Class, Found, Likeness, LinePrefix, Reader, Trace};

/// Lines from a banner or an address down to its trace.
const NEARBY: u64 = 40;
/// Banners and addresses that are remembered.
const RECENT: usize = 64;

/// Adds what the log holds to `findings`, even if it cannot be read to its end.
pub(super) fn read(name: Arc<str>, text: &mut dyn Read, findings: &mut Findings) -> io::Result<()> {
    let mut log = Log::default();
    let outcome = prefilter::scan(text, &mut log);
    prefilter::Sink::gap(&mut log, 0);
    let is_full = log.crashes.is_full;
    let was_interrupted = log.crashes.was_interrupted;
    let occurrences: Vec<_> = log.crashes.close(&name).collect();
    for mut run in log.runs.close(&name, !occurrences.is_empty(), was_interrupted) {
        run.safe_to_retry &= outcome.is_ok();
        findings.runs.push(run);
    }
    occurrences.into_iter().for_each(|occurrence| findings.bugs.add(occurrence));
    if is_full {
        return Err(io::Error::other(format!(
            "it has more than the limit of {MAX_BUGS} different crashes, or 32 MiB of their traces"
        )));
    }
    outcome
}

#[derive(Default)]
struct Log {
    held: Rejoiner,
    traces: Reader,
    errors: DiagnosticReader,
    changes: Changes,
    banners: Vec<Banner>,
    addresses: VecDeque<(u64, String)>,
    crashes: Crashes,
    runs: Runs,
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

impl prefilter::Sink for Log {
    fn line(&mut self, number: u64, line: &[u8]) {
        self.held.push(number, line);
        if self.held.is_full() {
            self.release(true);
        }
    }

    fn event(&mut self, number: u64, line: &[u8]) {
        let Some(diagnostic) = self.runs.event(number, line) else { return };
        self.release(false);
        let ordinal = self.traces.ordinal();
        self.crashes.diagnostic(&diagnostic, number, ordinal, &self.changes);
        if let Some(address) = diagnostic.address {
            self.remember_address(ordinal, address);
        }
    }

    fn gap(&mut self, lines: u64) {
        self.release(false);
        self.traces.skip(lines);
        self.errors.close(|_| true);
        self.settle();
        self.changes.clear();
        for banner in std::mem::take(&mut self.banners) {
            self.unparsed(banner);
        }
    }

    fn is_busy(&mut self) -> bool {
        self.release(true);
        self.traces.is_busy() || !self.held.is_empty()
    }
}

impl Log {
    /// Reads the lines that were held back.
    fn release(&mut self, more_follow: bool) {
        if self.held.is_empty() {
            return;
        }
        for (number, line) in self.held.take(more_follow) {
            unescape::for_each_line(&line, &mut |line| {
                let is_trace = self.traces.feed(number, line);
                // A paste may have run the CLI's words and the trace together.
                if !is_trace || line.contains(" plugin") || line.contains(NO_RESPONSE) {
                    self.prose(number, line);
                }
                self.settle();
            });
        }
    }

    fn prose(&mut self, number: u64, line: &str) {
        let ordinal = self.traces.ordinal();
        self.errors.feed(number, ordinal, line);
        self.changes.feed(line);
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

    fn remember_address(&mut self, ordinal: u64, address: String) {
        if self.addresses.len() == RECENT {
            self.addresses.pop_front();
        }
        self.addresses.push_back((ordinal, address));
    }

    /// Records the traces and errors that are complete.
    fn settle(&mut self) {
        let traces: Vec<Found> = self.traces.drain().collect();
        if let Some(last) = traces.last() {
            self.errors.close(|error| error.ordinal <= last.ordinal);
        }
        for error in self.errors.done.drain(..) {
            self.crashes.diagnostic(&error.diagnostic, error.line, error.ordinal, &self.changes);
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
