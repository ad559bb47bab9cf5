//! Finds the few stretches of a log that are worth reading line by line.
//!
//! Everything else is only searched for a handful of literals, many bytes at a time.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter, memmem, memrchr, memrchr_iter};

use super::keywords::{self, Keyword};
use super::reports::has_fingerprint;

/// Lines that are read before and after a keyword.
const CONTEXT_LINES: usize = 40;
/// Lines that are read after the start of an ordinary error, to see which resource it is about.
const ERROR_LINES: usize = 16;
const CONTEXT_BYTES: usize = 16 << 10;
/// Small enough to stay in the processor's cache between the read and the search.
const BUFFER: usize = 128 << 10;
/// A longer line is read in pieces.
const MAX_LINE: usize = 1 << 20;

/// After so many progress lines and no sign of a crash, the rest of the log is first searched for
/// a crash alone. If there is none, its progress lines need no reading.
const READ_AHEAD_AFTER: usize = 100;
const MAX_READ_AHEAD: usize = 16 << 20;

pub(super) trait LineSink {
    /// A line near a keyword of a crash.
    fn line(&mut self, number: u64, line: &[u8]);
    /// A line that may be a `-json` record. It comes before any [`LineSink::line`] for the same line.
    fn record(&mut self, number: u64, line: &[u8]);
    /// A line far from any crash that may tell of a create's progress. It may come again, as
    /// context of a later line.
    fn progress(&mut self, number: u64, line: &[u8]);
    /// The unbroken stretch of lines around keywords of a crash now reaches `last`. `first` is set
    /// if it is a new one. This comes before the lines themselves.
    fn stretch(&mut self, first: Option<u64>, last: u64);
    /// Whether an ordinary error would be of interest now.
    fn wants_errors(&self) -> bool;
    /// The rest of the log is left out, because it has no crash and its runs came to an end.
    fn ends_well(&mut self);
    /// So many lines are left out before the next.
    fn gap(&mut self, lines: u64);
    /// Whether the next line is wanted, however far it is from a keyword.
    fn is_busy(&mut self) -> bool;
}

/// On an error, the sink still gets what was read before it.
pub(super) fn scan(text: &mut dyn Read, sink: &mut impl LineSink) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    let mut filled = 0;
    let mut cursor = Cursor { line: 1, ..Cursor::default() };
    loop {
        let read = text.read(&mut buffer[filled..]);
        let before = filled;
        match read {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => {
                cursor.advance(&buffer[..filled], false, sink);
                return read.map(drop);
            }
            Ok(length) => filled += length,
        }
        if let Some(last) = memrchr(b'\n', &buffer[before..filled]) {
            cursor.advance(&buffer[..=before + last], true, sink);
            if cursor.next <= before + last {
                buffer.truncate(filled);
                let is_all = read_ahead(text, &mut buffer, cursor.next);
                if matches!(is_all, Ok(true)) && shows_end_of_run(&buffer[cursor.next..]) {
                    sink.ends_well();
                    return Ok(());
                }
                filled = buffer.len();
                if !matches!(is_all, Ok(false)) {
                    cursor.advance(&buffer, false, sink);
                    return is_all.map(drop);
                }
                cursor.advance(
                    &buffer[..memrchr(b'\n', &buffer).map_or(0, |at| at + 1)],
                    false,
                    sink,
                );
            }
        } else if filled - cursor.next >= MAX_LINE {
            cursor.advance(&buffer[..piece_end(&buffer[..filled])], false, sink);
        }
        if buffer.len() - filled < BUFFER / 4 {
            let dropped = cursor.forget(&buffer[..filled]);
            buffer.copy_within(dropped..filled, 0);
            filled -= dropped;
            buffer.resize(BUFFER.max(filled + BUFFER / 2), 0);
        }
    }
}

/// Reads on until a crash may be in `buffer[from..]`. True if the log ended without one.
fn read_ahead(text: &mut dyn Read, buffer: &mut Vec<u8>, mut from: usize) -> io::Result<bool> {
    const LONGEST_KEYWORD: usize = 32;
    while buffer.len() < MAX_READ_AHEAD && !keywords::may_tell_of_crash(&buffer[from..]) {
        from = buffer.len().saturating_sub(LONGEST_KEYWORD);
        if text.take(BUFFER as u64).read_to_end(buffer)? == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the CLI's last words follow the last create, so that the log was not cut short.
fn shows_end_of_run(text: &[u8]) -> bool {
    let rest = &text[memmem::rfind(text, b"Creating...").unwrap_or(0)..];
    ["Apply complete!", "Error: "].iter().any(|end| memmem::find(rest, end.as_bytes()).is_some())
}

/// A line of this length is mostly a whole log in one string, so it is cut at an escaped line end.
fn piece_end(text: &[u8]) -> usize {
    let start = text.len() - MAX_LINE / 16;
    let tail = &text[start..];
    let line_end = memmem::rfind(tail, br"\n").map(|at| at + 2);
    start + line_end.or_else(|| memrchr(b'\r', tail).map(|at| at + 1)).unwrap_or(tail.len())
}

/// Offsets into the buffer.
#[derive(Default)]
struct Cursor {
    /// The first byte that was not searched.
    next: usize,
    /// The first byte that the sink has not had.
    given: usize,
    /// `line` is the number of the line at `counted`.
    counted: usize,
    line: u64,
    last_line_given: u64,
    /// Lines still to give after the last keyword.
    context: usize,
    /// The same for [`Keyword::Crash`] alone, and the last line of its stretch.
    stretch_context: usize,
    stretch_end: u64,
    progress_lines: usize,
    may_have_crash: bool,
    has_read_ahead: bool,
}

impl Cursor {
    /// Goes on to the end of `text`, which is the end of a line or of a piece of one. If
    /// `may_stop`, it stops where reading ahead is worth it.
    fn advance(&mut self, text: &[u8], may_stop: bool, sink: &mut impl LineSink) {
        while self.next < text.len() {
            let is_awake = self.context > 0 || sink.is_busy();
            let start = if is_awake {
                self.next
            } else if let Some(offset) = keywords::first(&text[self.next..]) {
                let skipped = &text[self.next..][..offset];
                self.next + memrchr(b'\n', skipped).map_or(0, |at| at + 1)
            } else {
                break;
            };
            let end = line_end(text, start);
            let line = &text[start..end];
            let found = keywords::all(text, start, end);
            let has = |keyword: Keyword| found & 1_u8 << keyword as u8 != 0;
            let is_in_crash = has(Keyword::Crash);
            if is_in_crash || is_awake {
                self.follow_stretch(text, start, is_in_crash, sink);
            }
            let is_crash = is_in_crash
                || has(Keyword::OwnError)
                || has(Keyword::Fingerprint) && has_fingerprint(line);
            let is_text = !has(Keyword::Record);
            let is_error = has(Keyword::Error) && is_text && sink.wants_errors();
            if (is_crash || is_error) && !is_awake {
                self.give_context(text, start, sink);
            }
            if !is_text {
                sink.record(self.number_at(text, start), line);
            }
            if is_crash || is_error || is_awake {
                self.give(text, start, end, sink);
            } else if has(Keyword::Progress) && is_text {
                sink.progress(self.number_at(text, start), line);
            }
            self.context = match self.context.saturating_sub(1) {
                _ if is_crash => CONTEXT_LINES,
                left if is_error => left.max(ERROR_LINES),
                left => left,
            };
            self.next = end;
            self.may_have_crash |= is_crash || !is_text;
            if has(Keyword::Progress) && !self.may_have_crash {
                self.progress_lines += 1;
                if may_stop
                    && self.progress_lines.is_multiple_of(READ_AHEAD_AFTER)
                    && !self.has_read_ahead
                    && end < text.len()
                {
                    self.has_read_ahead = true;
                    return;
                }
            }
        }
        self.next = text.len();
    }

    fn follow_stretch(&mut self, text: &[u8], at: usize, is_crash: bool, sink: &mut impl LineSink) {
        let number = self.number_at(text, at);
        let goes_on = self.stretch_context > 0 || number == self.stretch_end + 1 && sink.is_busy();
        self.stretch_context =
            if is_crash { CONTEXT_LINES } else { self.stretch_context.saturating_sub(1) };
        if goes_on || is_crash {
            let first = (!goes_on).then(|| self.number_at(text, context_start(text, at, 0)));
            sink.stretch(first.filter(|&first| first > self.stretch_end + 1), number);
            self.stretch_end = number;
        }
    }

    fn give_context(&mut self, text: &[u8], line_start: usize, sink: &mut impl LineSink) {
        let mut start = context_start(text, line_start, self.given);
        while start < line_start {
            let end = line_end(&text[..line_start], start);
            self.give(text, start, end, sink);
            start = end;
        }
    }

    fn give(&mut self, text: &[u8], start: usize, end: usize, sink: &mut impl LineSink) {
        let number = self.number_at(text, start);
        if number > self.last_line_given + 1 {
            sink.gap(number - self.last_line_given - 1);
        }
        sink.line(number, &text[start..end]);
        (self.given, self.last_line_given) = (end, number);
    }

    fn number_at(&mut self, text: &[u8], offset: usize) -> u64 {
        let lines = |from: usize, to: usize| memchr_iter(b'\n', &text[from..to]).count() as u64;
        self.line = match offset >= self.counted {
            true => self.line + lines(self.counted, offset),
            false => self.line - lines(offset, self.counted),
        };
        self.counted = offset;
        self.line
    }

    /// How many bytes at the buffer's start are no longer needed. The offsets move by as many.
    fn forget(&mut self, text: &[u8]) -> usize {
        let dropped = self.next.saturating_sub(CONTEXT_BYTES + 1);
        self.number_at(text, dropped);
        (self.counted, self.next) = (0, self.next - dropped);
        self.given = self.given.saturating_sub(dropped);
        dropped
    }
}

/// Where the context above a line starts. It reaches no further back than `given`.
fn context_start(text: &[u8], line_start: usize, given: usize) -> usize {
    let floor = line_start.saturating_sub(CONTEXT_BYTES).max(given);
    let ends = memrchr_iter(b'\n', &text[floor..line_start]).take(CONTEXT_LINES + 1);
    match ends.enumerate().last() {
        Some((lines, at)) if lines == CONTEXT_LINES || floor > given => floor + at + 1,
        _ => floor,
    }
}

fn line_end(text: &[u8], start: usize) -> usize {
    memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the lines that it is given.
    impl LineSink for usize {
        fn line(&mut self, _: u64, _: &[u8]) {
            *self += 1;
        }
        fn record(&mut self, _: u64, _: &[u8]) {
            *self += 1;
        }
        fn progress(&mut self, _: u64, _: &[u8]) {
            *self += 1;
        }
        fn stretch(&mut self, _: Option<u64>, _: u64) {}
        fn wants_errors(&self) -> bool {
            false
        }
        fn ends_well(&mut self) {}
        fn gap(&mut self, _: u64) {}
        fn is_busy(&mut self) -> bool {
            false
        }
    }

    #[test]
    fn the_creates_of_a_log_with_no_crash_are_not_read() {
        for end in ["Apply complete!\n", "Error: 403\n"] {
            let log = "a_b.c: Creating...\na_b.c: Creation complete\n".repeat(20_000) + end;
            let mut lines = 0;
            scan(&mut log.as_bytes(), &mut lines).unwrap();
            assert_eq!(lines, READ_AHEAD_AFTER);
        }
    }
}
