//! A provider's version and the constraints on it, as both CLIs' go-versions library reads them.
//!
//! That is not semantic versioning: leading zeros are valid, prereleases are ordered differently,
//! and `~> 3.0` admits `4.0.0-beta1`. The limits in rule files are `rules::Versions`.

use std::cmp::Ordering;
use std::fmt;

/// Build metadata counts for equality, and not for order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: String,
    metadata: String,
}

impl Version {
    /// Reads `1`, `1.2`, `1.2.3`, `1.2.3-rc.01` or `1.2.3+build`.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::parse_counting(text)?.0)
    }

    /// Also returns how many of the three numbers were written.
    fn parse_counting(text: &str) -> Option<(Self, usize)> {
        let (text, metadata) = split_off_label(text, '+')?;
        let (text, prerelease) = split_off_label(text, '-')?;
        let mut version =
            Self { numbers: [0; 3], prerelease: prerelease.into(), metadata: metadata.into() };
        for (index, number) in text.split('.').enumerate() {
            *version.numbers.get_mut(index)? = number.parse().ok()?;
        }
        Some((version, text.split('.').count()))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    fn precedence(&self, other: &Self) -> Ordering {
        let release = |version: &Self| (version.numbers, !version.is_prerelease());
        let order = release(self).cmp(&release(other));
        order.then_with(|| prerelease_key(&self.prerelease).cmp(prerelease_key(&other.prerelease)))
    }
}

fn split_off_label(text: &str, sign: char) -> Option<(&str, &str)> {
    let Some((rest, label)) = text.split_once(sign) else { return Some((text, "")) };
    let is_valid = label.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-');
    (is_valid && !label.is_empty()).then_some((rest, label))
}

/// A last part comes before any that has a successor, so `rc1` is older than `beta.1`. Then
/// numbers come before words, and shorter numbers before longer ones.
fn prerelease_key(label: &str) -> impl Iterator<Item = (bool, usize, &str)> {
    label.split_inclusive('.').map(|part| {
        let name = part.trim_end_matches('.');
        let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
        (name != part, if is_number { name.len() } else { usize::MAX }, name)
    })
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let labels = [('-', &self.prerelease), ('+', &self.metadata)];
        let mut labels = labels.iter().filter(|(_, label)| !label.is_empty());
        labels.try_for_each(|(sign, label)| write!(f, "{sign}{label}"))
    }
}

/// One of the comma-separated parts of a constraint, such as `>= 1.2`.
pub struct Term {
    operator: &'static str,
    bound: Version,
    numbers_written: usize,
}

impl Term {
    pub fn parse(text: &str) -> Option<Self> {
        let (operator, rest) = (["~>", ">=", "<=", "!=", ">", "<", "=", ""].into_iter())
            .find_map(|sign| Some((sign, text.trim().strip_prefix(sign)?)))?;
        let (bound, numbers_written) = Version::parse_counting(rest.trim_start())?;
        Some(Self { operator, bound, numbers_written })
    }

    /// A prerelease must also be named by some term of the whole configuration.
    pub fn allows(&self, version: &Version) -> bool {
        let order = version.precedence(&self.bound);
        match self.operator {
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            "~>" => order.is_ge() && version.precedence(&self.next_series()).is_lt(),
            "!=" => *version != self.bound,
            _ => *version == self.bound,
        }
    }

    pub fn names(&self, version: &Version) -> bool {
        matches!(self.operator, "" | "=") && self.allows(version)
    }

    fn next_series(&self) -> Version {
        let [major, minor, _] = self.bound.numbers;
        let numbers = match self.numbers_written {
            3 => [major, minor.saturating_add(1), 0],
            _ => [major.saturating_add(1), 0, 0],
        };
        Version { numbers, ..Version::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_spelt_as_its_package_folder_is() {
        for (text, spelt) in
            [("3.3.1-rc.01", "3.3.1-rc.01"), ("01.2-a..b+c-d", "1.2.0-a..b+c-d"), ("1", "1.0.0")]
        {
            assert_eq!(Version::parse(text).unwrap().to_string(), spelt);
        }
        for text in ["", "v1.0.0", "1.2.3.4", "1.x", "1.0.0-", "1.0.0-a/b", "1.+2", "1..2"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    #[test]
    fn terms_mean_what_they_do_to_the_clis() {
        for (term, inside, outside) in [
            ("~> 3.0", "4.0.0-beta1", "4.0.0"),
            ("~> 3", "3.9.0", "3.0.0-rc1"),
            ("~> 1.2.3", "1.3.0-rc1", "1.3.0"),
            ("1.2.3", "1.2.3", "1.2.3+build"),
            ("!= 1.2.3", "1.2.3+build", "1.2.3"),
            ("<=1.2.3", "1.2.3+build", "1.2.4"),
            ("> 1.0.0-rc1", "1.0.0-beta.1", "1.0.0-beta1"),
            ("> 1.0.0-rc.2", "1.0.0-rc.01", "1.0.0-rc.1"),
            ("< 1.0.0-rc.a", "1.0.0-rc.10", "1.0.0-rc.b"),
        ] {
            let allows = |text| Term::parse(term).unwrap().allows(&Version::parse(text).unwrap());
            assert!(allows(inside) && !allows(outside), "{term}");
        }
    }
}
