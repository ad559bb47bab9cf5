//! From a line of a file to the lines that a program once printed.
//!
//! Text that a logger put into a quoted string is taken out again, and the rest of its record
//! becomes its prefix. The record need not be whole, or be JSON.

use std::borrow::Cow;
use std::ops::Range;

use super::diagnostic::{BANNER, FOOTER};
use super::markup::without_markup;
use crate::crash::trace::first_token;

/// Strings within strings.
const MAX_DEPTH: usize = 4;
const MAX_PREFIX: usize = 400;

/// The usual names of a record's text. Only lines that hold no part of a trace depend on them.
const TEXT_FIELDS: [&str; 8] =
    ["message", "msg", "log", "text", "line", "content", "body", "textpayload"];

pub(super) enum Line<'a> {
    /// A line before its own strings are looked into, and how deep in strings it stands.
    Whole(usize, &'a str),
    /// A line as a program printed it, behind its prefix.
    Printed(&'a str),
}

pub(super) fn for_each_line(line: &str, emit: &mut dyn FnMut(Line<'_>)) {
    lines(line, "", 0, emit);
}

/// The line without its colours, if it has nothing else to undo. Most progress lines are such.
pub(super) fn plain(line: &[u8]) -> Option<Cow<'_, str>> {
    let line = line.trim_ascii_end();
    // The length of `[0;1m` after its bracket, or 0.
    let colour = |rest: &[u8]| {
        let digits = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
        if digits > 0 && rest.get(digits) == Some(&b'm') { digits + 1 } else { 0 }
    };
    let (mut kept, mut from, mut at) = (Vec::new(), 0, 0);
    while at < line.len() {
        match line[at] {
            b'a'..=b'z' | b'+'..=b':' | b' ' | b'A'..=b'Z' | b'_' | b']' | b'=' | b'\t' => {}
            b'[' if colour(&line[at + 1..]) == 0 => {}
            b'"' if line[..at].ends_with(b"[") || line[at + 1..].starts_with(b"]") => {}
            0x1b if line[at + 1..].starts_with(b"[") && colour(&line[at + 2..]) > 0 => {
                kept.extend_from_slice(&line[from..at]);
                at += 1 + colour(&line[at + 2..]);
                from = at + 1;
            }
            _ => return None,
        }
        at += 1;
    }
    match from {
        0 => str::from_utf8(line).ok().map(Cow::Borrowed),
        _ => String::from_utf8([&kept, &line[from..]].concat()).ok().map(Cow::Owned),
    }
}

fn lines(text: &str, prefix: &str, depth: usize, emit: &mut dyn FnMut(Line<'_>)) {
    let text = without_markup(text.strip_suffix('\n').unwrap_or(text));
    for line in text.split('\n') {
        for part in line.trim_end_matches('\r').split('\r') {
            emit(Line::Whole(depth, part));
            one_line(part, prefix, depth, emit);
        }
    }
}

fn one_line(line: &str, prefix: &str, depth: usize, emit: &mut dyn FnMut(Line<'_>)) {
    let may_be_escaped =
        depth < MAX_DEPTH && memchr::memchr2(b'"', b'\\', line.as_bytes()).is_some();
    if may_be_escaped {
        let strings = strings(line);
        let is_quoted = |at: usize| strings.iter().any(|string| string.contains(&at));
        // A panic's own message may quote anything.
        let is_plain = first_token(line).is_some_and(|at| !is_quoted(at));
        let has_escaped_trace =
            [r"\ngoroutine ", r"[running]:\"].iter().any(|end| line.contains(end));
        if has_escaped_trace || !is_plain && line.matches(r"\n").nth(3).is_some() {
            return lines(&decode_escapes(line), prefix, depth + 1, emit);
        }
        // Within a CSV cell of many lines, every quote is doubled.
        let is_doubled = || line.split("\"\"").all(|part| !part.contains('"'));
        let opens_word = |(at, _): (usize, &str)| line[at + 2..].starts_with(char::is_alphanumeric);
        if is_plain && line.match_indices("\"\"").any(opens_word) && is_doubled() {
            return one_line(&line.replace("\"\"", "\""), prefix, depth + 1, emit);
        }
        let texts: Vec<_> = strings.iter().filter(|s| !is_plain && is_text(line, s)).collect();
        if !texts.is_empty() {
            let mut record = prefix.to_owned();
            let mut from = 0;
            for text in &texts {
                record.push_str(&line[from..text.start]);
                from = text.end;
            }
            record.push_str(&line[from..]);
            record.truncate(record.floor_char_boundary(MAX_PREFIX));
            record.push(' ');
            for text in texts {
                lines(
                    &decode_escapes(&line[text.clone()].replace("\"\"", "\"")),
                    &record,
                    depth + 1,
                    emit,
                );
            }
            return;
        }
    }
    if prefix.is_empty() {
        emit(Line::Printed(line))
    } else {
        emit(Line::Printed(&[prefix, line].concat()))
    }
}

/// The insides of the double-quoted strings. The last may run to the line's end.
fn strings(line: &str) -> Vec<Range<usize>> {
    let (mut strings, mut start, mut escaped) = (Vec::new(), None, usize::MAX);
    for at in memchr::memchr2_iter(b'"', b'\\', line.as_bytes()) {
        match (line.as_bytes()[at], start) {
            _ if at == escaped => {}
            (b'\\', _) => escaped = at + 1,
            (_, None) => start = Some(at + 1),
            // CSV doubles a quote.
            _ if line[at + 1..].starts_with('"') => escaped = at + 1,
            (_, Some(from)) => {
                strings.push(from..at);
                start = None;
            }
        }
    }
    strings.extend(start.map(|from| from..line.len()));
    strings
}

fn is_text(line: &str, string: &Range<usize>) -> bool {
    let name = line[..string.start - 1].trim_end().strip_suffix([':', '=']).unwrap_or_default();
    let name = name.trim_end_matches('"').rsplit(|c: char| !c.is_ascii_alphabetic()).next();
    let name = name.unwrap_or_default();
    let text = &line[string.clone()];
    // A logger's note of its own source looks like a line of a trace.
    let is_own_source = || !name.is_empty() && !text.contains([' ', '\\', '(']);
    TEXT_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(name))
        || text.contains(r"\n")
        || [BANNER, FOOTER].iter().any(|words| text.contains(words))
        || text.contains(r#"\""#) && text.contains("format_version")
        || first_token(&decode_escapes(text)).is_some() && !is_own_source()
}

/// The escapes that JSON, Go and Python share. A backslash before anything else stays.
fn decode_escapes(text: &str) -> Cow<'_, str> {
    let Some(first) = text.find('\\') else { return text.into() };
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    let mut next = Some(first);
    while let Some(at) = next {
        plain.push_str(&rest[..at]);
        rest = &rest[at + 1..];
        let code = |digits: usize| {
            let code = u32::from_str_radix(rest.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), digits + 1))
        };
        let escape = match rest.bytes().next() {
            Some(b'n') => Some(('\n', 1)),
            Some(b't') => Some(('\t', 1)),
            Some(b'r') => Some(('\r', 1)),
            Some(b'u') => code(4),
            Some(b'x') => code(2),
            Some(same @ (b'"' | b'\'' | b'\\' | b'/')) => Some((char::from(same), 1)),
            _ => None,
        };
        let (character, length) = escape.unwrap_or(('\\', 0));
        plain.push(character);
        rest = &rest[length..];
        next = rest.find('\\');
    }
    (plain + rest).into()
}
