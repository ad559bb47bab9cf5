//! What stays the same between two crashes of one bug.
//!
//! Lists of known crashes store fingerprints, so what is hashed here must not change.

use std::sync::LazyLock;

use regex::Regex;
use ring::digest::{SHA256, digest};

use super::class::RUNTIME_ERROR;
use super::{Class, Frame, Trace};

/// A long message is mostly data, and logs cut it at lengths of their own.
const MESSAGE_WORDS: usize = 24;

impl Trace {
    /// Twelve hex digits that name the bug. Compute them before the message is masked.
    pub fn fingerprint(&self) -> String {
        // A stack overflows at any point of the cycle, or in any helper that the cycle calls.
        let cycle = match self.class {
            Class::StackOverflow => self.recursion().map(function_key).min(),
            _ => None,
        };
        let function = cycle.or_else(|| self.top().map(function_key));
        hash(&message_key(self), &function.unwrap_or_default())
    }
}

/// The fingerprint of a death that left no trace. `provider` is a source address or a bare name,
/// and `reason` the exit status or the provider's last words.
pub fn fingerprint_without_trace(provider: &str, reason: &str) -> String {
    let name = provider.rsplit('/').next().unwrap_or_default().to_lowercase();
    // In a status, the number is what tells deaths apart.
    let is_status = reason.starts_with("exit ") || reason.starts_with("signal");
    let reason = if is_status { reason.replace(':', "") } else { without_values(reason) };
    hash(&reason, &format!("no trace from {name}"))
}

fn hash(message: &str, place: &str) -> String {
    hex::encode(&digest(&SHA256, format!("{message}\n{place}").as_bytes()).as_ref()[..6])
}

/// Only the first line counts: in a log, the others cannot be told from their neighbours.
fn message_key(trace: &Trace) -> String {
    let line = trace.message.lines().next().unwrap_or_default();
    match trace.class {
        // These differ only in their numbers, and in wording between Go versions.
        Class::NilDereference
        | Class::IndexOutOfRange
        | Class::SliceBounds
        | Class::NilMapWrite
        | Class::StackOverflow
        | Class::OutOfMemory => trace.class.as_str().to_owned(),
        // Old versions of Go do not name the interface. Pastes lose spaces.
        Class::TypeAssertion => {
            let types = line.split_once(" is ").map_or(line, |(_, types)| types);
            types.chars().filter(|c| c.is_alphanumeric() || "[]*.,".contains(*c)).collect()
        }
        Class::ConcurrentMapAccess | Class::ExplicitPanic | Class::Other => {
            without_values(line.strip_prefix(RUNTIME_ERROR).unwrap_or(line))
        }
    }
}

/// The words of a message, less what varies from run to run: quoted strings, whatever stands in
/// brackets, and numbers, identifiers, paths and addresses.
fn without_values(message: &str) -> String {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"?|“[^”]*”|`[^`]*`|(?-u:\B)'[^']*'"#)
            .expect("the pattern is valid")
    });
    let mut depth = 0_usize;
    let mut outside = QUOTED.replace_all(message, " ").into_owned();
    outside.retain(|c| {
        match c {
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => return depth == 0,
        }
        false
    });
    let is_value = |word: &str| word.contains(|c: char| c.is_numeric() || "/\\@".contains(c));
    let words = outside.split(|c: char| c.is_whitespace() || "=(),".contains(c));
    let words = words.filter(|word| !is_value(word));
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphabetic()));
    words.filter(|word| !word.is_empty()).take(MESSAGE_WORDS).collect::<Vec<_>>().join(" ")
}

fn function_key(frame: &Frame) -> String {
    if frame.function.is_empty() {
        return format!("{}/{}", frame.folder(), frame.file_name());
    }
    let (package, name) = frame.split();
    let mut name = name_key(name);
    // Closures in package variables have no name but their number.
    if name == "init.func" {
        name = format!("{name} {}", frame.file_name());
    }
    format!("{} {name}", package_key(package))
}

/// Providers move between owners, and modules gain a `/v2`, with their bugs in place.
fn package_key(package: &str) -> String {
    let package = package.to_lowercase();
    let from_repository = &package[package.find("terraform-provider-").unwrap_or(0)..];
    let is_version = |part: &str| {
        part.strip_prefix('v').is_some_and(|n| n.starts_with(|c: char| c.is_ascii_digit()))
            && part[1..].bytes().all(|b| b.is_ascii_digit())
    };
    from_repository.split('/').filter(|part| !is_version(part)).collect::<Vec<_>>().join("/")
}

/// A function's name, less what the compiler adds: type arguments, the numbers of closures, and
/// the callers into which a closure's function was inlined.
fn name_key(name: &str) -> String {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[\.\.\.\]|\[.*\]|-range[0-9]+|-fm$|[*\\]").expect("the pattern is valid")
    });
    let name = GENERATED.replace_all(name, "").replace("glob..", "init.");
    let is_closure = |part: &&str| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        stem.len() < part.len() && matches!(stem, "" | "func" | "func·" | "gowrap" | "deferwrap")
    };
    let parts: Vec<&str> = name.split('.').collect();
    let named = parts.iter().rposition(|part| !is_closure(part)).unwrap_or(0);
    let in_closure = named + 1 < parts.len();
    // `A.b.func1` is a closure of b inlined into A, and `A.B.func1` one of A's method B.
    let has_receiver = named > 0
        && !is_closure(&parts[named - 1])
        && (!in_closure
            || parts[named - 1].starts_with('(')
            || parts[named].starts_with(char::is_uppercase));
    let own = parts[named - usize::from(has_receiver)..=named].join(".").replace(['(', ')'], "");
    if in_closure { own + ".func" } else { own }
}
