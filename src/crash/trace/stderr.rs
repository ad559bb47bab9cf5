//! A trace as the provider's own stderr has it.

use std::sync::LazyLock;

use regex::Regex;

use super::lexer::{Token, tokens};
use super::log_line::starts_log_record;
use super::{Class, Reader, Trace};

const MAX_MESSAGE_LINES: usize = 40;

/// Whether Go's runtime starts a trace with this line of a process's stderr.
pub fn starts_trace(line: &str) -> bool {
    matches!(tokens(line.trim_end()).next(), Some((0, Token::Panic(_) | Token::Fatal(_))))
}

impl Trace {
    /// Reads the first trace in a process's stderr. Log records are left out wherever they fell.
    pub fn parse(stderr: &str) -> Option<Self> {
        // The runtime writes a line in many pieces, so a record may split one.
        static RECORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\{"@.*\n?"#).expect("the pattern is valid"));
        let stderr = RECORD.replace_all(stderr, "");
        let lines = stderr.lines().skip_while(|line| !starts_trace(line));

        let mut reader = Reader::default();
        for (number, line) in (0..).zip(lines.clone()) {
            if !is_log_line(line) {
                reader.feed(number, line);
            }
        }
        reader.skip(0);
        let found =
            reader.drain().min_by_key(|found| (found.trace.frames.is_empty(), found.line))?;

        let mut trace = found.trace;
        if trace.class == Class::ExplicitPanic {
            let rest = lines.skip(found.line as usize + 1).take(MAX_MESSAGE_LINES);
            for line in rest.take_while(|line| continues_message(line)) {
                trace.message.push('\n');
                // Since Go 1.23 these lines are indented.
                trace.message.push_str(line.strip_prefix('\t').unwrap_or(line));
            }
            trace.message.truncate(trace.message.trim_end().len());
        }
        Some(trace)
    }
}

fn continues_message(line: &str) -> bool {
    !line.is_empty()
        && !line.starts_with("[signal ")
        && !is_log_line(line)
        && tokens(line).next().is_none()
}

/// A line of Go's `log` package or of a structured logger.
fn is_log_line(line: &str) -> bool {
    line.starts_with("{\"") || starts_log_record(line)
}
