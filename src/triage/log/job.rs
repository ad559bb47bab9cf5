//! What the prefix of a line says of the job that printed it.

use std::sync::LazyLock;

use anstream::adapter::strip_str;
use regex::Regex;

use crate::triage::occurrence::RootModule;

const STREAMS: [&str; 7] = ["stdout", "stderr", "out", "err", "info", "warn", "error"];

/// A prefix without what differs between one job's standard output and its standard error: the
/// stream's name, and the frame around an error.
pub(super) fn job_name(prefix: &str) -> String {
    if prefix.is_empty() {
        return String::new();
    }
    let names_job = |word: &&str| {
        let name = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_gitlab_stream = matches!(name.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'O' | b'E']);
        !name.is_empty()
            && !is_gitlab_stream
            && !STREAMS.iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let plain = prefix.contains(char::is_control).then(|| strip_str(prefix).to_string());
    let mut name = String::with_capacity(prefix.len());
    for word in plain.as_deref().unwrap_or(prefix).split_whitespace().filter(names_job) {
        name.extend([if name.is_empty() { "" } else { " " }, word]);
    }
    name
}

/// From `[envs/prod] tofu:`, which terragrunt puts before the CLI's lines.
pub(super) fn terragrunt_unit(prefix: &str) -> Option<RootModule> {
    static UNIT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[([^\[\]]+)\] (?:terraform|tofu):").expect("the pattern is valid")
    });
    let unit = UNIT.captures(prefix.contains(']').then_some(prefix)?)?;
    let directory = crate::crash::root_module::without_home(unit[1].trim_start_matches("./"));
    Some(RootModule { directory: directory.into_owned(), workspace: None })
}
