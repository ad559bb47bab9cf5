//! Keeps text from a log harmless in a terminal, a CI log and Markdown.

use crate::crash::secrets::printable;

/// Without what a terminal obeys, and without `##`, after which several CI systems read a command
/// anywhere in a line.
pub(super) fn one_line(text: &str) -> String {
    let mut text = printable(text).replace(['\n', '\t', '\u{2028}', '\u{2029}'], " ");
    while text.contains("##") {
        text = text.replace("##", "# #");
    }
    text
}

/// A Markdown code span.
pub(super) fn code(text: &str) -> String {
    let text = one_line(text);
    let (text, ticks) = (text.trim(), backticks(&text, 1));
    let space = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let text = printable(text);
    let fence = backticks(&text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// More of them than `text` has in a row.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
