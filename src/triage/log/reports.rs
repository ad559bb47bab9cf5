//! Crash reports within a log: printed by a job, or pasted into a ticket.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use crate::crash::trace::LinePrefix;
use crate::crash::{Report, ReportError};

const VERSION: &str = "\"format_version\"";
const MAX_BYTES: usize = 16 << 20;
/// Lines of other writers after which a report counts as cut short.
const PATIENCE: u64 = 40;
/// Lines, and their length, in which a report's start is looked for above a field that is known.
const LINES_ABOVE: usize = 40;
const MAX_LINE_ABOVE: usize = 4096;
/// With more, the log is named as unreadable.
const MAX_REPORTS: usize = 5000;

/// What stands between a field's name and its value, however the quotes are spelled.
const GAP: &str = r"(?:[^0-9A-Za-z\n]|&quot;|&#[0-9]+;|%[0-9A-F]{2}){1,24}";

static FINGERPRINT: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(&format!(r"(?-u)(?:\b|%22)fingerprint{GAP}([0-9a-f]{{12}})\b"))
        .expect("the pattern is valid")
});

pub(super) fn has_fingerprint(line: &[u8]) -> bool {
    FINGERPRINT.is_match(line)
}

#[derive(Default)]
pub(super) struct ReportReader {
    open: Option<OpenReport>,
    /// The latest lines that may be JSON and are in no report, each with its depth.
    above: VecDeque<(usize, String)>,
    /// Each with its first line.
    found: Vec<(u64, Report)>,
    /// The lines of fingerprints that stand next to a `format_version`, as they do in a report.
    expected: BTreeMap<String, u64>,
    last_version: Option<u64>,
    last_fingerprint: Option<(u64, String)>,
    error: Option<ReportError>,
}

struct OpenReport {
    line: u64,
    last_line: u64,
    has_version: bool,
    prefix: LinePrefix,
    /// How deep in strings its lines stand.
    depth: usize,
    json: String,
    braces: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl ReportReader {
    /// Takes each line of the file, and each line within its strings, with how deep that is.
    pub fn feed(&mut self, number: u64, depth: usize, line: &str) {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:format_version"\s*:\s*[0-9]|calls"\s*:\s*\[)"#)
                .expect("the pattern is valid")
        });
        self.watch(number, line);
        let mut rest = line;
        if let Some(open) = self.open.as_ref().filter(|open| open.depth == depth) {
            // A terminal may have broken a string in two.
            let is_json = |text: &&str| open.is_in_string || is_line_of_json(text);
            let starts_another = open.has_version && line.contains(VERSION);
            match open.prefix.strip(line).filter(is_json) {
                _ if starts_another => self.close(),
                Some(text) => rest = self.extend(number, text),
                None => return,
            }
        }
        while self.open.is_none()
            && rest.contains('"')
            && let Some(start) = START.find(rest)
        {
            let (prefix, text) = rest.split_at(start.start());
            let json = self.fields_before(prefix, depth).unwrap_or_else(|| "{".into());
            self.above.clear();
            self.open = Some(OpenReport {
                line: number,
                last_line: number,
                has_version: false,
                prefix: LinePrefix::new(prefix.trim_end().trim_end_matches('{')),
                depth,
                json,
                braces: 1,
                is_in_string: false,
                is_escaped: false,
            });
            rest = self.extend(number, text);
        }
        let may_be_json = matches!(
            line.trim_end().as_bytes(),
            [.., b',' | b'{' | b'}' | b'[' | b']' | b'"' | b'0'..=b'9' | b'e' | b'l']
        );
        if self.open.is_none() && may_be_json && line.len() < MAX_LINE_ABOVE {
            if self.above.len() == LINES_ABOVE {
                self.above.pop_front();
            }
            self.above.push_back((depth, line.to_owned()));
        }
    }

    /// The object's text from its brace up to the field before which `start` of a line ends.
    fn fields_before(&self, start: &str, depth: usize) -> Option<String> {
        let enclosing = |text: &str| {
            let text = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_LINE_ABOVE))..];
            let mut objects = text.rmatch_indices('{').take(64).map(|(at, _)| &text[at..]);
            let is_open = |json: &&str| {
                serde_json::from_str::<IgnoredAny>(&format!("{json}\"\":0}}")).is_ok()
            };
            objects.find(is_open).map(str::to_owned)
        };
        enclosing(start).or_else(|| {
            let prefix = LinePrefix::new(start);
            let above = self.above.iter().filter(|(own, _)| *own == depth);
            let lines = above.filter_map(|(_, line)| prefix.strip(line));
            enclosing(&lines.collect::<String>())
        })
    }

    /// Whether a report is waiting for its next line.
    pub fn is_busy(&self, line: u64) -> bool {
        self.open.as_ref().is_some_and(|open| line.saturating_sub(open.last_line) < PATIENCE)
    }

    pub fn close(&mut self) {
        let Some(open) = self.open.take() else { return };
        match Report::parse(open.json.as_bytes()) {
            Ok(report) if self.found.len() < MAX_REPORTS => self.found.push((open.line, report)),
            Ok(_) => _ = self.expected.entry(String::new()).or_insert(open.line),
            Err(error) => self.error = Some(error),
        }
    }

    /// The reports, and why the log seems to hold another that could not be read.
    pub fn finish(mut self) -> (Vec<(u64, Report)>, Option<String>) {
        self.close();
        self.found.iter().for_each(|(_, report)| _ = self.expected.remove(&report.fingerprint));
        let problem = self.expected.values().min().map(|line| match self.error {
            Some(error @ ReportError::Newer(_)) => format!("at line {line}, {error}"),
            _ if self.found.len() == MAX_REPORTS => {
                format!("it has more than the limit of {MAX_REPORTS} reports among other text")
            }
            _ => format!(
                "the crash report at line {line} is cut short or altered; name the report's own file"
            ),
        });
        (self.found, problem)
    }

    /// Adds text to the open report, and returns what follows its end.
    fn extend<'a>(&mut self, number: u64, text: &'a str) -> &'a str {
        let Some(open) = &mut self.open else { return text };
        let end = text.bytes().position(|byte| open.ends_at(byte)).map(|at| at + 1);
        let (own, rest) = text.split_at(end.unwrap_or(text.len()));
        open.json.push_str(own);
        open.has_version |= own.contains(VERSION);
        open.last_line = number;
        if end.is_some() || open.json.len() > MAX_BYTES {
            self.close();
        }
        rest
    }

    /// Notes where a report is, in a way that holds when it is too damaged to parse.
    fn watch(&mut self, number: u64, line: &str) {
        // The CLIs' own is a string such as "1.2".
        static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"format_version{GAP}[0-9]+(?:[^.0-9]|$)"))
                .expect("the pattern is valid")
        });
        let is_near = |other: u64| number.abs_diff(other) <= 4;
        if line.contains("format_version") && NUMBERED.is_match(line) {
            self.last_version = Some(number);
        }
        // Triage's own JSON has both fields too.
        if self.last_version.is_some_and(is_near)
            && line.contains("groups")
            && !line.contains("calls")
        {
            self.last_version = None;
        }
        if line.contains("fingerprint")
            && let Some(found) = FINGERPRINT.captures(line.as_bytes())
        {
            self.last_fingerprint = Some((number, String::from_utf8_lossy(&found[1]).into_owned()));
        }
        if self.last_version.is_some_and(is_near)
            && self.expected.len() < MAX_REPORTS
            && let Some((at, fingerprint)) = self.last_fingerprint.take_if(|(at, _)| is_near(*at))
        {
            self.expected.entry(fingerprint).or_insert(at);
        }
    }
}

impl OpenReport {
    fn ends_at(&mut self, byte: u8) -> bool {
        match (std::mem::take(&mut self.is_escaped), self.is_in_string, byte) {
            (true, ..) => {}
            (_, true, b'\\') => self.is_escaped = true,
            (_, _, b'"') => self.is_in_string = !self.is_in_string,
            (_, false, b'{') => self.braces += 1,
            (_, false, b'}') => self.braces -= 1,
            _ => {}
        }
        self.braces == 0
    }
}

/// Tells a line of indented JSON from other writers' lines, such as `[DEBUG] …` or a whole record.
fn is_line_of_json(text: &str) -> bool {
    match text.as_bytes() {
        [b'[', next, ..] => !next.is_ascii_alphanumeric(),
        [b'{', next, ..] => *next != b'"',
        [b'"' | b'{' | b'}' | b'[' | b']' | b',', ..] => true,
        _ => text.starts_with("null"),
    }
}
