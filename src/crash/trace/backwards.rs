//! Traces in a log that has its newest line first, as log viewers export it.

use super::lexer::Token;
use super::traceback::clip;

/// Of the lines before a header. The top of the stack is nearest to it.
const MAX_KEPT: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Backwards {
    pub was_seen: bool,
    is_off: bool,
    /// The lines since the last header that hold a part of a trace.
    lines: String,
    /// The reader's count at the first of them.
    since: u64,
    seen: Seen,
}

/// How much of a stack's top has passed, upside down.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Seen {
    #[default]
    Nothing,
    Location,
    Call,
    Goroutine,
}

impl Backwards {
    pub fn off() -> Self {
        Self { is_off: true, ..Self::default() }
    }

    /// Takes a line and its first token. At the header of a trace that ran backwards, it hands
    /// back where that trace began, and its lines.
    pub fn feed(&mut self, ordinal: u64, line: &str, token: Token<'_>) -> Option<(u64, String)> {
        if self.is_off {
            return None;
        }
        if self.lines.is_empty() {
            self.since = ordinal;
        } else if self.lines.len() > 2 * MAX_KEPT {
            self.lines.drain(..self.lines.floor_char_boundary(MAX_KEPT));
        }
        self.lines.extend([clip(line), "\n"]);
        self.seen = match (token, self.seen) {
            (Token::Location { .. }, _) => Seen::Location,
            (Token::Call { .. }, Seen::Location) => Seen::Call,
            (Token::Goroutine { running: true, .. }, Seen::Call) => Seen::Goroutine,
            (Token::Panic(_) | Token::Fatal(_), Seen::Goroutine) => {
                (self.seen, self.was_seen) = (Seen::Nothing, true);
                return Some((self.since, std::mem::take(&mut self.lines)));
            }
            (Token::Panic(_) | Token::Fatal(_), _) => {
                self.lines.clear();
                Seen::Nothing
            }
            _ => Seen::Nothing,
        };
        None
    }
}
