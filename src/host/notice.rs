//! Lines for the user.

use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;

use crate::platform;

/// In plugin mode, the CLI that reads this process's stderr.
static READING_CLI: OnceLock<u32> = OnceLock::new();

/// A line on stderr, which may have been closed. In plugin mode it goes to the CLI's log, and to
/// the CLI's own stderr or terminal where that is safe.
pub fn say(text: impl Display) {
    let Some(&cli) = READING_CLI.get() else {
        let _ = anstream::stderr().write_all(format!("tfbrace: {text}\n").as_bytes());
        return;
    };
    log_through_cli(&text);
    if let Some(mut stderr) = platform::stderr_of(cli) {
        let _ = stderr.write_all(format!("tfbrace: {text}\n").as_bytes());
    }
}

/// From now on stderr is a plugin's, which this CLI process shows to nobody.
pub fn enter_plugin_mode(cli: u32) {
    let _ = READING_CLI.set(cli);
}

/// The CLI logs a plugin's line at the level that it starts with.
pub fn log_through_cli(text: impl Display) {
    for line in text.to_string().lines() {
        let _ = writeln!(std::io::stderr(), "[WARN] tfbrace: {line}");
    }
}
