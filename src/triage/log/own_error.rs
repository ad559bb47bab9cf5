//! The parts of tfbrace's own errors that programs may rely on, and the words of release 0.1.0.

use std::sync::LazyLock;

use regex::Regex;

use crate::crash::trace::{Class, Frame, Trace};
use crate::crash::{Code, Outcome, root_module};
use crate::triage::occurrence::{Details, RootModule};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether this line is an error's code, which is its last.
pub(super) fn ends_error(line: &str) -> bool {
    code_in_line(line).is_some()
}

fn code_in_line(line: &str) -> Option<Code> {
    let code = line
        .trim()
        .strip_prefix(Code::LABEL)?
        .split(|c: char| !c.is_ascii_lowercase() && !"/-".contains(c))
        .next()?;
    let roles = ["culprit/", "candidate/", "bystander/"];
    roles.iter().any(|role| code.starts_with(role)).then(|| Code::parse(code))?
}

/// A code with nothing above it is another error's, in a log that has its newest line first.
pub(super) fn code_in(detail: &str) -> Option<Code> {
    let (above, last) = detail.trim_end().rsplit_once('\n')?;
    code_in_line(last).filter(|_| above.contains(char::is_alphabetic))
}

/// Release 0.1.0 had no code, and said this after `State:`.
pub(super) fn outcome_in_old_words(detail: &str) -> Option<Outcome> {
    const WORDS: [(&str, Outcome); 8] = [
        ("nothing was recorded", Outcome::MaybeCreated),
        ("the object was recorded as tainted", Outcome::Recorded),
        ("what fits was recorded, as tainted", Outcome::Recorded),
        ("the object's new ID was recorded", Outcome::Recorded),
        ("the prior state was kept", Outcome::MaybeChanged),
        ("unchanged. The call may have had effects", Outcome::Unknown),
        ("unchanged. The call ", Outcome::NeverSent),
        ("unchanged.", Outcome::Unchanged),
    ];
    let (_, state) = detail.rsplit_once("\nState: ")?;
    WORDS.iter().find(|(words, _)| state.starts_with(words)).map(|&(_, outcome)| outcome)
}

/// The fingerprint in `Crash FINGERPRINT, saved in FILE`, and the file's name without `.json`.
pub(super) fn reference_in(text: &str) -> Option<(&str, Option<&str>)> {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"([0-9a-f]{12}-[0-9]{8}T[0-9]{6}(?:-[0-9]+)?)\.json";
        pattern(&format!(r"(?s)Crash\s+([0-9a-f]{{12}}),\s+(?:not\s+)?saved(?:.*?{name})?"))
    });
    let found = REFERENCE.captures(text.contains("Crash").then_some(text)?)?;
    Some((found.get(1)?.as_str(), found.get(2).map(|name| name.as_str())))
}

/// What the headline and the cause say of the crash. Nothing, if they are not in `text`.
pub(super) fn details_in(text: &str) -> Details {
    static HEADLINE: LazyLock<Regex> = LazyLock::new(|| {
        let verb = r"(panicked(?: in (\S+) \((\S+):([0-9]+)\))?: |ended with |did not start: )";
        let end = r"(?: Called from \S+ \(\S+\)\..*|\.? No call failed\..*| Likely cause: .*)?$";
        pattern(&format!(r"(\S+/\S+)(?: ([0-9]\S*))? {verb}(.*?){end}"))
    });
    // The CLI wraps each paragraph.
    let paragraphs: Vec<_> = text.split("\n\n").map(|p| p.replace('\n', " ")).collect();
    let said = paragraphs.iter().find_map(|paragraph| HEADLINE.captures(paragraph));
    let part = |index| Some(said.as_ref()?.get(index)?.as_str());
    let top = part(4).zip(part(5)).map(|(function, file)| Frame {
        function: function.to_owned(),
        file: file.to_owned(),
        line: part(6).and_then(|line| line.parse().ok()).unwrap_or(0),
    });
    let trace = Trace::of_message(part(7).unwrap_or_default().trim());
    let panicked = part(3).is_some_and(|verb| verb.starts_with("panicked"));
    let class = if panicked { trace.class } else { Class::Other };
    let mut details = Details::without_trace(class, trace.message, top);
    details.is_guarded = true;
    if let Some(provider) = part(1) {
        details.add_provider(provider, part(2));
    }
    details.causes.extend(cause_in(text));
    details.root_modules.extend(root_module_in(text));
    details
}

pub(super) fn root_module_in(text: &str) -> Option<RootModule> {
    let (directory, workspace) = root_module::in_line(text)?;
    Some(RootModule { directory, workspace: Some(workspace) })
}

/// The fingerprint in the warning of a `keep_state` rule.
pub(super) fn kept_crash_in(line: &str) -> Option<&str> {
    static KEPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"resource \(crash ([0-9a-f]{12})\)"));
    Some(KEPT.captures(line.contains("(crash ").then_some(line)?)?.get(1)?.as_str())
}

fn cause_in(detail: &str) -> Option<String> {
    let mut lines = detail.lines().map(str::trim).filter(|line| !line.is_empty());
    let labelled =
        |line| ["Likely cause: ", "Cause: "].iter().find_map(|it| str::strip_prefix(line, it));
    let mut cause = lines.find_map(labelled)?.to_owned();
    for line in lines.take(8) {
        if cause.ends_with('.') || line.starts_with("State: ") || line.starts_with("Next: ") {
            break;
        }
        cause.extend([" ", line]);
    }
    // The built-in pack's words may follow, and a group has those already.
    cause.truncate(cause.find(". ").unwrap_or(cause.len()));
    (!cause.starts_with("not known")).then(|| cause.trim_end_matches('.').to_owned())
}

/// The quoted ID in the error's `import` block.
pub(super) fn id_in(detail: &str) -> Option<&str> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)^\s*to\s*=\s*ADDRESS\b(?:.*\n){1,8}?\s*id\s*=\s*("(?:[^"\\\n]|\\.)*")"#)
    });
    Some(ID.captures(detail.contains("ADDRESS").then_some(detail)?)?.get(1)?.as_str())
}
