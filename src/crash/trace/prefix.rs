//! What a log writes before each line of a trace.
//!
//! No prefix is known by name. Two lines come from one writer if their prefixes are alike.

#[derive(Clone, Debug, Default)]
pub struct LinePrefix(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Different,
    /// A number differs that may count lines or seconds, or may name a job.
    ButForNumbers,
    /// The clock may have moved.
    Same,
}

impl LinePrefix {
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn likeness(&self, other: &str) -> Likeness {
        let other = other.trim();
        // Most logs have no prefix. An empty string points at no memory, and on some processors
        // `memcmp` is so slow over that as to double the work on a line.
        if self.0.len() == other.len() && (other.is_empty() || self.0 == other) {
            return Likeness::Same;
        }
        if !self.strip(other).is_some_and(str::is_empty) {
            return Likeness::Different;
        }
        let pairs = numbers(&self.0).zip(numbers(other));
        let changes = pairs.filter(|((_, ours), (_, theirs))| ours != theirs);
        let likeness = changes.map(|((before, number), _)| {
            let is_clock = number.len() > 9 || number.contains([':', '.', ',']);
            // As in `job-1` and `shard[2]`.
            let is_name =
                before.trim_end_matches(['-', '_', '[', '#']).ends_with(char::is_alphabetic);
            match (is_clock, is_name) {
                (true, _) => Likeness::Same,
                (false, true) => Likeness::Different,
                (false, false) => Likeness::ButForNumbers,
            }
        });
        likeness.min().unwrap_or(Likeness::Same)
    }

    /// The rest of a line that has this prefix, whatever its numbers and spacing.
    pub fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (mut prefix, mut line) = (self.0.as_str(), line.trim_start());
        while let Some(first) = prefix.chars().next() {
            if is_digit(first) && line.starts_with(is_digit) {
                prefix = prefix.trim_start_matches(is_digit);
                line = line.trim_start_matches(is_digit);
            } else if prefix == ":" && line.is_empty() {
                // Loggers leave out the separator before an empty message.
                break;
            } else {
                prefix = &prefix[first.len_utf8()..];
                line = line.strip_prefix(first)?;
            }
            (prefix, line) = (prefix.trim_start(), line.trim_start());
        }
        Some(line.trim_end())
    }
}

/// The numbers of a prefix, a time of day as one, each with the text before it.
fn numbers(mut prefix: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (before, rest) = prefix.split_at(prefix.find(|c: char| c.is_ascii_digit())?);
        let end = rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c));
        let number = rest[..end.unwrap_or(rest.len())].trim_end_matches([':', '.', ',']);
        prefix = &rest[number.len()..];
        Some((before, number))
    })
}
