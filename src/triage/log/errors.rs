//! Gathers the lines of the errors in the CLI's text.

use std::sync::LazyLock;

use regex::Regex;

use super::diagnostic::{ErrorKind, LoggedError, NO_RESPONSE};
use super::job::terragrunt_unit;
use super::own_error::{ends_error, reference_in};
use crate::crash::trace::{Likeness, LinePrefix};
use crate::triage::occurrence::ConfigLine;

/// The lines of an error that are read.
const MAX_LINES: u64 = 40;
/// The same for tfbrace's own, whose last lines matter most. Other jobs' lines count too.
const MAX_OWN_LINES: u64 = 400;
const MAX_SUMMARY: usize = 1000;
/// A line may hold an object's ID.
const MAX_LINE: usize = 4096;
/// Errors that parallel jobs print at the same time.
const MAX_OPEN: usize = 32;

/// An error, with where it starts.
pub(super) struct PrintedError {
    pub diagnostic: LoggedError,
    pub line: u64,
    pub ordinal: u64,
    pub prefix: LinePrefix,
    /// The debug log, or a `-json` record, repeats what the CLI says elsewhere.
    pub is_echo: bool,
    /// It is tfbrace's, and its last lines are still to come.
    pub is_unfinished: bool,
    /// Its lines end here at the latest.
    last_ordinal: u64,
}

#[derive(Default)]
pub(super) struct ErrorReader {
    open: Vec<PrintedError>,
    pub done: Vec<PrintedError>,
    last_line: String,
}

impl ErrorReader {
    /// `is_record` says that the text was taken out of a `-json` record.
    pub fn feed(&mut self, line: u64, ordinal: u64, text: &str, is_record: bool) {
        self.close(|open| ordinal > open.last_ordinal);
        let owner =
            self.open.iter().enumerate().filter(|(_, open)| open.prefix.strip(text).is_some());
        // Of `job-1` and `job-2`, the one whose prefix is the very same, and of those the longest.
        let owner = owner.max_by_key(|(_, open)| {
            let start = text.trim_start();
            let rest = open.prefix.strip(text).map_or(0, str::len);
            let own = start.trim_end().get(..start.trim_end().len() - rest).unwrap_or_default();
            (open.prefix.likeness(own), open.prefix.as_str().len())
        });
        let owner = owner.map(|(at, _)| at);
        let is_repeat = owner.is_some() && self.last_line == text;
        text.clone_into(&mut self.last_line);
        if is_repeat {
            return;
        }
        let started = PrintedError::starting_in(text, line, ordinal, is_record).filter(|new| {
            // A panic's message, which tfbrace's error quotes, may say `Error: ` too.
            let is_quoted = owner.is_some_and(|at| self.open[at].is_unfinished);
            !is_quoted || new.diagnostic.kind() != ErrorKind::Other
        });
        if let Some(new) = started {
            self.close(|open| open.prefix.likeness(new.prefix.as_str()) == Likeness::Same);
            if self.open.len() == MAX_OPEN {
                self.done.push(self.open.remove(0));
            }
            self.open.push(new);
        } else if let Some(at) = owner {
            let rest = self.open[at].prefix.strip(text).unwrap_or_default();
            self.open[at].add(rest, ordinal);
            if ends_error(rest) {
                self.done.push(self.open.remove(at));
            }
        }
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_busy(&self, ordinal: u64) -> bool {
        self.open.iter().any(|open| open.is_unfinished && ordinal <= open.last_ordinal)
    }

    pub fn close(&mut self, is_over: impl Fn(&PrintedError) -> bool) {
        if self.open.iter().any(&is_over) {
            self.done.extend(self.open.extract_if(.., |open| is_over(open)));
        }
    }
}

impl PrintedError {
    fn starting_in(text: &str, line: u64, ordinal: u64, is_record: bool) -> Option<Self> {
        let labelled = text.split_once("Error: ");
        let (prefix, summary) =
            labelled.or_else(|| Some(text.split_at(text.find(NO_RESPONSE)?)))?;
        let summary = summary[..summary.floor_char_boundary(MAX_SUMMARY)].to_owned();
        let address = vertex_in(prefix).or_else(|| address_in(&summary)).map(str::to_owned);
        let unit = terragrunt_unit(prefix);
        let diagnostic = LoggedError { summary, address, unit, ..LoggedError::default() };
        let is_unfinished = diagnostic.tells_of_guarded_crash() && !is_record;
        Some(Self {
            diagnostic,
            line,
            ordinal,
            prefix: LinePrefix::new(prefix),
            is_echo: is_record || labelled.is_none(),
            is_unfinished,
            last_ordinal: ordinal + if is_unfinished { MAX_OWN_LINES } else { MAX_LINES },
        })
    }

    fn add(&mut self, text: &str, ordinal: u64) {
        let LoggedError { detail, address, place, .. } = &mut self.diagnostic;
        if place.is_none() {
            *place = place_in(text);
        }
        match address_in(text) {
            Some(found) if address.is_none() => *address = Some(found.to_owned()),
            _ => detail.extend([&text[..text.floor_char_boundary(MAX_LINE)], "\n"]),
        }
        if self.is_unfinished && reference_in(text).is_some() {
            (self.is_unfinished, self.last_ordinal) = (false, ordinal + MAX_LINES);
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// From `on main.tf line 3, in resource …`.
fn place_in(line: &str) -> Option<ConfigLine> {
    static ON: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^on (.{1,500}\.(?:tf|tofu)(?:\.json)?) line ([0-9]+)[,:]"));
    let found = ON.captures(line.starts_with("on ").then_some(line)?)?;
    Some(ConfigLine { file: found[1].to_owned(), line: found[2].parse().ok()? })
}

/// From `with aws_instance.a,`.
pub(super) fn address_in(line: &str) -> Option<&str> {
    static WITH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"with ((?:[^ \t\[\]",]|\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\])+),(?: *$| +(?:│ +)?on )"#,
        )
    });
    let address = WITH.captures(line.contains("with ").then_some(line)?)?.get(1)?.as_str();
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let starts_with_names = address.split('[').next()?.chars().all(is_name);
    (starts_with_names && address.contains(['.', '[']) && address.len() < 1000).then_some(address)
}

/// From the debug log's `vertex "aws_instance.a (expand)" error: `.
fn vertex_in(prefix: &str) -> Option<&str> {
    let (vertex, _) = prefix.split_once("vertex \"")?.1.rsplit_once("\" error")?;
    vertex.split(" (").next().filter(|address| !address.contains('\\'))
}
