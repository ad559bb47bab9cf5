//! Tells the lines of a provider's log from the rest of its stderr.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The time that Go's `log` and the usual libraries put first.
static TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?-u:\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d:\d\d)[0-9.:+Z-]* *"));
static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?i-u:\[(trace|debug|info|warn|warning|err|error|fatal)\]|[IWEF]\d{4} \d\d:|time=)")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether a logger that writes plain text starts a record with this line.
pub fn starts_log_record(line: &str) -> bool {
    TIME.is_match(line) || LEVEL.is_match(line)
}

pub fn without_log_time(line: &str) -> Cow<'_, str> {
    TIME.replace(line, "")
}
