//! Words to the user, and their answers.

use std::io::{self, Write as _};

use crate::crash::secrets::printable;

/// A closed pipe loses the text, and does not stop the rules from being written.
pub fn say(text: &str) {
    _ = writeln!(anstream::stdout(), "{}", printable(text));
}

/// Says something about the crash that was named last.
pub fn remark(text: &str) {
    say(&indent(text));
}

pub fn indent(text: &str) -> String {
    let line = |line: &str| format!("  {line}").trim_end().to_owned();
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

pub fn ask(question: &str) -> io::Result<String> {
    _ = write!(anstream::stderr(), "  {question} ");
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        _ = writeln!(anstream::stderr(), "\n  There was no answer. In a script, pass --yes.");
    }
    Ok(answer.trim().to_owned())
}

pub fn confirm(question: &str) -> io::Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N]"))?.to_ascii_lowercase().as_str(), "y" | "yes"))
}
