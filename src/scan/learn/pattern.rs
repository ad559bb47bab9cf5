//! Makes up a string that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Longer text is no sample.
const LONGEST: usize = 1024;
/// Repetitions are taken at least so often, because validators also ask for a length.
const REPEATS: [u32; 2] = [3, 1];

/// None unless the text looks like a pattern.
pub fn samples(pattern: &str) -> Vec<String> {
    let looks_like_one = pattern.starts_with(['^', '(', '['])
        || pattern.ends_with('$')
        || ["]+", "]*", "]{", ".*", ".+", "\\d", "\\w"].iter().any(|it| pattern.contains(it));
    let parsed = looks_like_one.then(|| regex_syntax::parse(pattern).ok()).flatten();
    let sample = |(hir, repeats)| {
        let mut text = String::new();
        write(hir, repeats, &mut text).filter(|()| !text.is_empty()).map(|()| text)
    };
    parsed.iter().flat_map(|hir| REPEATS.map(|it| (hir, it))).filter_map(sample).collect()
}

fn write(hir: &Hir, repeats: u32, text: &mut String) -> Option<()> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let plain = "a1A".chars().chain('!'..='~').find(has);
            text.push(plain.or(class.iter().next().map(|range| range.start()))?);
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Repetition(it) => {
            // An optional group is left out.
            let wanted = if matches!(it.sub.kind(), HirKind::Class(_)) { repeats } else { 0 };
            for _ in 0..wanted.min(it.max.unwrap_or(u32::MAX)).max(it.min).min(LONGEST as u32 + 1) {
                let before = text.len();
                write(&it.sub, repeats, text)?;
                if text.len() == before {
                    break;
                }
            }
        }
        HirKind::Capture(group) => write(&group.sub, repeats, text)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write(part, repeats, text))?,
        HirKind::Alternation(options) => {
            let is_something = |it: &&Hir| it.properties().maximum_len() != Some(0);
            options
                .iter()
                .find(is_something)
                .into_iter()
                .try_for_each(|it| write(it, repeats, text))?;
        }
    }
    (text.len() <= LONGEST).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_matches_its_pattern() {
        for pattern in [
            r"^vpc-[0-9a-f]{8}([0-9a-f]{9})?$",
            r"^$|^(?:[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)$",
            r"^projects/[^/]+/topics/.+$",
            r"(?i)^\p{Lu}\d{2,}:(on|off)$",
        ] {
            let (all, regex) = (samples(pattern), regex::Regex::new(pattern).unwrap());
            assert!(
                !all.is_empty() && all.iter().all(|it| regex.is_match(it)),
                "{pattern}: {all:?}"
            );
        }
    }

    #[test]
    fn plain_words_and_monstrous_patterns_give_none() {
        for pattern in
            ["enabled", "[unclosed", "^((a{1000}){1000}){1000}$", r"^((\b{999}){999}){999}$"]
        {
            assert_eq!(samples(pattern), Vec::<String>::new(), "{pattern}");
        }
    }
}
