//! Changes a rule file, and leaves every other byte of it as it is.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek as _, Write as _};
use std::path::{Path, PathBuf};

use super::proposal::Proposal;
use super::version_limit::VersionLimit;
use crate::rules::{RuleError, Rules, read_text};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("nothing was written, because the rule file would not be valid:\n{0}")]
    Invalid(RuleError),
    #[error("cannot write {}: {error}", file.display())]
    Io { file: PathBuf, error: io::Error },
}

/// What is to be done to one file.
#[derive(Debug, Default)]
pub struct FileChange {
    /// These go at its end.
    pub added: Vec<Proposal>,
    pub lifted: Vec<VersionLimit>,
}

impl FileChange {
    /// Keeps the file's encoding, line ends, owner and mode, and follows a link to it.
    pub fn write(&self, file: &Path) -> Result<(), WriteError> {
        let existed = file.exists();
        let old = if existed { read_text(file).map_err(WriteError::Invalid)? } else { "".into() };
        let new = self.text_after(&old);
        let kept = String::from_utf8_lossy(&self.kept(old.as_bytes(), b"\n")).into_owned();
        Rules::parse(&file.display().to_string(), &(kept + &new)).map_err(WriteError::Invalid)?;

        let write = || {
            let mut out = OpenOptions::new().create(true).truncate(false).write(true).open(file)?;
            let before = fs::read(file)?;
            let encode = |text: &str| match before.first_chunk() {
                Some([0xff, 0xfe]) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                Some([0xfe, 0xff]) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => text.as_bytes().to_vec(),
            };
            let after = [self.kept(&before, &encode("\n")), encode(&new)].concat();
            overwrite(&mut out, &after).inspect_err(|_| {
                // Half a rule would stop every command.
                _ = if existed { overwrite(&mut out, &before) } else { fs::remove_file(file) };
            })
        };
        write().map_err(|error| WriteError::Io { file: file.to_owned(), error })
    }

    /// The added rules, to follow `old`.
    fn text_after(&self, old: &str) -> String {
        let gap = match old.replace('\r', "") {
            text if text.is_empty() || text.ends_with("\n\n") || self.added.is_empty() => "",
            text if text.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        let blocks: Vec<_> = self.added.iter().map(Proposal::text).collect();
        let new = format!("{gap}{}", blocks.join("\n"));
        if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new }
    }

    /// `bytes` without the lifted limits. `line_feed` is one code unit of their encoding.
    fn kept(&self, bytes: &[u8], line_feed: &[u8]) -> Vec<u8> {
        let removed: BTreeSet<_> = self.lifted.iter().flat_map(|limit| &limit.lines).collect();
        let (mut kept, mut line) = (Vec::new(), 0);
        for unit in bytes.chunks(line_feed.len()) {
            if !removed.contains(&line) {
                kept.extend(unit);
            }
            line += usize::from(unit == line_feed);
        }
        kept
    }
}

/// The file is never emptied first, so that a full disk cannot cost what was in it.
fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}
