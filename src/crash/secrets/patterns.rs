//! Masking for a log, whose provider is not at hand: text whose form says that it is a value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::MASK;

/// A longer message is cut, which bounds the work of masking it.
const MAX_MESSAGE: usize = 4000;

/// The first group of each is what to hide.
static ALWAYS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // A URL's credentials, and its query or fragment.
        r#"://([^\s/]+)@"#,
        r#"://[^\s"?#]*[?#]([^\s"]+)"#,
        // Bytes, as `%v`, `%#v` and `% x` print them.
        r"\[((?:\d{1,3} ){3,}\d{1,3})",
        r"\{((?:0x[[:xdigit:]]{1,2}, ){2,}0x[[:xdigit:]]{1,2})",
        r"\b((?:[[:xdigit:]]{2} ){3,}[[:xdigit:]]{2})\b",
        r#"\b(?:Bearer|Basic) ([\w.~+/=-]*[0-9A-Z=][\w.~+/=-]{7,})"#,
    ]
    .map(|source| Regex::new(source).expect("a valid pattern"))
    .into()
});

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""((?:[^"\\\n]|\\.)*)(?:"|$)|`([^`]*)`|\B'([^'\n]*)'\B"#).expect("a valid pattern")
});

/// For text whose values were never seen, such as a raw log's: masks every quoted string, the
/// credentials and queries of URLs, and printed bytes.
pub fn mask_unseen(text: &str) -> String {
    let text = shortened(text);
    hide(text, always(text).chain(quoted(text)).collect())
}

/// Without the control characters and the changes of direction that a terminal would obey.
pub fn printable(text: &str) -> String {
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| c == '\n' || c == '\t' || !is_obeyed(c)).collect()
}

/// It ends between words, so that no scrap of a secret is left that is too short to recognise.
pub(super) fn shortened(text: &str) -> &str {
    match text.len() > MAX_MESSAGE {
        true => {
            text[..text.floor_char_boundary(MAX_MESSAGE)].trim_end_matches(char::is_alphanumeric)
        }
        false => text,
    }
}

fn always(text: &str) -> impl Iterator<Item = Range<usize>> {
    ALWAYS.iter().flat_map(|pattern| groups(pattern, text))
}

/// The insides of quoted strings.
fn quoted(text: &str) -> impl Iterator<Item = Range<usize>> {
    groups(&QUOTED, text)
}

fn groups(pattern: &'static Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    let first_group =
        |found: regex::Captures<'_>| Some(found.iter().skip(1).flatten().next()?.range());
    pattern.captures_iter(text).filter_map(first_group).filter(|range| !range.is_empty())
}

/// Replaces each range, or each run of ranges with only white space between them, with one mask.
fn hide(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut result, mut end) = (String::new(), None);
    for range in ranges {
        let kept = text.get(end.unwrap_or(0)..range.start).unwrap_or_default();
        if end.is_none() || !kept.trim().is_empty() {
            result.extend([kept, MASK]);
        }
        end = end.max(Some(range.end));
    }
    printable(&(result + &text[end.unwrap_or(0)..]))
}
