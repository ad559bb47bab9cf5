//! The committed list of crashes that do not fail the gate.
//!
//! ```text
//! version 1
//! # hashicorp/vault 5.9.0 crashed in vault.expandAuthMethodTune
//! 3f9a1c07b2de Reported upstream; the rule in .tfbrace.hcl avoids it.
//! ```

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::Group;
use super::escape::one_line;

pub(super) const FILE_NAME: &str = ".tfbrace-known-crashes";
const VERSION: u64 = 1;
const MAX_SIZE: u64 = 16 << 20;
const HEADING: &str =
    "# Crashes that `tfbrace triage` lets pass: a fingerprint and a reason on each line.";

#[derive(Default)]
pub struct KnownCrashes {
    /// The file as it was, so that an update keeps its comments and its order.
    text: String,
    has_version: bool,
    reasons: HashMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum KnownCrashesError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is over the limit of 16 MiB")]
    TooLarge,
    #[error("it has version {0}; a newer tfbrace is needed to read it")]
    Newer(u64),
    #[error("line {0}: expected `version {VERSION}` before the first crash")]
    NoVersion(usize),
    #[error("line {0}: expected a fingerprint of 12 hex digits, and then a reason")]
    NoFingerprint(usize),
    #[error("line {0}: say after the fingerprint why this crash may pass")]
    NoReason(usize),
}

impl KnownCrashes {
    /// The nearest list from `folder` up to the repository's root, or else where a new one goes.
    pub fn locate(folder: &Path) -> PathBuf {
        let root = crate::crash::root_module::repository(folder).unwrap_or(folder);
        let within = folder.ancestors().take_while(|folder| folder.starts_with(root));
        let mut lists = within.map(|folder| folder.join(FILE_NAME));
        lists.find(|list| list.exists()).unwrap_or_else(|| root.join(FILE_NAME))
    }

    pub fn load(path: &Path) -> Result<Self, KnownCrashesError> {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let mut text = String::new();
        let mut file = decoder.strip_bom(true).build(File::open(path)?).take(MAX_SIZE);
        if file.read_to_string(&mut text)? as u64 == MAX_SIZE {
            return Err(KnownCrashesError::TooLarge);
        }
        Self::parse(text)
    }

    fn parse(text: String) -> Result<Self, KnownCrashesError> {
        let mut list = Self::default();
        let lines = text.split('\n').flat_map(|line| line.trim_end().split('\r'));
        for (number, line) in (1..).zip(lines.map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let is_separator = |c: char| c.is_whitespace() || ":=,#".contains(c);
            let (word, rest) = line.split_once(is_separator).unwrap_or((line, ""));
            let (word, rest) = (word.to_ascii_lowercase(), rest.trim_start_matches(is_separator));
            if word == "version" {
                match rest.split(is_separator).next().and_then(|version| version.parse().ok()) {
                    Some(VERSION) => list.has_version = true,
                    Some(newer @ 2..) => return Err(KnownCrashesError::Newer(newer)),
                    _ => return Err(KnownCrashesError::NoVersion(number)),
                }
            } else if !list.has_version {
                return Err(KnownCrashesError::NoVersion(number));
            } else if word.len() != 12 || !word.bytes().all(|b| b.is_ascii_hexdigit()) {
                return Err(KnownCrashesError::NoFingerprint(number));
            } else if rest.is_empty() {
                return Err(KnownCrashesError::NoReason(number));
            } else {
                list.reasons.insert(word, rest.to_owned());
            }
        }
        Ok(Self { text, ..list })
    }

    pub fn reason(&self, fingerprint: &str) -> Option<&str> {
        self.reasons.get(fingerprint).map(String::as_str)
    }

    /// Appends the groups. The comment above each leaves out the message, which may hold a value.
    pub fn with(self, groups: &[&Group], reason: &str) -> Result<Self, KnownCrashesError> {
        let mut text = self.text;
        let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push_str(end);
        }
        if !self.has_version {
            text.extend([HEADING, end, &format!("version {VERSION}"), end]);
        }
        for group in groups {
            let place =
                group.place().map_or("with no trace".to_owned(), |place| format!("in {place}"));
            let about = one_line(&format!("# {} crashed {place}", group.program()));
            text.extend([
                end,
                &about,
                end,
                &one_line(&group.fingerprint),
                " ",
                &one_line(reason),
                end,
            ]);
        }
        Self::parse(text)
    }

    /// Replaces the file whole or not at all.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        // Creating it first gives a new file the usual permissions, and finds a link's target.
        let permissions =
            File::options().append(true).create(true).open(path)?.metadata()?.permissions();
        let path = path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(self.text.as_bytes())?;
        file.as_file().set_permissions(permissions)?;
        file.persist(&path)?;
        Ok(())
    }
}
