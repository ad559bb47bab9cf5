//! Masks a message from a raw log. The provider's executable is not at hand there, so only the form
//! of a word can say whether it is the provider's prose or somebody's value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::text::{MASK, printable, shortened};

/// The first group that matches is a value, however plain its words are.
static VALUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r#""((?:[^"\\\n]|\\.)*)(?:"|$)|`([^`]*)`|\B'([^'\n]*)'\B"#,
        // The credentials of a URL or a connection string, and a URL's query or fragment.
        r#"://([^\s/]+)@|([^\s/:"]+:[^\s/"]+)@"#,
        r#"://[^\s"?#]*[?#]([^\s"]+)"#,
        // Bytes, as `%v`, `%#v` and `% x` print them.
        r"\[((?:\d{1,3} ){3,}\d{1,3})",
        r"\{((?:0x[[:xdigit:]]{1,2}, ){2,}0x[[:xdigit:]]{1,2})",
        r"\b((?:[[:xdigit:]]{2} ){3,}[[:xdigit:]]{2})\b",
        // A struct or a map, as `%v` and `%+v` print them.
        r"(?:^|[\s&])\{(\w[^{}\n]* [^{}\n]*)|\bmap\[([^\[\]\n]*:[^\[\]\n]*)",
        // What is labelled as a secret.
        r#"(?i)(?:passw(?:or)?d|passphrase)(?: is)?(?: ?[:=] ?| )([^\n"'`]+?)(?:[:,;] |\n|$)"#,
        r#"(?:Bearer|Basic|(?i:secret|token|key)[:=]) *([^\s"'`]+)"#,
    ]
    .map(pattern)
    .into()
});

/// Text between the spaces and marks that set a value apart, if it is long enough to be a PIN.
static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([^\s"'`()\[\]{}<>,;:/=?@*]{4,})"#));
/// A word, or one part of a name such as `GetRawID`.
static NAME_PART: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z]{1,16}|[A-Z]{1,5}"));
static SMALL_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern("^(?:u?int|float|base|v)?[0-9]{1,3}$"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Shows plain words, the names of Go's types and functions, and small numbers, unless they stand
/// where a value does. Masking a result again changes nothing.
pub fn mask_by_form(text: &str) -> String {
    let text = &printable(shortened(text));
    let values = VALUES.iter().flat_map(|pattern| groups(pattern, text));
    let odd_pieces = groups(&PIECE, text).filter(|piece| !is_prose(&text[piece.clone()]));
    hide(text, values.chain(odd_pieces).collect())
}

fn is_prose(piece: &str) -> bool {
    let mut words = piece.trim_end_matches(['!', '…']).split(['.', '_', '-']);
    !piece.contains(char::is_alphanumeric)
        || words.all(|word| word.is_empty() || SMALL_NUMBER.is_match(word) || is_name(word))
}

/// Random letters change their case more often than a name does.
fn is_name(word: &str) -> bool {
    let parts = Vec::from_iter(NAME_PART.find_iter(word).map(|part| part.as_str()));
    let starts_anew = |pair: &[&str]| {
        pair[1].starts_with(char::is_uppercase) && pair.concat().contains(char::is_lowercase)
    };
    parts.concat() == word
        && (parts.len() == 1
            || 2 * word.len() >= 5 * parts.len() && parts.windows(2).all(starts_anew))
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
    result + &text[end.unwrap_or(0)..]
}
