//! Finds a program's string constants, and its format strings, in a message.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// So many words of a constant, in their order, are no accident.
const CONVINCING_WORDS: usize = 4;

/// One of Go's formatting verbs, or a line end, after which a message may have been cut.
static VERB: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[-+# 0-9.*\[\]]*[a-zA-Z]|%%|\n\s*").expect("a valid pattern"));

/// A constant in a message.
pub struct Match {
    /// Its fixed text. Between two pieces stands the value of a verb.
    pub pieces: Vec<Range<usize>>,
    /// Where the value of each `%T` starts.
    pub type_starts: Vec<usize>,
    words: usize,
}

impl Match {
    /// Whether it might be a chance part of some longer text, such as a passphrase.
    pub fn is_short(&self) -> bool {
        self.words < CONVINCING_WORDS
    }
}

/// A quick test of a constant's first four bytes, which every match passes.
pub fn may_start_in(text: &str) -> impl Fn([u8; 4]) -> bool + use<> {
    let slot =
        |start: [u8; 4]| (u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> 16) as usize;
    let mut occurs = vec![false; 1 << 16];
    text.as_bytes().array_windows().for_each(|start| occurs[slot(*start)] = true);
    move |start| occurs[slot(start)] || start.contains(&b'%') || start.contains(&b'\n')
}

/// The longest match at each place where one starts, the longest first.
pub fn matches(text: &str, constants: &[&str]) -> Vec<Match> {
    let mut all = Vec::new();
    for pieces in constants.iter().map(|constant| pieces(constant)) {
        let Some(first) = pieces.first() else { continue };
        // With a value first, `%s to %s from %s` would fit too much.
        if first.is_after_verb && !pieces.iter().any(|piece| words(piece.text) > 1) {
            continue;
        }
        let starts = text.match_indices(first.text).map(|(start, _)| start);
        all.extend(starts.filter_map(|start| match_at(text, start, &pieces)));
    }
    let length = |found: &Match| found.pieces.iter().map(Range::len).sum::<usize>();
    all.sort_by_key(|found| (found.pieces[0].start, std::cmp::Reverse(length(found))));
    all.dedup_by_key(|found| found.pieces[0].start);
    all.sort_by_key(|found| std::cmp::Reverse(length(found)));
    all
}

/// The fixed text between two verbs.
struct Piece<'a> {
    text: &'a str,
    is_after_verb: bool,
    is_before_type: bool,
}

fn pieces(constant: &str) -> Vec<Piece<'_>> {
    let verbs = VERB.find_iter(constant).map(|verb| (verb.start(), verb.as_str()));
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (end, verb) in verbs.chain([(constant.len(), "")]) {
        // `%%` prints one sign.
        let text = &constant[start..end + usize::from(verb == "%%")];
        if !text.is_empty() {
            pieces.push(Piece { text, is_after_verb: start > 0, is_before_type: verb == "%T" });
        }
        start = end + verb.len();
    }
    pieces
}

/// A message may have been cut short, so a convincing start of a format is a match too.
fn match_at(text: &str, start: usize, pieces: &[Piece<'_>]) -> Option<Match> {
    let mut found = Match { pieces: Vec::new(), type_starts: Vec::new(), words: 0 };
    let mut from = start;
    for (index, piece) in pieces.iter().enumerate() {
        let places = text[from..].match_indices(piece.text).map(|(at, _)| from + at);
        let mut places = places.take(if index == 0 { 1 } else { usize::MAX });
        let Some(at) = places.find(|&at| splits_no_word(text, at..at + piece.text.len())) else {
            return (!found.is_short()).then_some(found);
        };
        from = at + piece.text.len();
        found.pieces.push(at..from);
        found.type_starts.extend(piece.is_before_type.then_some(from));
        found.words += words(piece.text);
    }
    // A password can be a word.
    (found.words > 1).then_some(found)
}

/// A unit may follow a number, as in `%ds`.
fn splits_no_word(text: &str, range: Range<usize>) -> bool {
    let joins = |at: usize, is_in_word: fn(char) -> bool| {
        text[..at].ends_with(is_in_word) && text[at..].starts_with(char::is_alphanumeric)
    };
    !joins(range.start, char::is_alphabetic) && !joins(range.end, char::is_alphanumeric)
}

fn words(text: &str) -> usize {
    text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count()
}
