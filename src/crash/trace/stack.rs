//! One trace while its lines arrive.

use super::frame::Layer;
use super::lexer::Token;
use super::prefix::{Likeness, LinePrefix};
use super::traceback::clip;
use super::{Class, Frame, Trace, class};

/// Go itself prints 100 frames at most.
const MAX_FRAMES: usize = 128;
/// Of a function's name or a path.
const MAX_NAME: usize = 1024;

/// A trace, and how it stood in the log.
#[derive(Clone, Debug)]
pub struct Found {
    pub trace: Trace,
    /// The number that was fed with its first line.
    pub line: u64,
    /// That line's [`Reader::ordinal`](super::Reader::ordinal).
    pub ordinal: u64,
    /// What stood before its lines.
    pub prefix: LinePrefix,
    /// False for a lone `panic:` or `fatal error:` that may be prose, or another program's.
    pub certain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Header,
    Frames,
    /// The crashing goroutine is read. The others' lines are claimed, and dropped.
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Header,
    /// A running goroutine with no header: a recovered panic, or a log that lost its head.
    Goroutine,
    /// A list of files and lines with no functions, as some providers print after recovering.
    Location,
}

pub(super) struct Stack {
    pub found: Found,
    pub stage: Stage,
    pub start: Start,
    /// The reader's count of lines when this last took one.
    pub last_line: u64,
    /// Lines in a row that had the same prefix.
    alike: u32,
    /// The last frame could be any text with `()` in it, until its location follows.
    doubtful: bool,
    /// No call has shown an address yet.
    wants_addresses: bool,
}

impl Stack {
    pub fn new(start: Start, class: Class, message: &str, prefix: &str, line: u64) -> Self {
        let message = class::without_trailer(clip(message)).to_owned();
        let trace = Trace { class, message, frames: Vec::new(), occurrence: None };
        Self {
            found: Found {
                trace,
                line,
                ordinal: 0,
                prefix: LinePrefix::new(prefix),
                certain: false,
            },
            stage: if start == Start::Header { Stage::Header } else { Stage::Frames },
            start,
            last_line: 0,
            alike: 0,
            doubtful: false,
            wants_addresses: true,
        }
    }

    /// Once a trace has shown that it keeps one prefix, lines with another are somebody else's.
    pub fn accepts(&self, likeness: Likeness) -> bool {
        likeness != Likeness::Different || self.alike < 3 && self.start != Start::Location
    }

    pub fn has_no_fixed_prefix(&self) -> bool {
        self.alike == 0 && self.stage != Stage::Header && self.start != Start::Location
    }

    pub fn follow(&mut self, likeness: Likeness, prefix: &str) {
        if likeness == Likeness::Different {
            self.alike = 0;
        } else {
            self.alike += 1;
        }
        if likeness != Likeness::Same {
            self.found.prefix = LinePrefix::new(prefix);
        }
    }

    /// Takes the line below the header, in case a diagnostic wrapped a type assertion's message.
    pub fn unwrap_message(&mut self, line: &str) {
        let trace = &mut self.found.trace;
        if trace.class != Class::TypeAssertion || !class::lacks_a_type(&trace.message) {
            return;
        }
        let own = self.found.prefix.strip(line);
        // A message that starts in the middle of a sentence has that for its prefix.
        let rest = own.unwrap_or_else(|| line.trim_start_matches(['│', ' ']));
        let joined = format!("{} {}", trace.message, clip(rest));
        let joined = class::without_trailer(joined.trim_end());
        if own.is_some() || class::is_runtime_wording(joined) {
            trace.message = joined.to_owned();
        }
    }

    /// `trailer` is what the log wrote after the goroutine's line, and so after the message too.
    pub fn start_frames(&mut self, goroutine: u64, trailer: &str) {
        let trace = &mut self.found.trace;
        let fixed = trailer.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default().trim();
        if let Some(end) = trace.message.rfind(fixed).filter(|_| !fixed.is_empty()) {
            trace.message.truncate(trace.message[..end].trim_end().len());
        }
        // Goroutine 0 is the scheduler's stack, as is a `runtime stack:`. The culprit's follows.
        if goroutine != 0 {
            trace.frames.clear();
            trace.occurrence = Some(goroutine & 0xff_ffff);
            (self.stage, self.doubtful) = (Stage::Frames, false);
        }
    }

    pub fn extend(&mut self, token: Token<'_>) {
        let Trace { frames, occurrence, .. } = &mut self.found.trace;
        match token {
            _ if frames.len() >= MAX_FRAMES => {}
            Token::Call { function, arguments } => {
                if std::mem::replace(&mut self.doubtful, arguments.is_empty()) {
                    frames.pop();
                }
                frames.push(Frame { function: name(function), file: String::new(), line: 0 });
                if self.wants_addresses
                    && let Some(occurrence) = occurrence
                {
                    let words = arguments.split(|c: char| !c.is_ascii_alphanumeric());
                    for address in words.filter(|word| word.len() >= "0xc000000000".len()) {
                        let mut sum = flate2::Crc::new();
                        sum.update(address.as_bytes());
                        // These few bits tell runs apart, and give no argument away.
                        *occurrence += u64::from(sum.sum() >> 8) << 24;
                        self.wants_addresses = false;
                    }
                }
            }
            Token::Location { file, line } if self.start == Start::Location => {
                frames.push(Frame { function: String::new(), file: name(file), line });
            }
            Token::Location { file, line } => {
                if let Some(frame) = frames.last_mut().filter(|frame| frame.file.is_empty()) {
                    (frame.file, frame.line) = (name(file), line);
                    self.doubtful = false;
                }
            }
            _ => {}
        }
    }

    /// The trace, the first time that this is called, unless it turned out to be no crash.
    pub fn finish(&mut self) -> Option<Found> {
        let stage = std::mem::replace(&mut self.stage, Stage::Done);
        let mut frames = std::mem::take(&mut self.found.trace.frames);
        if self.doubtful && stage == Stage::Header {
            frames.pop();
        }
        // With no goroutine's line, these are the bottom of a stack whose top was left out.
        let is_top = |frame: &Frame| matches!(frame.layer(), Layer::Provider | Layer::Runtime);
        if stage == Stage::Header && !frames.iter().any(is_top) {
            self.found.certain |= !frames.is_empty();
            frames.clear();
        }
        let is_crash = match self.start {
            Start::Header => true,
            _ if frames.iter().any(Frame::is_panic) => true,
            Start::Goroutine => frames.first().is_some_and(|frame| !frame.prints_stack()),
            Start::Location => false,
        };
        (is_crash && stage != Stage::Done).then(|| {
            let mut found = self.found.clone();
            found.certain |= stage == Stage::Frames || !frames.is_empty();
            found.trace.frames = frames;
            let trace = &mut found.trace;
            // Above a stack that only lost its head stands whatever its author wrote.
            let is_prose = trace.message.is_empty() || !trace.was_recovered();
            if self.start != Start::Header && trace.class == Class::ExplicitPanic && is_prose {
                (trace.class, trace.message) = (Class::Other, String::new());
            }
            found
        })
    }
}

fn name(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_NAME)].to_owned()
}
