//! The folder of crash reports.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Report;
use super::root_module::{TERRAGRUNT_CACHE, outside_terragrunt_cache};
use crate::environment::Environment;

/// Past this, the oldest reports of the most frequent crash make room.
pub(super) const MAX_REPORTS: usize = 200;

/// Only tfbrace's own files, because `TFBRACE_CRASH_DIR` may name a folder with others in it.
const GITIGNORE: &str = "/.gitignore\n/????????????-????????T??????*.json\n";

static REPORT_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([0-9a-f]{12})-([0-9]{8}T[0-9]{6})(?:-([0-9]+))?\.json$")
        .expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder(PathBuf);

/// A report, and the file that holds it.
#[derive(Clone, Debug)]
pub struct Saved {
    pub file: PathBuf,
    pub report: Report,
}

impl Folder {
    /// Within the root module.
    pub const DEFAULT: &str = ".tfbrace/crashes";

    /// The folder for a CLI that works in `root_module`.
    pub fn locate(environment: &Environment, root_module: &Path) -> Self {
        let chosen = environment.get("TFBRACE_CRASH_DIR").map(Path::new);
        let home = outside_terragrunt_cache(root_module);
        Self(home.join(chosen.unwrap_or(Path::new(Self::DEFAULT))))
    }

    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// The folders that exist for `top` and for the root modules below it, such as terragrunt's units.
    pub fn at_and_below(environment: &Environment, top: &Path) -> Vec<Self> {
        let own = Self::locate(environment, top);
        let chosen = environment.get("TFBRACE_CRASH_DIR").map(Path::new);
        if chosen.is_some_and(Path::is_absolute) && own.0.try_exists().unwrap_or(true) {
            return vec![own];
        }
        let walk =
            walkdir::WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(|entry| {
                let is_packed = [".git", ".terraform", TERRAGRUNT_CACHE]
                    .map(OsStr::new)
                    .contains(&entry.file_name());
                entry.depth() == 0 || !is_packed && !entry.file_type().is_file()
            });
        let names = [chosen, Some(Path::new(Self::DEFAULT))];
        let folders =
            walk.flatten().flat_map(|entry| names.map(|name| Some(entry.path().join(name?))));
        // If `.tfbrace` cannot be looked into, the folder is kept, so that reading it fails aloud.
        let may_exist = |folder: &PathBuf| {
            let is_ours =
                || folder.parent().is_some_and(|it| it.ends_with(".tfbrace") && it.exists());
            folder.try_exists().unwrap_or_else(|_| is_ours())
        };
        let all: BTreeSet<_> = folders.flatten().chain([own.0]).filter(may_exist).collect();
        all.into_iter().map(Self).collect()
    }

    /// A report's file name, without the serial number and `.json`.
    pub fn stem_for(report: &Report) -> String {
        format!("{}-{}", report.fingerprint, report.time.strftime("%Y%m%dT%H%M%S"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes the report whole or not at all, readable by the user alone, and returns its file.
    pub fn save(&self, report: &Report) -> io::Result<PathBuf> {
        crate::platform::create_private_folder(&self.0)?;
        self.write_new(GITIGNORE.as_bytes(), [".gitignore".to_owned()])?;

        let mut json = serde_json::to_vec_pretty(report)?;
        json.push(b'\n');
        let stem = Self::stem_for(report);
        let names = (1u32..).map(|n| match n {
            1 => format!("{stem}.json"),
            n => format!("{stem}-{n}.json"),
        });
        let file = self.write_new(&json, names)?.ok_or(io::ErrorKind::AlreadyExists)?;
        if let Err(error) = self.prune(&file) {
            tracing::debug!(%error, "old crash reports were not removed");
        }
        Ok(file)
    }

    /// Every report that this release can read, oldest first. A missing folder has none.
    pub fn load(&self) -> io::Result<Vec<Saved>> {
        let files =
            self.files()?.into_iter().filter(|f| f.extension().is_some_and(|e| e == "json"));
        let mut all: Vec<_> = files.filter_map(read).collect();
        all.sort_by_key(|saved| saved.report.time);
        Ok(all)
    }

    /// Takes the first name that is free.
    fn write_new(
        &self,
        content: &[u8],
        names: impl IntoIterator<Item = String>,
    ) -> io::Result<Option<PathBuf>> {
        let free = names.into_iter().map(|name| self.0.join(name)).filter(|file| !file.exists());
        for file in free {
            let mut temporary = tempfile::NamedTempFile::new_in(&self.0)?;
            temporary.write_all(content)?;
            match temporary.persist_noclobber(&file) {
                Ok(_) => return Ok(Some(file)),
                Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(failure) => return Err(failure.error),
            }
        }
        Ok(None)
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.map(|entry| Ok(entry?.path())).collect(),
        }
    }

    /// Keeps `newest`, and the last report of every fingerprint.
    fn prune(&self, newest: &Path) -> io::Result<()> {
        let mut crashes = BTreeMap::<String, Vec<_>>::new();
        for file in self.files()? {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let Some(parts) = REPORT_NAME.captures(&name) else { continue };
            let serial = parts.get(3).and_then(|n| n.as_str().parse::<u32>().ok());
            let age = (file == newest, parts[2].to_owned(), serial);
            crashes.entry(parts[1].to_owned()).or_default().push((age, file));
        }
        let mut excess = crashes.values().map(Vec::len).sum::<usize>().saturating_sub(MAX_REPORTS);
        crashes.values_mut().for_each(|files| files.sort_by(|a, b| b.cmp(a)));
        while excess > 0 {
            let fullest = crashes.values_mut().filter(|f| f.len() > 1).max_by_key(|f| f.len());
            let Some((_, oldest)) = fullest.and_then(Vec::pop) else { break };
            if let Some(ours) = read(oldest) {
                fs::remove_file(ours.file)?;
            }
            excess -= 1;
        }
        Ok(())
    }
}

fn read(file: PathBuf) -> Option<Saved> {
    // Opening a pipe would block, and no report comes near this size.
    let metadata = fs::metadata(&file).ok()?;
    if !metadata.is_file() || metadata.len() > 64 << 20 {
        return None;
    }
    let report = Report::parse(&fs::read(&file).ok()?)
        .inspect_err(|error| tracing::debug!(%error, file = %file.display(), "skipped"))
        .ok()?;
    Some(Saved { file, report })
}
