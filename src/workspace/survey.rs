//! The providers of one CLI process, found and checked as that process would.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::backend::StateStore;
use super::config::Override;
use super::directory::Workspace;
use super::lock::{Lock, Locks};
use super::own_override::{self, Record};
use super::package;
use super::refusal::Refusal;
use super::requirements::{self, Requirement, Scope};
use super::source::Source;
use super::version::Version;
use crate::cache::Cache;

/// How many providers are hashed at once.
const THREADS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub source: Source,
    /// Known only for a locked provider.
    pub version: Option<String>,
    pub executable: PathBuf,
    /// A hash of the whole package if it is locked, and else of the executable alone, which may
    /// be a script that starts anything.
    pub digest: String,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Installed by `init`.
    Locked,
    /// The user's own `dev_overrides` entry.
    Override,
    /// Given to `tfbrace install --binary`.
    Binary,
}

impl Workspace {
    /// Resolves every locked or overridden provider in parallel, reading the configuration once. It refuses
    /// the provider that keeps the state, which must not be reattached.
    pub fn resolve_all(
        &self,
        cache: &Cache,
    ) -> Result<BTreeMap<Source, Result<Resolved, Refusal>>, Refusal> {
        if let Some(error) = self.config().unseen() {
            return Err(Refusal::Configuration(error));
        }
        let survey = &Survey::of(self)?;
        let sources = survey.providers();
        let resolved: Vec<_> = std::thread::scope(|scope| {
            let shares = sources.chunks(sources.len().div_ceil(THREADS).max(1));
            let jobs = Vec::from_iter(shares.map(|share| {
                let resolve = move |source| survey.resolve(source, true, cache);
                let job = move || Vec::from_iter(share.iter().map(resolve));
                (job, std::thread::Builder::new().spawn_scoped(scope, job))
            }));
            let outcomes = jobs.into_iter().flat_map(|(job, thread)| {
                thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(job)
            });
            outcomes.collect()
        });
        let mut all = BTreeMap::from_iter(sources.into_iter().zip(resolved));
        if let Some(StateStore { provider, .. }) = self.state_store()
            && let Some(outcome @ (Ok(_) | Err(Refusal::Constraint { .. }))) =
                all.get_mut(&provider)
        {
            *outcome = Err(Refusal::KeepsState { provider });
        }
        Ok(all)
    }
}

/// What has been read of a workspace.
pub struct Survey<'a> {
    pub workspace: &'a Workspace,
    pub overrides: Vec<Override>,
    pub locks: Locks,
    requirements: OnceLock<Vec<Requirement>>,
}

impl<'a> Survey<'a> {
    pub fn of(workspace: &'a Workspace) -> Result<Self, Refusal> {
        Ok(Self {
            workspace,
            overrides: workspace.config().overrides(&workspace.env),
            locks: Locks::read(&workspace.dir, &workspace.data_dir())?,
            requirements: OnceLock::new(),
        })
    }

    /// An override of tfbrace's counts only with a binary: else it says nothing of this directory.
    pub fn providers(&self) -> Vec<Source> {
        let overridden = self.overrides.iter().filter(|entry| {
            !own_override::is_override(&entry.folder)
                || Record::read(&entry.folder).is_some_and(|record| record.binary.is_some())
        });
        let overridden = overridden.map(|entry| &entry.source);
        let mut sources: Vec<_> = self.locks.entries.keys().chain(overridden).cloned().collect();
        sources.sort();
        sources.dedup();
        sources
    }

    /// Whether tfbrace's override is all that stands between the CLI and the locked provider.
    pub fn guards_locked(&self, source: &Source) -> bool {
        let entries = || self.overrides.iter().filter(|entry| entry.source == *source);
        entries().next().is_some()
            && entries().all(|entry| {
                own_override::is_override(&entry.folder)
                    && Record::read(&entry.folder).is_none_or(|record| record.binary.is_none())
            })
    }

    pub fn resolve(
        &self,
        source: &Source,
        check_constraints: bool,
        cache: &Cache,
    ) -> Result<Resolved, Refusal> {
        if let Some(overridden) = self.overridden(source, cache)? {
            return Ok(overridden);
        }
        let flavor = self.workspace.flavor;
        let not_locked = || Refusal::NotLocked { provider: source.clone(), flavor };
        let lock = self.locks.entries.get(source).ok_or_else(not_locked)?;
        if check_constraints && !self.locks.is_legacy {
            self.check_constraints(source, &lock.version)?;
        }
        self.installed(source, lock, cache)
    }

    /// The last entry wins, and one of tfbrace's without a binary passes on to the one before.
    fn overridden(&self, source: &Source, cache: &Cache) -> Result<Option<Resolved>, Refusal> {
        for entry in self.overrides.iter().rev().filter(|entry| entry.source == *source) {
            let folder = self.workspace.dir.join(&entry.folder);
            if own_override::is_override(&folder) {
                match Record::read(&folder).and_then(|record| record.binary) {
                    Some(binary) => return self.binary(source, &binary, cache).map(Some),
                    None => continue,
                }
            }
            let Some(executable) = package::executable(&folder, &source.type_name) else {
                return Err(Refusal::EmptyOverride { provider: source.clone(), folder });
            };
            if !own_override::is_tfbrace(&executable) {
                return unlocked(source, executable, Origin::Override, cache).map(Some);
            }
        }
        Ok(None)
    }

    pub fn binary(
        &self,
        source: &Source,
        binary: &Path,
        cache: &Cache,
    ) -> Result<Resolved, Refusal> {
        if !binary.is_file() || own_override::is_tfbrace(binary) {
            return Err(Refusal::BinaryGone { provider: source.clone(), binary: binary.into() });
        }
        unlocked(source, binary.into(), Origin::Binary, cache)
    }

    /// The first package that passes, or else what is wrong with the likeliest.
    fn installed(&self, source: &Source, lock: &Lock, cache: &Cache) -> Result<Resolved, Refusal> {
        let mut refusal = None;
        for folder in self.locks.packages_of(source, &lock.version) {
            match self.verify(source, lock, folder, cache) {
                Ok(resolved) => return Ok(resolved),
                Err(error) => drop(refusal.get_or_insert(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| self.not_installed(source, lock)))
    }

    fn verify(
        &self,
        source: &Source,
        lock: &Lock,
        folder: PathBuf,
        cache: &Cache,
    ) -> Result<Resolved, Refusal> {
        let executable = package::executable(&folder, &source.type_name);
        let executable = executable.ok_or_else(|| self.not_installed(source, lock))?;
        // A `zh:` hash is of the archive: it makes the check binding, and can never satisfy it.
        let binding = lock.hashes.iter().any(|h| h.starts_with("h1:") || h.starts_with("zh:"));
        let digest = match package::checksum(&folder, cache) {
            Ok(digest) if !binding || lock.hashes.contains(&digest) => digest,
            Ok(_) => return Err(Refusal::Checksum { folder, flavor: self.workspace.flavor }),
            // With nothing to compare, the CLI never opens the other files.
            Err(_) if !binding => executable_digest(&executable, cache)?,
            Err(error) => return Err(Refusal::Unreadable { path: folder, error }),
        };
        let (source, version) = (source.clone(), Some(lock.version.to_string()));
        Ok(Resolved { source, version, executable, digest, origin: Origin::Locked })
    }

    fn not_installed(&self, source: &Source, lock: &Lock) -> Refusal {
        let (provider, version) = (source.clone(), lock.version.to_string());
        Refusal::NotInstalled { provider, version, flavor: self.workspace.flavor }
    }

    fn requirements(&self) -> &[Requirement] {
        let Workspace { flavor, dir, .. } = self.workspace;
        self.requirements.get_or_init(|| {
            requirements::read(*flavor, dir, &self.workspace.data_dir(), Scope::Declared)
        })
    }

    fn check_constraints(&self, source: &Source, version: &Version) -> Result<(), Refusal> {
        let relevant = || self.requirements().iter().filter(|it| it.source == *source);
        let constraint = match relevant().find(|it| !it.allows(version)) {
            Some(Requirement { constraint, file, .. }) => {
                let file = file.strip_prefix(&self.workspace.dir).unwrap_or(file);
                format!("the constraint {constraint:?} in {}", file.display())
            }
            None if version.is_prerelease()
                && relevant().next().is_some()
                && !relevant().any(|it| it.names(version)) =>
            {
                "the constraints: a prerelease must be asked for by its exact version".into()
            }
            None => return Ok(()),
        };
        let (provider, flavor) = (source.clone(), self.workspace.flavor);
        Err(Refusal::Constraint { provider, version: version.to_string(), constraint, flavor })
    }
}

fn unlocked(
    source: &Source,
    executable: PathBuf,
    origin: Origin,
    cache: &Cache,
) -> Result<Resolved, Refusal> {
    let digest = executable_digest(&executable, cache)?;
    Ok(Resolved { source: source.clone(), version: None, executable, digest, origin })
}

fn executable_digest(executable: &Path, cache: &Cache) -> Result<String, Refusal> {
    let hash = package::file_hash(executable, cache)
        .map_err(|error| Refusal::Unreadable { path: executable.into(), error })?;
    Ok(format!("sha256:{hash}"))
}
