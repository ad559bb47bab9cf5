//! A start of tfbrace by the CLI, under a provider's name.

use std::path::{Path, PathBuf};

use super::lost_locks::{self, Evidence};
use super::store;
use crate::cache::Cache;
use crate::environment::Environment;
use crate::platform;
use crate::workspace::own_override::{self, Record};
use crate::workspace::{Flavor, Refusal, Resolved, Source, Survey, Workspace, package};

pub struct Launch {
    path: PathBuf,
    record: Option<Record>,
}

/// What is known of the CLI process that launched tfbrace.
pub struct Caller {
    pub flavor: Option<Flavor>,
    pub executable: PathBuf,
    /// Its `-chdir`, or an empty path.
    pub chdir: PathBuf,
    pub saves_plan: bool,
    /// Whether it holds the lock file to the version constraints of its directory.
    pub checks_constraints: bool,
}

impl Launch {
    /// `None` unless `argv0` is named as a provider is.
    pub fn detect(argv0: &Path) -> Option<Self> {
        package::type_of(argv0)?;
        Some(Self { path: argv0.into(), record: argv0.parent().and_then(Record::read) })
    }

    /// The provider that this launch stands for in the current directory, checked as the CLI
    /// would have. If tfbrace was upgraded since `install`, the new one takes this process over,
    /// so call this before anything else is started.
    pub fn resolve(
        &self,
        caller: &Caller,
        env: &Environment,
        cache: &Cache,
    ) -> Result<(Workspace, Resolved), Refusal> {
        self.hand_over_to_upgrade(env)?;
        let dir = std::env::current_dir()
            .map_err(|error| Refusal::Unreadable { path: ".".into(), error })?;
        let mut workspace = Workspace {
            flavor: Flavor::Terraform,
            launch_dir: launch_dir(&dir, &caller.chdir, env),
            dir,
            env: env.clone(),
        };
        workspace.flavor =
            caller.flavor.or_else(|| workspace.locked_by()).unwrap_or(Flavor::Terraform);
        workspace.confirm_flavor(&caller.executable);

        let mut survey = Survey::of(&workspace)?;
        let source = self.source(workspace.flavor, &survey.providers())?;
        if let Some(binary) = self.record.as_ref().and_then(|record| record.binary.as_ref()) {
            let resolved = survey.binary(&source, binary, cache)?;
            return Ok((workspace, resolved));
        }
        if !survey.locks.entries.contains_key(&source) {
            mend_lock_file(&survey, &source, caller.saves_plan, cache)?;
            survey = Survey::of(&workspace)?;
        }
        let resolved = survey.resolve(&source, caller.checks_constraints, cache)?;
        lost_locks::remember(&survey, &source, cache);
        Ok((workspace, resolved))
    }

    fn source(&self, flavor: Flavor, known: &[Source]) -> Result<Source, Refusal> {
        let unknown = || Refusal::UnknownLaunch { path: self.path.clone() };
        if let Some(record) = &self.record {
            return Source::parse(&record.source, flavor).map_err(|_| unknown());
        }
        let type_name = package::type_of(&self.path);
        let mut alike = known.iter().filter(|source| Some(&*source.type_name) == type_name);
        alike.next().filter(|_| alike.next().is_none()).cloned().ok_or_else(unknown)
    }

    /// The override holds a hard link or a copy, not a symbolic link, so that something is left to
    /// explain itself when tfbrace is moved.
    pub fn hand_over_to_upgrade(&self, env: &Environment) -> Result<(), Refusal> {
        let (Some(record), Ok(own)) = (&self.record, std::env::current_exe()) else {
            return Ok(());
        };
        // Only the override's own copy hands over, so this cannot loop.
        if !own.parent().is_some_and(own_override::is_override) {
            return Ok(());
        }
        let current = store::find_tfbrace(record, env)?;
        if !own_override::is_same_build(&own, &current) {
            let mut command = std::process::Command::new(&current);
            platform::rename(&mut command, &self.path);
            let error = platform::exec(&mut command).err();
            tracing::debug!(?error, "serving with the installed copy");
        }
        Ok(())
    }
}

/// Where the CLI was started, given that `chdir` took it to `dir`. A shell's `PWD` says so, but
/// another program that starts the CLI leaves that variable as it found it.
fn launch_dir(dir: &Path, chdir: &Path, env: &Environment) -> PathBuf {
    let pwd = env.get("PWD").map(Path::new);
    let leads_here = |start: &&Path| {
        platform::directory_after_entering(&start.join(chdir)).is_ok_and(|end| end == dir)
    };
    pwd.into_iter().chain(dir.ancestors()).find(leads_here).unwrap_or(dir).into()
}

/// Undoes what a plain `init` did to the lock file, where the lost entries are known exactly.
fn mend_lock_file(
    survey: &Survey,
    source: &Source,
    saves_plan: bool,
    cache: &Cache,
) -> Result<(), Refusal> {
    let mut lost = lost_locks::lost(survey, cache);
    let Some(own) = lost.iter().find(|entry| entry.source == *source).cloned() else {
        return Ok(());
    };
    let (provider, version) = (own.source.clone(), own.version.clone());
    lost.retain(|entry| entry.evidence != Evidence::Package);
    if !lost.contains(&own) || lost_locks::restore(&survey.workspace.dir, &lost).is_err() {
        return Err(Refusal::LockLost { provider, version });
    }
    // The CLI has read the file already, and would save a plan that disagrees with it.
    if saves_plan { Err(Refusal::LockRestored { provider, version }) } else { Ok(()) }
}
