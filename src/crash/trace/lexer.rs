//! The parts of a traceback, found anywhere in a line.
//!
//! Nothing here depends on a line's start or end: logs put prefixes around a trace, diagnostics
//! wrap its lines, and a paste may have run them all together.

use super::class;

/// Go prints ten words of a call's arguments.
const MAX_ARGUMENTS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token<'a> {
    /// `panic: MESSAGE`
    Panic(&'a str),
    /// `fatal error: MESSAGE`, or a signal that the runtime does not turn into a panic.
    Fatal(&'a str),
    /// `goroutine 7 [running]:`
    Goroutine { id: u64, running: bool, trailer: &'a str },
    /// `path/pkg.Function(0x1, {0x2, 0x3})`
    Call { function: &'a str, arguments: &'a str },
    /// `path/file.go:12 +0x1d`
    Location { file: &'a str, line: u32 },
    /// `created by`, which ends a goroutine's stack.
    CreatedBy,
}

/// The tokens of a line, each with the offset at which it starts.
pub(super) fn tokens(line: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + line[at..].bytes().position(|b| !is_blank(b))?;
            let length = memchr::memchr2(b' ', b'\t', &line.as_bytes()[start..]);
            at = length.map_or(line.len(), |length| start + length);
            if let Some((offset, token, end)) = token_at(line, start, at) {
                at = end;
                return Some((offset, token));
            }
        }
    })
}

/// Where the first part of a trace starts in a line.
pub fn first_token(line: &str) -> Option<usize> {
    tokens(line).next().map(|(offset, _)| offset)
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// The token that the word `line[start..end]` opens, with its own start and end.
fn token_at(line: &str, start: usize, end: usize) -> Option<(usize, Token<'_>, usize)> {
    let (word, rest) = (&line[start..end], &line[end..]);
    // A prefix may touch the keyword, as in `│panic:`.
    let keyword = |name: &str| {
        let prefix = word.strip_suffix(name)?;
        let is_name =
            prefix.trim_end_matches(['_', '-', '.', '/', 'Z']).ends_with(char::is_alphabetic)
                && !prefix.ends_with("...");
        // Another writer may have left its line unfinished.
        let message = rest.strip_prefix(" error:").unwrap_or(rest).trim_start();
        (!is_name || class::of_runtime_message(message).is_some()).then_some(start + prefix.len())
    };
    let header = |offset, from: usize, token: fn(&str) -> Token<'_>| {
        let length = message_length(&line[from..]);
        Some((offset, token(line[from..from + length].trim()), from + length))
    };
    if let Some(offset) = keyword("panic:") {
        header(offset, end, |message| Token::Panic(message))
    } else if let Some(offset) = keyword("fatal").filter(|_| rest.starts_with(" error: ")) {
        header(offset, end + " error: ".len(), |message| Token::Fatal(message))
    } else if is_fatal_signal(word, rest) {
        header(start, start, |message| Token::Fatal(message))
    } else if let Some(prefix) = word.strip_suffix("goroutine") {
        Some((start + prefix.len(), goroutine(rest)?, end))
    } else if let Some(offset) = keyword("created") {
        let creator = rest.strip_prefix(" by ")?.split(' ').next()?;
        (creator.contains('.') && function_in(creator) == Some(creator)).then_some((
            offset,
            Token::CreatedBy,
            end,
        ))
    } else {
        call(line, start, end).or_else(|| location(line, start, end))
    }
}

fn is_fatal_signal(word: &str, rest: &str) -> bool {
    const SIGNALS: &[(&str, &str)] = &[
        ("SIGSEGV:", " segmentation violation"),
        ("SIGABRT:", " abort"),
        ("SIGBUS:", " bus error"),
        ("SIGILL:", " illegal instruction"),
        ("SIGFPE:", " floating-point exception"),
        ("SIGTRAP:", " trace trap"),
        ("SIGSYS:", " bad system call"),
        ("SIGQUIT:", " quit"),
    ];
    // With more after it, this is the `[signal SIGSEGV: … code=0x1 …]` line of a panic.
    SIGNALS.iter().any(|&(name, text)| word == name && rest.trim_end() == text)
        || word == "Exception" && rest.starts_with(" 0xc0")
}

/// A message runs to the end of its line, unless the trace's lines were run together.
fn message_length(text: &str) -> usize {
    let ends_message = |at: usize| {
        let rest = &text[at..];
        ["[signal ", "[recovered]", "[recovered, repanicked]"]
            .iter()
            .any(|end| rest.starts_with(end))
            || rest.starts_with("runtime stack:")
            || rest.strip_prefix("goroutine").is_some_and(|rest| goroutine(rest).is_some())
    };
    let mut candidates = memchr::memchr3_iter(b'[', b'r', b'g', text.as_bytes());
    candidates.find(|&at| ends_message(at)).unwrap_or(text.len())
}

/// From ` 7 [running]:`, or ` 7 gp=0xc0 m=0 mp=0x1 [running]:`.
fn goroutine(text: &str) -> Option<Token<'_>> {
    let text = text.strip_prefix(' ')?;
    let near = &text[..text.floor_char_boundary(200)];
    let (id, rest) = near.split_once(' ')?;
    let state =
        if rest.starts_with("gp=") { rest.split_once('[')?.1 } else { rest.strip_prefix('[')? };
    let trailer = state.split_once("]:").map_or("", |(_, trailer)| trailer);
    // If the lines were run together, the frames follow.
    let first_word = trailer.split_whitespace().next().unwrap_or_default();
    let is_frame = trailer.contains(['(', '/']) && !first_word.contains(['<', '=']);
    let trailer = if is_frame { "" } else { trailer };
    let token =
        Token::Goroutine { id: id.parse().ok()?, running: state.starts_with("running"), trailer };
    state.starts_with(char::is_alphabetic).then_some(token)
}

fn call(line: &str, start: usize, end: usize) -> Option<(usize, Token<'_>, usize)> {
    let open = start + memchr::memrchr(b'(', &line.as_bytes()[start..end])?;
    let arguments = &line[open + 1..];
    let has_arguments = ["0x", "{0x", "{{", "{_", "{}", "{..", "..", "_,", "_)", "…", "***"]
        .iter()
        .any(|first| arguments.starts_with(first));
    if !has_arguments && !arguments.starts_with(')') {
        return None;
    }
    let function = function_in(&line[start..open])?;
    let is_argument = |b: u8| b.is_ascii_hexdigit() || b"x{}*?_., ".contains(&b);
    let length = arguments.bytes().take(MAX_ARGUMENTS).take_while(|&b| is_argument(b)).count();
    let closed = arguments[length..].starts_with(')');
    let end = if closed { open + length + 2 } else { end };
    Some((open - function.len(), Token::Call { function, arguments: &arguments[..length] }, end))
}

/// The longest end of a word that can be a function's name.
fn function_in(word: &str) -> Option<&str> {
    let mut depth = 0_usize;
    let mut start = word.len();
    for (at, c) in word.char_indices().rev() {
        match c {
            // Brackets close a receiver or type arguments, and else belong to the prefix.
            ')' | ']' if depth > 0 || word[at + 1..].starts_with(['.', '-']) => depth += 1,
            ']' if at + 1 == word.len() => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || c.is_alphanumeric() || "_./-%~·".contains(c) => {}
            _ => break,
        }
        if depth == 0 {
            start = at;
        }
    }
    let mut function = &word[start..];
    // `grep -n -A` puts the line's number and a dash before it.
    let unnumbered = function.trim_start_matches(|c: char| c.is_ascii_digit());
    if unnumbered.starts_with('-') {
        function = unnumbered;
    }
    let function = function.trim_start_matches(['-', '.', '/', '~']);
    let qualified = function.contains('.') && !function.ends_with('.');
    (qualified || function == "panic").then_some(function)
}

fn location(line: &str, start: usize, end: usize) -> Option<(usize, Token<'_>, usize)> {
    let (path, number) = line[start..end].rsplit_once(':')?;
    let number =
        number.split(['`', '"', '\'', '│', '|', '<', '$', '^', '*']).next()?.parse().ok()?;
    let is_source = [".go", ".s", ".c", ".y", "<autogenerated>"].iter().any(|e| path.ends_with(e));
    // Structured logs name their own source, as in `@caller=main.go:12`.
    let is_field = path.split('/').next().is_some_and(|first| first.contains('='));
    if !is_source || is_field || path.contains('"') {
        return None;
    }
    let path_end = start + path.len();
    let is_path = |c: char| c.is_alphanumeric() || "/\\_.<$".contains(c);
    let mut offset = start + path.find(is_path)?;
    // Only the tab before it tells where a path with spaces starts.
    let window = line.floor_char_boundary(start.saturating_sub(200));
    if let Some(tab) = line[window..start].rfind('\t') {
        let head = &line[window + tab + 1..start];
        let absolute = head.starts_with('/') || matches!(head.get(1..3), Some(":/" | ":\\"));
        if absolute && !path.starts_with('/') && !head.contains(".go:") {
            offset = window + tab + 1;
        }
    }
    Some((offset, Token::Location { file: &line[offset..path_end], line: number }, end))
}
