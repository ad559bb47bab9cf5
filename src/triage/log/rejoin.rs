//! Mends lines that a terminal broke at its width, in a word or between two.
//!
//! The width is learnt from the calls and paths that are plainly broken.

use std::collections::BTreeMap;

use super::diagnostic::BANNER;
use crate::crash::trace::{first_token, starts_trace};

const NARROWEST: usize = 60;
const WIDEST: usize = 400;
/// What is held back to learn from.
const MAX_LINES: usize = 256;
const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Rejoiner {
    lines: Vec<(u64, String)>,
    bytes: usize,
    width: Option<usize>,
}

impl Rejoiner {
    pub fn push(&mut self, number: u64, line: &[u8]) {
        let line = String::from_utf8_lossy(line).trim_end_matches(['\n', '\r']).to_owned();
        self.bytes += line.len();
        self.lines.push((number, line));
    }

    pub fn is_full(&self) -> bool {
        self.lines.len() >= MAX_LINES || self.bytes >= MAX_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The whole lines. If `more_follow`, a last one that may go on is kept.
    pub fn take(&mut self, more_follow: bool) -> Vec<(u64, String)> {
        self.learn_width();
        let is_word_wrapped = self.lines.windows(2).any(|pair| {
            pair[0].1.trim_end().ends_with(',') && evidence_of_break(&pair[0].1, &pair[1].1) == 2
        });
        let mut lines = std::mem::take(&mut self.lines);
        let mut rests = vec![None];
        rests.extend(lines.windows(2).map(|pair| self.rest_of(&pair[0].1, &pair[1].1)));
        let last_start = rests.iter().rposition(Option::is_none).unwrap_or(0);
        let length =
            |lines: &[(u64, String)]| lines.iter().map(|(_, line)| line.len()).sum::<usize>();
        if more_follow
            && lines.last().is_some_and(|(_, line)| self.fills_width(line))
            && length(&lines[last_start..]) < 16 * WIDEST
        {
            self.lines = lines.split_off(last_start);
        }
        self.bytes = length(&self.lines);
        let mut whole: Vec<(u64, String)> = Vec::with_capacity(lines.len());
        let mut last_length = 0;
        for ((number, line), rest) in lines.into_iter().zip(rests) {
            let above_length = std::mem::replace(&mut last_length, line.len());
            let word = line.split(' ').next().unwrap_or_default();
            let overflows = is_word_wrapped && above_length + word.len() >= NARROWEST;
            match (whole.last_mut(), rest) {
                (Some((_, above)), Some(start)) => above.push_str(&line[start..]),
                // Of a trace's lines, only a message needs the words that moved down.
                (Some((_, above)), None) if overflows && continues_message(above, &line) => {
                    above.truncate(above.trim_end().len());
                    above.extend([" ", &line]);
                }
                _ => whole.push((number, line)),
            }
        }
        whole
    }

    fn learn_width(&mut self) {
        let mut votes = BTreeMap::<usize, u32>::new();
        for pair in self.lines.windows(2) {
            let weight = evidence_of_break(&pair[0].1, &pair[1].1);
            if weight > 0 {
                let mut widths = widths(&pair[0].1).to_vec();
                widths.sort_unstable();
                widths.dedup();
                widths.into_iter().for_each(|width| *votes.entry(width).or_default() += weight);
            }
        }
        let best = votes.into_iter().rev().max_by_key(|&(_, votes)| votes);
        let width = best.filter(|&(_, votes)| votes >= 2).map(|(width, _)| width).or(self.width);
        self.width = width.filter(|&width| {
            let mut lines = self.lines.iter().map(|(_, line)| line.trim_end());
            !lines.any(|line| line.chars().count() > width && first_token(line).is_some())
        });
    }

    fn fills_width(&self, line: &str) -> bool {
        self.width.is_some_and(|width| !line.ends_with("  ") && widths(line).contains(&width))
    }

    /// Where in `line` the rest of `above` starts, if it is that.
    fn rest_of(&self, above: &str, line: &str) -> Option<usize> {
        if is_broken_string(above, line) {
            return Some(0);
        }
        if !self.fills_width(above) {
            return None;
        }
        // A whole line may fill the width by chance.
        let start = shared_prefix(above, line);
        let rest = &line[start..];
        let text = first_token(rest).map_or(rest, |at| &rest[at..]);
        let is_new = starts_trace(text)
            || ["goroutine ", "Error: ", BANNER].iter().any(|words| rest.contains(words));
        let word = rest.split(' ').next().unwrap_or_default();
        let was_whole = if above.trim_end_matches(|c: char| c.is_ascii_hexdigit()).ends_with("+0x")
        {
            !word.bytes().all(|b| b.is_ascii_hexdigit())
        } else {
            above.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(".go:")
                && !word.bytes().all(|b| b.is_ascii_digit())
        };
        (!is_new && !was_whole && !rest.trim().is_empty()).then_some(start)
    }
}

fn continues_message(above: &str, line: &str) -> bool {
    starts_trace(above)
        && line.starts_with(|c: char| !c.is_whitespace())
        && !line.starts_with("[signal ")
        && first_token(line).is_none()
}

/// In bytes, characters and columns: programs that wrap count any of these.
fn widths(line: &str) -> [usize; 3] {
    let columns = line.chars().fold(0, |at, c| if c == '\t' { at + 8 - at % 8 } else { at + 1 });
    [line.len(), line.chars().count(), columns]
}

/// 2 if the lines are surely one line of a trace, and 1 if they may be.
fn evidence_of_break(above: &str, line: &str) -> u32 {
    if !(NARROWEST..=WIDEST).contains(&above.len()) {
        return 0;
    }
    let unclosed = |text: &str| {
        let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
        count(b'(').cmp(&count(b')'))
    };
    if !above.ends_with(')') && unclosed(above).is_gt() {
        return if unclosed(line).is_lt() && [above, line].iter().any(|l| l.contains("0x")) {
            2
        } else {
            0
        };
    }
    let word = above.rsplit([' ', '\t']).next().unwrap_or_default();
    let is_path = |b: u8| b.is_ascii_alphanumeric() || b"/._-@!".contains(&b);
    if !word.contains('/') || !word.bytes().all(is_path) {
        return 0;
    }
    let prefix = shared_prefix(above, line);
    let rest = &line[prefix..];
    let next_word = rest.split([' ', '\t']).next().unwrap_or_default();
    let is_indented = above[..above.len() - word.len()].ends_with('\t') || above.starts_with(' ');
    // In a log whose lines were cut off, a call follows a path that has no end.
    if !next_word.contains(".go:") && (is_indented || !next_word.contains('(')) {
        return 0;
    }
    if above.get(prefix..).is_some_and(|own| own.trim_start() == word) { 2 } else { 1 }
}

/// A text with escaped line ends, which a paste broke in two.
fn is_broken_string(above: &str, line: &str) -> bool {
    let is_escaped = |text: &str| text.contains('\\') && text.matches(r"\n").nth(1).is_some();
    above.len() < MAX_BYTES
        && above.ends_with(char::is_alphanumeric)
        && !above.ends_with(r"\n")
        && line.starts_with(char::is_alphabetic)
        && is_escaped(above)
        && is_escaped(line)
}

/// The length of the prefix that was put before both lines after they were broken.
fn shared_prefix(above: &str, line: &str) -> usize {
    let pairs = above.bytes().zip(line.bytes());
    let shared =
        pairs.take_while(|(a, b)| a == b || a.is_ascii_digit() && b.is_ascii_digit()).count();
    memchr::memrchr2(b' ', b'\t', &line.as_bytes()[..shared]).map_or(0, |at| at + 1)
}
