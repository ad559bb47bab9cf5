//! The versions and checksums that `init` selected.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::refusal::Refusal;
use super::source::{Flavor, Source};
use super::version::Version;
use super::{outline, small_file};
use crate::platform;

pub const FILE_NAME: &str = ".terraform.lock.hcl";
/// What Terraform 0.13 has instead, in the data folder.
pub const SELECTIONS: &str = "plugins/selections.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    pub version: Version,
    pub hashes: Vec<String>,
    /// The entry as it is written.
    pub block: String,
}

pub struct Locks {
    pub entries: BTreeMap<Source, Lock>,
    /// Where the packages are, as `HOST/NAMESPACE/TYPE/VERSION/PLATFORM`.
    pub packages: PathBuf,
    /// Whether the entries are Terraform 0.13's, which has no lock file.
    pub is_legacy: bool,
}

impl Locks {
    pub fn read(dir: &Path, data_dir: &Path) -> Result<Self, Refusal> {
        if let Some(entries) = load(&dir.join(FILE_NAME), parse)? {
            return Ok(Self { entries, packages: data_dir.join("providers"), is_legacy: false });
        }
        Ok(match load(&data_dir.join(SELECTIONS), parse_selections)? {
            Some(entries) => Self { entries, packages: data_dir.join("plugins"), is_legacy: true },
            None => {
                let packages = data_dir.join("providers");
                Self { entries: BTreeMap::new(), packages, is_legacy: false }
            }
        })
    }

    /// The release's package for each platform, the likeliest first. An emulator can run a CLI of
    /// any processor, as it must for a provider that was never built for this one.
    pub fn packages_of(&self, source: &Source, version: &Version) -> Vec<PathBuf> {
        let names = [&source.host, &source.namespace, &source.type_name, &version.to_string()];
        let release = self.packages.join(PathBuf::from_iter(names));
        let usual = platform::package_platforms();
        let system = |name: &str| Some(name.split_once('_')?.0.to_owned());
        let names = std::fs::read_dir(&release).into_iter().flatten().flatten();
        let mut names = Vec::from_iter(names.filter_map(|it| it.file_name().into_string().ok()));
        names.retain(|name| usual.iter().any(|it| system(it) == system(name)));
        names.sort_by_key(|name| usual.iter().position(|it| it == name).unwrap_or(usual.len()));
        names.iter().map(|name| release.join(name)).filter(|folder| folder.is_dir()).collect()
    }
}

type Parsed = Result<BTreeMap<Source, Lock>, String>;

fn load(file: &Path, parse: fn(&str) -> Parsed) -> Result<Option<BTreeMap<Source, Lock>>, Refusal> {
    let parsed = match small_file::read(file) {
        Ok(bytes) => parse(&String::from_utf8_lossy(&bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => Err(error.to_string()),
    };
    parsed.map(Some).map_err(|reason| Refusal::LockFile { file: file.into(), reason })
}

pub fn parse(text: &str) -> Parsed {
    if text.contains('\0') {
        return Err("it is not UTF-8 text".into());
    }
    if let Some(index) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
        return Err(format!("line {} starts a merge conflict", index + 1));
    }
    let mut entries = BTreeMap::new();
    for block in outline::items(text) {
        let ["provider", address] = block.names[..] else { continue };
        let invalid = |what| {
            let line = text[..block.span.start].matches('\n').count() + 1;
            format!("the entry on line {line} has {what}")
        };
        let source = Source::parse(address, Flavor::Terraform);
        let source = source.map_err(|_| invalid("an invalid address"))?;
        let version = block.attribute("version").and_then(outline::literal);
        let version = version.and_then(Version::parse);
        let hashes = block.attribute("hashes").map_or(Some(vec![]), outline::literals);
        let lock = Lock {
            block: text[block.span.clone()].into(),
            version: version.ok_or_else(|| invalid("no valid version"))?,
            hashes: Vec::from_iter(
                hashes.ok_or_else(|| invalid("invalid hashes"))?.into_iter().map(Into::into),
            ),
        };
        if entries.insert(source, lock).is_some() {
            return Err(invalid("the address of an earlier one"));
        }
    }
    let is_odd = |line: &str| line.contains(|c: char| c.is_control() && c != '\t');
    match text.lines().position(is_odd).filter(|_| entries.is_empty()) {
        Some(index) => {
            Err(format!("line {} has a lone CR or another control character", index + 1))
        }
        None => Ok(entries),
    }
}

fn parse_selections(text: &str) -> Parsed {
    #[derive(Deserialize)]
    struct Selection {
        version: String,
        hash: String,
    }
    let selections: BTreeMap<String, Selection> =
        serde_json::from_str(text).map_err(|error| error.to_string())?;
    let entries = selections.into_iter().map(|(address, selection)| {
        let version = Version::parse(&selection.version)?;
        let source = Source::parse(&address, Flavor::Terraform).ok()?;
        Some((source, Lock { version, hashes: vec![selection.hash], block: String::new() }))
    });
    entries.collect::<Option<_>>().ok_or_else(|| "an address or a version is invalid".into())
}
