//! The message of a panic that a program caught, out of the prose that it wrote above the stack.

use std::sync::LazyLock;

use regex::Regex;

use super::class;

/// `lines` are those just above the stack, without their prefix.
pub(super) fn message(lines: &[&str]) -> String {
    // Diagnostics wrap their text, and a heading such as `Stack trace:` is no part of it.
    let is_break = |line: &&str| line.is_empty() || line.len() < 24 && line.ends_with(':');
    let paragraphs = lines.rsplit(is_break).filter(|lines| !lines.is_empty());
    let paragraphs: Vec<String> = paragraphs.take(2).map(unwrapped).collect();
    if let Some(rest) = paragraphs.iter().find_map(|text| class::runtime_message_in(text)) {
        let joined = rest.replace('\n', " ");
        let exact = Some(class::without_trailer(&joined)).filter(|m| class::is_runtime_wording(m));
        return exact.or(rest.lines().next()).unwrap_or_default().to_owned();
    }

    static ANNOUNCED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)panic|crash|recover").expect("the pattern is valid"));
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(error: )?(recovered|panic|error)(?u:[^:.\n]{0,80}): ")
            .expect("the pattern is valid")
    });
    // Unless a panic was announced, the text above is some other writer's, and may be a secret.
    let Some(nearest) = paragraphs.first().filter(|_| lines.iter().any(|l| ANNOUNCED.is_match(l)))
    else {
        return String::new();
    };
    let label = LABEL.find_iter(nearest).find(|label| {
        let before = &nearest[..label.start()];
        before.is_empty()
            || before.ends_with(". ")
            || before.ends_with('\n')
            || ANNOUNCED.is_match(label.as_str())
    });
    let message = match label {
        Some(label) => &nearest[label.end()..],
        // With no label, only a paragraph of its own is the message.
        None if paragraphs.len() > 1 && !ANNOUNCED.is_match(nearest) => nearest,
        None => "",
    };
    message.lines().next().unwrap_or_default().to_owned()
}

/// Joins a line to the one before only if its first word would not have fitted there.
fn unwrapped(lines: &[&str]) -> String {
    const NARROWEST: usize = 60;
    let mut text = lines[0].to_owned();
    for (above, line) in lines.iter().zip(&lines[1..]) {
        let word = line.split(' ').next().unwrap_or_default();
        text.extend([if above.len() + word.len() >= NARROWEST { " " } else { "\n" }, line]);
    }
    text
}
