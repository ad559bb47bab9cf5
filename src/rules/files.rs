//! Finds and reads the user's rule files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;

use super::error::{Mistake, RuleError};
use crate::crash::root_module::{outside_terragrunt_cache, repository};

pub const FILE_NAME: &str = ".tfbrace.hcl";

const MAX_BYTES: u64 = 1 << 20;

/// The user's own directory for the root module in `dir`. Terragrunt runs the CLI in a throwaway
/// copy, which may be a clone of someone else's repository.
pub fn home(dir: &Path) -> PathBuf {
    outside_terragrunt_cache(crate::platform::real_path(dir).as_deref().unwrap_or(dir))
}

/// The rule files of the root module in `dir`, nearest first.
pub fn find_files(dir: &Path) -> Vec<PathBuf> {
    let home = home(dir);
    let top = repository(&home).unwrap_or(&home);
    (home.ancestors().take_while(|dir| dir.starts_with(top)))
        .map(|dir| dir.join(FILE_NAME))
        // A broken link counts, so that reading it fails and its rules are not silently missed.
        .filter(|file| file.symlink_metadata().is_ok())
        .collect()
}

/// The text of a rule file in UTF-8 or, with a byte order mark, UTF-16.
pub fn read_text(file: &Path) -> Result<String, RuleError> {
    let read = || {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > MAX_BYTES {
            return Err(io::Error::other("it is larger than 1 MiB"));
        }
        let mut bytes = Vec::new();
        DecodeReaderBytes::new(File::open(file)?).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().map_err(|error: io::Error| {
        let message = format!("cannot read {}: {error}", file.display());
        Mistake::new(message, "repair the file, or remove it to run without its rules").into()
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn found(entries: &[&str], module: &str) -> Vec<String> {
        let temporary = tempfile::tempdir().unwrap();
        let root = crate::platform::real_path(temporary.path()).unwrap();
        fs::create_dir_all(root.join(module)).unwrap();
        for entry in entries {
            fs::write(root.join(entry), "").unwrap();
        }
        let relative = |file: &PathBuf| {
            file.parent().unwrap().strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/")
        };
        find_files(&root.join(module)).iter().map(relative).collect()
    }

    #[test]
    fn the_search_ends_at_the_root_of_the_repository() {
        let entries = [".tfbrace.hcl", "repo/.git", "repo/.tfbrace.hcl", "repo/a/b/.tfbrace.hcl"];
        assert_eq!(found(&entries, "repo/a/b"), ["repo/a/b", "repo"]);
    }

    #[test]
    fn outside_a_repository_only_the_module_counts() {
        assert_eq!(found(&["a/.tfbrace.hcl", "a/b/.tfbrace.hcl"], "a/b"), ["a/b"]);
    }

    #[test]
    fn a_terragrunt_copy_belongs_to_the_repository_that_holds_the_cache() {
        let copy = "repo/live/.terragrunt-cache/x/y";
        let (clone, foreign) = (format!("{copy}/.git"), format!("{copy}/.tfbrace.hcl"));
        assert_eq!(found(&["repo/.git", "repo/.tfbrace.hcl", &clone, &foreign], copy), ["repo"]);
    }
}
