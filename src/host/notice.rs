//! Lines for the user.

use std::fmt::Display;
use std::io::Write;

/// A line on stderr, which may have been closed.
pub fn say(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "tfbrace: {text}");
}
