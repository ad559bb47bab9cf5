//! Lock entries that a plain `init` deletes, and how they are put back.
//!
//! Terraform 1.15 leaves an overridden provider out of the lock file unless the state has a
//! resource of it. Nothing in the CLI configuration can prevent that, and `init` starts no plugin.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::platform;
use crate::workspace::lock::{self, Lock};
use crate::workspace::{Flavor, Source, Survey, Version, Workspace, outline, package};

#[derive(Clone, Debug, PartialEq)]
pub struct LostLock {
    pub source: Source,
    pub version: String,
    pub evidence: Evidence,
    block: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// tfbrace saw the entry in this directory.
    Seen,
    Git,
    /// Only the package is left, so the checksums for other platforms are lost.
    Package,
}

impl fmt::Display for LostLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (provider, version) = (self.source.short(), &self.version);
        let from = match self.evidence {
            Evidence::Seen => "as it was last used here",
            Evidence::Git => "as Git has it",
            Evidence::Package => "from the package last installed here, with its checksum only",
        };
        write!(f, "put {provider} {version} back in the lock file, {from}")
    }
}

/// The lock entries that a plain `init` removed because of tfbrace's overrides.
pub fn lost_locks(workspace: &Workspace, cache: &Cache) -> Vec<LostLock> {
    Survey::of(workspace).map_or(vec![], |survey| lost(&survey, cache))
}

/// Call this before `init`, which would otherwise select the newest versions. Each returned
/// value displays as a sentence for the user.
pub fn restore_locks(workspace: &Workspace, cache: &Cache) -> io::Result<Vec<LostLock>> {
    let lost = lost_locks(workspace, cache);
    restore(&workspace.dir, &lost).map(|()| lost)
}

/// Call this after `init`, so that what it selected can be restored.
pub fn remember_locks(workspace: &Workspace, cache: &Cache) {
    if let Ok(survey) = Survey::of(workspace) {
        survey.locks.entries.keys().for_each(|source| remember(&survey, source, cache));
    }
}

#[derive(Serialize, Deserialize)]
struct SeenEntry {
    block: String,
    /// What Git had at the time. If that has changed, a checkout has replaced the entry since.
    in_git: Option<String>,
}

fn key(dir: &Path, source: &Source) -> Vec<u8> {
    let dir = platform::follow_links(dir);
    [source.to_string().as_bytes(), dir.as_os_str().as_encoded_bytes()].join(&0)
}

fn seen_entry(dir: &Path, source: &Source, cache: &Cache) -> Option<SeenEntry> {
    serde_json::from_slice(&cache.get("pin", &key(dir, source))?).ok()
}

fn is_at_risk(survey: &Survey, source: &Source) -> bool {
    survey.workspace.flavor == Flavor::Terraform && survey.guards_locked(source)
}

pub fn remember(survey: &Survey, source: &Source, cache: &Cache) {
    let (dir, lock) = (&survey.workspace.dir, survey.locks.entries.get(source));
    let Some(Lock { block, .. }) = lock.filter(|_| is_at_risk(survey, source)) else { return };
    if seen_entry(dir, source, cache).is_none_or(|seen| seen.block != *block) {
        let seen = SeenEntry { block: block.clone(), in_git: in_git(survey, source) };
        cache.put("pin", &key(dir, source), &serde_json::to_vec(&seen).unwrap_or_default());
    }
}

pub fn lost(survey: &Survey, cache: &Cache) -> Vec<LostLock> {
    let dir = &survey.workspace.dir;
    let is_missing = |it: &Source| !survey.locks.entries.contains_key(it) && is_at_risk(survey, it);
    // `init` leaves the file in place. Whoever deleted it wants new versions.
    if !survey.overrides.iter().any(|it| is_missing(&it.source))
        || !dir.join(lock::FILE_NAME).exists()
    {
        return vec![];
    }
    let missing = survey.workspace.required().into_iter().filter(is_missing);
    let entries = missing.filter_map(|source| {
        let in_git = in_git(survey, &source);
        let seen =
            seen_entry(dir, &source, cache).filter(|it| in_git.is_none() || it.in_git == in_git);
        let (block, evidence) = (seen.map(|seen| (seen.block, Evidence::Seen)))
            .or(in_git.map(|block| (block, Evidence::Git)))
            .or_else(|| Some((last_installed(survey, &source, cache)?, Evidence::Package)))?;
        let version = lock::parse(&block).ok()?.get(&source)?.version.to_string();
        Some(LostLock { source, version, evidence, block })
    });
    entries.collect()
}

/// The entry in Git's index, or else in its last commit.
fn in_git(survey: &Survey, source: &Source) -> Option<String> {
    let dir = &survey.workspace.dir;
    dir.ancestors().find(|folder| folder.join(".git").exists())?;
    ["", "HEAD"].into_iter().find_map(|revision| {
        let output = Command::new("git")
            .args(["cat-file", "blob", &format!("{revision}:./{}", lock::FILE_NAME)])
            .current_dir(dir)
            .stdin(Stdio::null())
            .output();
        let text = String::from_utf8(output.ok()?.stdout).ok()?;
        Some(lock::parse(&text).ok()?.remove(source)?.block)
    })
}

fn last_installed(survey: &Survey, source: &Source, cache: &Cache) -> Option<String> {
    let releases = fs::read_dir(survey.locks.packages.join(source.to_string())).ok()?.flatten();
    let packages = releases.filter_map(|release| {
        let version = Version::parse(release.file_name().to_str()?)?;
        let folder = survey.locks.packages_of(source, &version).into_iter().next()?;
        Some((release.metadata().ok()?.modified().ok()?, version.to_string(), folder))
    });
    let (_, version, folder) = packages.max()?;
    let hash = package::checksum(&folder, cache).ok()?;
    Some(format!(
        "provider \"{source}\" {{\n  version = \"{version}\"\n  hashes = [\n    \"{hash}\",\n  ]\n}}"
    ))
}

/// Writes the entries where the CLI had them: in order, with a blank line between.
pub fn restore(dir: &Path, entries: &[LostLock]) -> io::Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let file = dir.join(lock::FILE_NAME);
    let mut text = fs::read_to_string(&file)?;
    for entry in entries {
        let next = outline::items(&text).find_map(|item| {
            let source = Source::parse(item.names.get(1)?, Flavor::Terraform).ok()?;
            (source >= entry.source).then_some((source, item.span.start))
        });
        match next {
            // A parallel launch was quicker.
            Some((source, _)) if source == entry.source => {}
            Some((_, at)) => text.insert_str(at, &format!("{}\n\n", entry.block)),
            None => text += &format!("\n{}\n", entry.block),
        }
    }
    lock::parse(&text).map_err(io::Error::other)?;
    platform::replace_file(&file, text.as_bytes())
}
