//! The CLI's progress lines, such as `aws_instance.a: Creating...`.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProgressStage {
    Started,
    Continuing,
    Complete,
}

pub(super) struct Progress<'a> {
    /// What the log put before the line.
    pub prefix: &'a str,
    pub address: &'a str,
    pub action: &'static str,
    pub stage: ProgressStage,
}

const WORDS: [(&str, &str, ProgressStage); 9] = [
    ("Creating...", "create", ProgressStage::Started),
    ("Still creating...", "create", ProgressStage::Continuing),
    ("Creation complete", "create", ProgressStage::Complete),
    ("Modifying...", "update", ProgressStage::Started),
    ("Still modifying...", "update", ProgressStage::Continuing),
    ("Modifications complete", "update", ProgressStage::Complete),
    ("Destroying...", "delete", ProgressStage::Started),
    ("Still destroying...", "delete", ProgressStage::Continuing),
    ("Destruction complete", "delete", ProgressStage::Complete),
];

impl<'a> Progress<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (before, &(_, action, stage)) = at_each_colon(line).find_map(|(before, rest)| {
            Some((before, WORDS.iter().find(|(words, ..)| rest.starts_with(words))?))
        })?;
        let deposed = before.ends_with(')').then(|| before.rsplit_once(" (deposed object "));
        let before = deposed.flatten().map_or(before, |(before, _)| before);
        let (prefix, address) = before.split_at(address_start(before));
        (address.contains('.') && address.len() < 1000).then_some(Self {
            prefix,
            address,
            action,
            stage,
        })
    }
}

/// The text on both sides of each colon after which the words of a progress line may stand.
pub(super) fn at_each_colon(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices(':').filter_map(|(colon, _)| {
        let rest = line[colon + 1..].trim_start();
        matches!(rest.as_bytes(), [b'C' | b'D' | b'M' | b'S', ..]).then(|| (&line[..colon], rest))
    })
}

/// Where the address starts with which `text` ends. Its keys may hold any character.
fn address_start(text: &str) -> usize {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let (mut rest, mut start) = (text, text.len());
    loop {
        let key = match rest.strip_suffix(']') {
            Some(open) if open.ends_with('"') => open.rfind("[\""),
            Some(open) => open.rfind('['),
            None => None,
        };
        let names = &rest[..key.unwrap_or(rest.len())];
        rest = names.trim_end_matches(is_name);
        if rest.len() < names.len() {
            let named =
                names[rest.len()..].trim_start_matches(|c: char| !c.is_alphabetic() && c != '_');
            start = names.len() - named.len();
        }
        if !(rest.ends_with(']') && names[rest.len()..].starts_with('.')) {
            return start;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_told_from_the_prefix() {
        for address in ["a_b.c", "a_b.c[0]", r#"module.m["x y"].module.n[2].a_b.c["é: ]"]"#] {
            for prefix in ["", "10:11:12 [envs/prod] tofu: ", "[job]", "-"] {
                let line = format!("{prefix}{address}: Still creating... [10s elapsed]");
                let found = Progress::parse(&line).unwrap();
                assert_eq!((found.prefix, found.address), (prefix, address));
            }
        }
        let deposed = Progress::parse("a_b.c (deposed object 1f): Destroying... [id=1]").unwrap();
        assert_eq!((deposed.address, deposed.action), ("a_b.c", "delete"));
        assert!(Progress::parse("Step 3: Creating...").is_none());
    }
}
