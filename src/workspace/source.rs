//! The two CLIs, and the addresses of providers.

use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Flavor {
    Terraform,
    OpenTofu,
}

impl Flavor {
    pub const ALL: [Self; 2] = [Self::Terraform, Self::OpenTofu];

    /// Judges by the file's name, which may carry a version, as in `terraform_1.5.7`.
    pub fn of_program(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?.to_ascii_lowercase();
        match name.split(|c: char| !c.is_ascii_alphabetic()).next()? {
            "terraform" => Some(Self::Terraform),
            "tofu" | "opentofu" => Some(Self::OpenTofu),
            _ => None,
        }
    }

    /// Judges by the main package that Go recorded in the file. That reads all of it.
    pub fn of_build(program: &Path) -> Option<Self> {
        let packages =
            ["path\tgithub.com/hashicorp/terraform\n", "path\tgithub.com/opentofu/opentofu/"];
        let search = aho_corasick::AhoCorasick::new(packages).ok()?;
        let found = search.stream_find_iter(std::fs::File::open(program).ok()?).next()?.ok()?;
        Self::ALL.get(found.pattern().as_usize()).copied()
    }

    pub fn command(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }

    pub fn default_host(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        })
    }
}

/// A provider's full address, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub host: String,
    pub namespace: String,
    pub type_name: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a provider source. Write NAMESPACE/TYPE or HOST/NAMESPACE/TYPE, as in `required_providers`"
)]
pub struct InvalidSource(String);

impl Source {
    /// Reads `[[HOST/]NAMESPACE/]TYPE`, with the CLI's defaults for what is left out.
    pub fn parse(text: &str, flavor: Flavor) -> Result<Self, InvalidSource> {
        let lower = text.to_lowercase();
        let (host, namespace, type_name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [type_name] => (flavor.default_host(), "hashicorp", type_name),
            [namespace, type_name] => (flavor.default_host(), namespace, type_name),
            [host, namespace, type_name] => (host, namespace, type_name),
            _ => return Err(InvalidSource(text.into())),
        };
        let host = host.strip_suffix(":443").unwrap_or(host);
        let (domain, port) = host.split_once(':').unwrap_or((host, "443"));
        let valid = port.parse::<u16>().is_ok()
            && domain.split('.').all(is_label)
            && is_label(&namespace.replace('_', "-"))
            && is_label(type_name)
            && !type_name.starts_with("terraform-");
        if !valid {
            return Err(InvalidSource(text.into()));
        }
        Ok(Self { host: host.into(), namespace: namespace.into(), type_name: type_name.into() })
    }

    pub fn is_public(&self) -> bool {
        Flavor::ALL.iter().any(|flavor| flavor.default_host() == self.host)
    }

    /// The provider of `terraform_data`, which is part of the CLI.
    pub fn is_built_in(&self) -> bool {
        self.host == "terraform.io" || self.short() == "hashicorp/terraform"
    }

    /// The shortest address that means this provider to the given CLI.
    pub fn key(&self, flavor: Flavor) -> String {
        if self.host == flavor.default_host() { self.short() } else { self.to_string() }
    }

    /// The address as people write it: without the host of a public registry.
    pub fn short(&self) -> String {
        crate::crash::short_source(&self.to_string()).into()
    }
}

fn is_label(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.chars().all(|c| c.is_alphanumeric() || c == '-')
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.type_name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_completed_and_normalised() {
        for (text, flavor, full) in [
            ("AWS", Flavor::Terraform, "registry.terraform.io/hashicorp/aws"),
            ("DataDog/datadog", Flavor::OpenTofu, "registry.opentofu.org/datadog/datadog"),
            ("Example.COM:443/a__b/c-d", Flavor::OpenTofu, "example.com/a__b/c-d"),
            ("localhost:8443/a/b", Flavor::Terraform, "localhost:8443/a/b"),
        ] {
            assert_eq!(Source::parse(text, flavor).unwrap().to_string(), full);
        }
    }

    #[test]
    fn nothing_that_could_leave_a_folder_or_a_string_is_a_source() {
        for text in ["", "a/", "../a/b", "a/../b", "a/b/c/d", "a/b\"", "a/$b", "a.b/c", "a/b c"] {
            assert!(Source::parse(text, Flavor::Terraform).is_err(), "{text}");
        }
    }
}
