//! What every kind of masking does to a message.

/// What stands where something was masked.
pub const MASK: &str = "***";

/// A longer message is cut, which bounds the work of masking it.
const MAX_MESSAGE: usize = 4000;

/// Without the control characters and the changes of direction that a terminal would obey.
pub fn printable(text: &str) -> String {
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| c == '\n' || c == '\t' || !is_obeyed(c)).collect()
}

/// It ends between words, so that no scrap of a secret is left that is too short to recognise.
pub(super) fn shortened(text: &str) -> &str {
    match text.len() > MAX_MESSAGE {
        true => {
            text[..text.floor_char_boundary(MAX_MESSAGE)].trim_end_matches(char::is_alphanumeric)
        }
        false => text,
    }
}
