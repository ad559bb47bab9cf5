//! Traces out of a stream of lines, among which other writers' lines may be mixed.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::backwards::Backwards;
use super::lexer::{Token, tokens};
use super::prefix::{Likeness, LinePrefix};
use super::stack::{Found, Stack, Stage, Start};
use super::traceback::clip;
use super::{Class, class, recovered};

/// Traces that are printed at the same time.
const MAX_OPEN: usize = 64;
const MAX_PREFIX: usize = 600;
/// Lines of other writers after which a trace counts as cut short.
const PATIENCE: u64 = 400;
/// The same for a header that may be prose. An indented JSON record takes many lines.
const DOUBT: u64 = 80;
/// How far above a stack its message may stand.
const NEARBY: u64 = 24;

#[derive(Default)]
pub struct Reader {
    open: Vec<Stack>,
    found: Vec<Found>,
    /// The last lines that were no part of a trace.
    prose: VecDeque<String>,
    lines: u64,
    /// The prefix and the hash of the first token of the last line that had one.
    last_lead: (LinePrefix, u64),
    follows_call: bool,
    backwards: Backwards,
}

/// Where a token stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    number: u64,
    /// The line up to its first token.
    prefix: &'a str,
}

impl Reader {
    /// Reads one line, without its end, and says whether it holds any part of a trace. `number`
    /// is handed back in [`Found::line`].
    pub fn feed(&mut self, number: u64, line: &str) -> bool {
        self.lines += 1;
        let mut place = None;
        for (index, (offset, token)) in tokens(line).enumerate() {
            let prefix_at = |end: usize| &line[..line.floor_char_boundary(end.min(MAX_PREFIX))];
            if index == 0 && self.repeats_last_line(prefix_at(offset), token) {
                continue;
            }
            let (offset, token) = match place {
                None => self.without_prefix(line, offset, token),
                Some(_) => (offset, token),
            };
            let prefix = prefix_at(offset);
            if place.is_none()
                && let Some((since, lines)) = self.backwards.feed(self.lines, line, token)
            {
                self.open.retain(|stack| stack.found.ordinal < since);
                self.read_forwards(number, &lines);
                return true;
            }
            let place = *place.get_or_insert(Place { number, prefix });
            match token {
                Token::Panic(message) => self.header(class::of_panic(message), message, place),
                Token::Fatal(message) => self.header(class::of_fatal(message), message, place),
                Token::Goroutine { id, running, trailer } => {
                    self.goroutine(id, running, trailer, place);
                }
                _ => self.frame(token, place),
            }
            self.follows_call = matches!(token, Token::Call { .. });
        }
        if place.is_none() {
            self.remember(line);
        }
        let is_overdue = |stack: &Stack, now: u64| {
            let is_sure =
                stack.found.certain || stack.start == Start::Header && stack.stage == Stage::Frames;
            now - stack.last_line > if is_sure { PATIENCE } else { DOUBT }
        };
        while let Some(at) = self.open.iter().position(|stack| is_overdue(stack, self.lines)) {
            self.close(at);
        }
        place.is_some()
    }

    /// Whether a trace is still waiting for lines.
    pub fn is_busy(&self) -> bool {
        self.open.iter().any(|stack| stack.stage != Stage::Done)
    }

    /// Whether a trace had its last line first, as log viewers export them.
    pub fn runs_backwards(&self) -> bool {
        self.backwards.was_seen
    }

    /// The traces that are complete so far.
    pub fn drain(&mut self) -> impl Iterator<Item = Found> {
        self.found.drain(..)
    }

    /// How many lines were fed or skipped. One line of a file may hold many of these.
    pub fn ordinal(&self) -> u64 {
        self.lines
    }

    /// Ends every trace, and counts lines that will not be fed.
    pub fn skip(&mut self, lines: u64) {
        self.lines += lines;
        self.found.extend(self.open.drain(..).filter_map(|mut stack| stack.finish()));
        self.prose.clear();
    }

    /// A prefix with no space after it reads as the start of a name, as in `a.log-12-sync.Do(`.
    fn without_prefix<'a>(
        &self,
        line: &'a str,
        offset: usize,
        token: Token<'a>,
    ) -> (usize, Token<'a>) {
        let prefixes = self.open.iter().map(|stack| &stack.found.prefix);
        let mut longer =
            prefixes.filter(|prefix| prefix.as_str().len() > line[..offset].trim().len());
        let cut = longer.find_map(|prefix| {
            let start = line.trim_end().len() - prefix.strip(line)?.len();
            let (at, token) = tokens(&line[start..]).next()?;
            (start > offset && at == 0).then_some((start, token))
        });
        cut.unwrap_or((offset, token))
    }

    /// Go never starts two lines of a stack alike. So either a line was written twice, or the
    /// token is part of the prefix: a logger's note of its own file or function.
    fn repeats_last_line(&mut self, prefix: &str, token: Token<'_>) -> bool {
        if matches!(token, Token::Panic(_) | Token::Fatal(_)) {
            self.last_lead.1 = 0;
            return false;
        }
        let mut hasher = DefaultHasher::new();
        token.hash(&mut hasher);
        let (last_prefix, last_hash) =
            std::mem::replace(&mut self.last_lead, (LinePrefix::new(prefix), hasher.finish()));
        last_hash == self.last_lead.1 && last_prefix.likeness(prefix) == Likeness::Same
    }

    fn read_forwards(&mut self, number: u64, backwards: &str) {
        let mut reader = Self { backwards: Backwards::off(), ..Self::default() };
        backwards.lines().rev().for_each(|line| _ = reader.feed(number, line));
        reader.skip(0);
        let first = reader.drain().min_by_key(|found| found.ordinal);
        self.found.extend(first.map(|found| Found { ordinal: self.lines, ..found }));
    }

    fn remember(&mut self, line: &str) {
        if let Some(stack) = self.open.last_mut()
            && stack.stage == Stage::Header
            && stack.last_line + 1 == self.lines
        {
            stack.unwrap_message(line);
        }
        let oldest = if self.prose.len() as u64 == NEARBY { self.prose.pop_front() } else { None };
        let mut kept = oldest.unwrap_or_default();
        clip(line).clone_into(&mut kept);
        self.prose.push_back(kept);
    }

    fn header(&mut self, class: Class, message: &str, place: Place<'_>) {
        if let Some((at, Likeness::Same)) = self.owner(place) {
            if self.is_nested_in(&self.open[at]) {
                self.open[at].last_line = self.lines;
                return;
            }
            self.close(at);
        }
        // A bug report may hold nothing but this line, as code.
        let code = message.strip_suffix('`').filter(|_| place.prefix.trim() == "`");
        let (is_quoted_whole, message) = (code.is_some(), code.unwrap_or(message));
        let mut stack = Stack::new(Start::Header, class, message, place.prefix, place.number);
        // Go starts a line with `panic: `, so what stands before it stands on other lines too.
        let starts_line = is_quoted_whole
            || !place.prefix.contains(|c: char| c.is_alphabetic() || "#\"'`".contains(c))
            || self.prose.back().is_some_and(|line| stack.found.prefix.strip(line).is_some());
        stack.found.certain = class::of_runtime_message(message).is_some()
            || class == Class::ExplicitPanic && starts_line && !message.is_empty();
        self.push(stack);
    }

    /// A panic during a panic is printed in the same paragraph, and so is a second goroutine's.
    fn is_nested_in(&self, stack: &Stack) -> bool {
        let gap = self.lines - stack.last_line;
        let mut between = self.prose.iter().rev().take(gap.saturating_sub(1) as usize);
        stack.stage == Stage::Header
            && stack.found.trace.frames.is_empty()
            && (stack.found.certain && gap < NEARBY || gap <= 1)
            && !between.any(|line| stack.found.prefix.strip(line) == Some(""))
    }

    fn goroutine(&mut self, id: u64, running: bool, trailer: &str, place: Place<'_>) {
        let is_header = |at: usize| self.open[at].stage == Stage::Header;
        // Terraform 0.12 prints the header bare, and the stack behind its log's prefix.
        let bare_header = (0..self.open.len())
            .rev()
            .find(|&at| running && is_header(at) && self.lines - self.open[at].last_line < NEARBY);
        let owner = self.owner(place);
        let waiting = owner.filter(|&(at, _)| is_header(at));
        if let Some((at, likeness)) = waiting.or(bare_header.map(|at| (at, Likeness::Different))) {
            let stack = &mut self.open[at];
            stack.last_line = self.lines;
            stack.follow(likeness, place.prefix);
            stack.start_frames(id, trailer);
            return;
        }
        if let Some((at, likeness)) = owner
            && self.open[at].accepts(likeness)
        {
            self.close(at);
        }
        let mut stack = self.headless(Start::Goroutine, running, place);
        stack.start_frames(id, "");
        if !running {
            stack.stage = Stage::Done;
        }
        self.push(stack);
    }

    fn frame(&mut self, token: Token<'_>, place: Place<'_>) {
        // Nothing but a trace has a call with these arguments, whatever became of its prefix.
        let is_sure = matches!(token, Token::Call { arguments, .. } if !arguments.is_empty());
        let may_be_prose = match token {
            Token::Location { file, .. } => !file.contains(['/', '\\']),
            _ => !is_sure,
        };
        let owner = self.owner(place).filter(|&(at, likeness)| match &self.open[at] {
            stack if is_sure && stack.start != Start::Location => true,
            stack if may_be_prose && likeness == Likeness::Different => stack.has_no_fixed_prefix(),
            stack => stack.accepts(likeness),
        });
        if let (None, Token::Call { function, .. }) = (owner, token) {
            // Only the top of a stack has these, so it has lost no more than its first lines.
            let mut stack = match function {
                "runtime/debug.Stack" => self.headless(Start::Goroutine, true, place),
                "panic" | "runtime.gopanic" | "runtime.throw" if is_sure => {
                    Stack::new(Start::Header, Class::Other, "", place.prefix, place.number)
                }
                _ => return,
            };
            stack.extend(token);
            return self.push(stack);
        }
        let lists_files =
            |file: &str| file.ends_with("debug/stack.go") || file.ends_with("runtime/panic.go");
        if let Token::Location { file, .. } = token
            && lists_files(file)
            && !self.follows_call
            && owner.is_none_or(|(at, _)| self.lines - self.open[at].last_line > 3)
        {
            if let Some((at, _)) = owner.filter(|&(at, _)| self.open[at].stage != Stage::Header) {
                self.close(at);
            }
            let mut stack = self.headless(Start::Location, true, place);
            stack.extend(token);
            return self.push(stack);
        }
        let Some((at, likeness)) = owner else { return };
        let stack = &mut self.open[at];
        stack.last_line = self.lines;
        if stack.stage == Stage::Done {
            return;
        }
        if token == Token::CreatedBy {
            self.found.extend(stack.finish());
        } else {
            stack.follow(likeness, place.prefix);
            stack.extend(token);
        }
    }

    /// A stack with no header above it. If it is a recovered panic's, the prose has the message.
    fn headless(&mut self, start: Start, may_be_crash: bool, place: Place<'_>) -> Stack {
        let mut message = String::new();
        if may_be_crash {
            let prefix = LinePrefix::new(place.prefix);
            let mut lines: Vec<&str> = self.prose.iter().filter_map(|l| prefix.strip(l)).collect();
            if lines.is_empty() {
                // The stack starts in the middle of the sentence.
                lines.push(place.prefix.trim());
            }
            message = recovered::message(&lines);
            self.prose.clear();
        }
        Stack::new(start, class::of_panic(&message), &message, place.prefix, place.number)
    }

    /// The trace that a line continues: the one with the most alike prefix, and of those the
    /// latest that still wants lines.
    fn owner(&self, place: Place<'_>) -> Option<(usize, Likeness)> {
        let ranked = self.open.iter().enumerate().map(|(at, stack)| {
            let likeness = stack.found.prefix.likeness(place.prefix);
            (likeness, stack.accepts(likeness), stack.stage != Stage::Done, stack.last_line, at)
        });
        ranked.max().map(|(likeness, .., at)| (at, likeness))
    }

    fn push(&mut self, mut stack: Stack) {
        if self.open.len() == MAX_OPEN {
            let done = self.open.iter().position(|stack| stack.stage == Stage::Done);
            self.close(done.unwrap_or(0));
        }
        (stack.found.ordinal, stack.last_line) = (self.lines, self.lines);
        self.open.push(stack);
    }

    fn close(&mut self, at: usize) {
        self.found.extend(self.open.remove(at).finish());
    }
}
