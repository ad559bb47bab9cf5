//! Learns which configurations a provider takes: from its errors, its descriptions and its constants.

mod guesses;
mod lessons;
mod pattern;
mod repairs;

pub use self::guesses::{Constants, quoted_words};
pub use self::lessons::Lessons;
pub use self::repairs::{Mender, Pin};
