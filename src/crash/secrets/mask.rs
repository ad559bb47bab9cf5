//! Decides which parts of a message are shown. All else becomes a mask.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::constants::{self, Match};
use super::memory::SeenValues;
use super::text::MASK;
use super::type_names;
use crate::crash::trace::{Class, Trace};
use crate::value::Name;

/// A longer number may be an account's, or a PIN.
const MAX_DIGITS: usize = 3;

/// Text that is not known, as the value in it and the punctuation that sets that apart.
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"(?:"(.*?)"|'(.*?)'|\{(.*?)\}|(.*?))"#;
    Regex::new(&format!(r"(?s)^(?:[:,;]?\s+)?{value}(?:[:,;]?\s+)?$")).expect("a valid pattern")
});

static BEFORE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:["'`=]|\w:|\w +[(\[{<]?|(?i:password|passphrase|secret): +)$"#)
        .expect("a valid pattern")
});

pub struct Knowledge<'a> {
    /// String constants of the executable.
    pub constants: Vec<&'a str>,
    /// Types of the executable, such as `schema.Set`.
    pub types: BTreeSet<&'a str>,
    /// Resource types and attributes.
    pub names: BTreeSet<Name>,
    /// What rules look for in a message.
    pub sought: BTreeSet<String>,
    /// What crossed the wire.
    pub values: SeenValues,
}

struct Masking<'a> {
    text: &'a str,
    known: &'a Knowledge<'a>,
    /// For each byte.
    is_shown: Vec<bool>,
    /// Where a format says that a type's name starts.
    type_starts: BTreeSet<usize>,
}

pub fn mask(text: &str, known: &Knowledge<'_>) -> String {
    // A message has lost the space that a constant had before an empty value.
    let text = &format!("{text} ");
    let is_shown = vec![false; text.len()];
    let mut message = Masking { text, known, is_shown, type_starts: BTreeSet::new() };
    message.show_runtime_wording();
    message.show_constants();
    message.show_types();
    for (start, found) in known.sought.iter().flat_map(|sought| text.match_indices(sought)) {
        message.show(start..start + found.len());
    }
    message.render().trim_end().to_owned()
}

pub fn is_all_runtime_wording(text: &str) -> bool {
    runtime_error(text).is_some_and(|error| error.message == text)
}

/// The message of Go's runtime that the text starts with.
fn runtime_error(text: &str) -> Option<Trace> {
    Some(Trace::of_message(text.trim_end()))
        .filter(|error| error.is_runtime_error() && text.starts_with(&error.message))
}

impl Masking<'_> {
    fn show(&mut self, range: Range<usize>) {
        self.is_shown[range].fill(true);
    }

    /// A program that recovers may repeat the runtime's message after words of its own.
    fn show_runtime_wording(&mut self) {
        let text = self.text;
        for start in [0].into_iter().chain(text.match_indices(": ").map(|(at, _)| at + 2)) {
            let Some(error) = runtime_error(&text[start..]) else { continue };
            self.show(start..start + error.message.len());
            if matches!(error.class, Class::IndexOutOfRange | Class::SliceBounds) {
                let mut at = start;
                for run in error
                    .message
                    .as_bytes()
                    .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
                {
                    self.is_shown[at..at + run.len()].fill(run.len() <= MAX_DIGITS);
                    at += run.len();
                }
            }
        }
    }

    fn show_constants(&mut self) {
        for found in constants::matches(self.text, &self.known.constants) {
            let texts = Vec::from_iter(found.pieces.iter().map(|it| &self.text[it.clone()]));
            if (!found.is_short() || self.stands_apart(&found))
                && !self.stands_as_value(&found)
                && !self.known.values.has_one_with(&texts)
            {
                found.pieces.into_iter().for_each(|piece| self.show(piece));
                self.type_starts.extend(found.type_starts);
            }
        }
    }

    /// Whether the match is in the place of a value, as in `bad key "%s"` or `bad key %s`. A secret
    /// may equal a constant. Go's errors wrap each other after a colon, so a constant there is one.
    fn stands_as_value(&self, found: &Match) -> bool {
        let (before, own) = self.text.split_at(found.pieces[0].start);
        own.starts_with(char::is_alphanumeric) && BEFORE_VALUE.is_match(before)
    }

    /// Whether the match is more than some words amid unknown ones, as `not found` is in `lost but
    /// not found here`. A constant that brings its own space may have a value on one side.
    fn stands_apart(&self, found: &Match) -> bool {
        let (start, end) = (found.pieces[0].start, found.pieces[found.pieces.len() - 1].end);
        let (own, before, after) = (&self.text[start..end], &self.text[..start], &self.text[end..]);
        let (before, after) = (before.trim_end_matches(' '), after.trim_start_matches(' '));
        let follows_unknown = own.trim_start().starts_with(char::is_alphabetic)
            && before.ends_with(char::is_alphabetic)
            && !self.is_shown[before.len() - 1];
        let precedes_unknown = own.trim_end().ends_with(char::is_alphabetic)
            && after.starts_with(char::is_alphabetic)
            && !self.is_shown[self.text.len() - after.len()];
        match (follows_unknown, precedes_unknown) {
            (false, false) => true,
            (true, false) => own.starts_with(' '),
            (false, true) => own.ends_with(' '),
            (true, true) => false,
        }
    }

    fn show_types(&mut self) {
        let (text, Knowledge { types, names, values, .. }) = (self.text, self.known);
        for range in type_names::go_types(text) {
            let name = &text[range.clone()];
            let is_type = match name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                // `string` is a word too.
                true => self.is_announced_as_type(range.start) && !values.has(name),
                false => {
                    type_names::qualified_names(name).iter().all(|it| types.contains(it))
                        && !values.has_one_with(&[name])
                }
            };
            if is_type {
                self.show(range);
            }
        }
        for (range, attribute) in type_names::sdk_types(text) {
            if !values.has_one_with(&[&text[range.clone()]]) {
                self.show(range);
                // The attributes of a dynamic value are the user's.
                let unknown = attribute.filter(|name| !names.contains(&text[name.clone()]));
                self.is_shown[unknown.unwrap_or_default()].fill(false);
            }
        }
    }

    fn is_announced_as_type(&self, start: usize) -> bool {
        let before = self.text[..start].trim_end_matches([' ', ':', '\'', '"']);
        self.type_starts.contains(&start)
            || before.ends_with("type") && self.is_shown[before.len() - 1]
    }

    fn render(&self) -> String {
        let (mut result, mut start) = (String::new(), 0);
        for run in self.is_shown.chunk_by(|a, b| a == b) {
            let part = &self.text[start..start + run.len()];
            let found = UNKNOWN.captures(part).filter(|_| !run[0]);
            let value = found.and_then(|found| found.iter().skip(1).flatten().next());
            // A whole message has no known text to say what its number means.
            let is_alone = run.len() == self.text.len();
            match value.filter(|it| !it.is_empty() && (is_alone || !self.is_harmless(it.as_str())))
            {
                Some(value) => result.extend([&part[..value.start()], MASK, &part[value.end()..]]),
                None => result += part,
            }
            start += run.len();
        }
        result
    }

    /// Whether all that stands between two known texts is a small number, or a name of several
    /// words from a schema.
    fn is_harmless(&self, value: &str) -> bool {
        let digits = value.strip_prefix('-').unwrap_or(value);
        let is_small = digits.len() <= MAX_DIGITS && digits.bytes().all(|it| it.is_ascii_digit());
        let is_name = value.contains('_') && self.known.names.contains(value);
        (is_small || is_name || value == "<nil>") && !self.known.values.has(value)
    }
}
