//! The versions that a rule is limited to, written as in `required_providers`.
//!
//! They follow semantic versioning, and `~> 3.0` ends before the prereleases of 4.0.0. Stored rule
//! files rely on that, so this differs from the CLIs' constraints, which `workspace` checks.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use semver::{Prerelease, Version};

/// The default allows every version. A prerelease is ordered just before its release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    /// A version, and how an allowed one may compare with it.
    bounds: Vec<(Version, &'static [Ordering])>,
    written: Vec<String>,
}

const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("~>", &[Greater, Equal]),
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
    ("", &[Equal]),
];

/// Reads `1.2.3`, `1.2`, `v1` or `1.2.3-rc1`. The CLIs allow leading zeros, as in `1.2.3-rc.01`.
pub fn parse_version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches(['v', 'V']);
    let (numbers, suffix) = split_suffix(text);
    let padding = ".0".repeat(2usize.checked_sub(numbers.matches('.').count())?);
    let (prerelease, build) = suffix.split_at(suffix.find('+').unwrap_or(suffix.len()));
    let prerelease = prerelease.strip_prefix('-').map(|it| format!("-{}", without_zeros(it)));
    let (numbers, prerelease) = (without_zeros(numbers), prerelease.unwrap_or_default());
    Version::parse(&format!("{numbers}{padding}{prerelease}{build}")).ok()
}

fn without_zeros(parts: &str) -> String {
    let plain = |part: &str| part.parse::<u64>().map_or_else(|_| part.into(), |it| it.to_string());
    Vec::from_iter(parts.split('.').map(plain)).join(".")
}

fn split_suffix(text: &str) -> (&str, &str) {
    text.split_at(text.find(['-', '+']).unwrap_or(text.len()))
}

impl Versions {
    pub fn parse(text: &str) -> Option<Self> {
        let mut versions = Self::default();
        for term in text.trim().trim_end_matches(',').split(',').map(str::trim) {
            let (operator, allowed, rest) = (OPERATORS.iter())
                .find_map(|(sign, allowed)| Some((*sign, *allowed, term.strip_prefix(sign)?)))?;
            let version = parse_version(rest)?;
            if operator == "~>" {
                let mut limit = match split_suffix(rest).0.matches('.').count() {
                    2 => Version::new(version.major, version.minor.checked_add(1)?, 0),
                    _ => Version::new(version.major.checked_add(1)?, 0, 0),
                };
                limit.pre = Prerelease::new("0").ok()?;
                versions.bounds.push((limit, &[Less]));
            }
            versions.bounds.push((version, allowed));
            versions.written.push(term.to_owned());
        }
        Some(versions)
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.bounds.iter().all(|(bound, allowed)| allowed.contains(&version.cmp_precedence(bound)))
    }

    pub fn is_any(&self) -> bool {
        self.bounds.is_empty()
    }

    /// The versions that both allow.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self {
            bounds: [&self.bounds[..], &other.bounds].concat(),
            written: [&self.written[..], &other.written].concat(),
        }
    }

    /// Whether any version is allowed. If one is, so is the first of all, a bound, or the release
    /// that follows a bound.
    pub fn is_satisfiable(&self) -> bool {
        let mut candidates = self.bounds.iter().flat_map(|(bound, _)| {
            let patch = bound.patch.saturating_add(bound.pre.is_empty().into());
            [bound.clone(), Version::new(bound.major, bound.minor, patch)]
        });
        self.contains(&Version::new(0, 0, 0)) || candidates.any(|version| self.contains(&version))
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_any() {
            f.write_str("any version")
        } else {
            f.write_str(&self.written.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_mean_what_they_did_in_the_first_release() {
        for (constraint, inside, outside) in [
            ("1.2.3", "1.2.3+build", "1.2.4"),
            ("= v1.2", "1.2.0", "1.2.1"),
            (">= 2.7.0, < 3.0.0,", "2.38.0", "3.0.0"),
            (">1, != 2.1.0", "2.1.1", "2.1.0"),
            ("~> 1.2.3", "1.2.9", "1.3.0-rc1"),
            ("~> 1.2", "1.9.0", "2.0.0"),
            ("~> 1", "1.9.0", "0.9.0"),
            ("~> 3.0", "3.3.1-rc.01", "4.0.0-beta1"),
            ("3.3.1-rc.01", "3.3.1-rc.01", "3.3.1-rc.02"),
            ("< 3.0.1-rc1", "2.9.14", "3.0.1-rc2"),
        ] {
            let versions = Versions::parse(constraint).unwrap();
            assert!(versions.contains(&parse_version(inside).unwrap()), "{constraint} {inside}");
            assert!(!versions.contains(&parse_version(outside).unwrap()), "{constraint} {outside}");
        }
    }

    #[test]
    fn other_dialects_are_refused() {
        for text in ["", "^1.2", "1.x", ">= 1 < 2", "1.2.3.4", "1 || 2", "=> 1"] {
            assert_eq!(Versions::parse(text), None, "{text}");
        }
    }

    #[test]
    fn an_empty_range_is_told_from_a_narrow_one() {
        let possible = |text| Versions::parse(text).unwrap().is_satisfiable();
        assert!(possible("> 1.0.0, < 1.0.2") && possible("< 1") && possible("!= 0.0.0"));
        assert!(!possible(">= 2, < 2") && !possible("1.0.0, != 1.0.0"));
    }
}
