//! The private folder of one `tfbrace run`: the stand-ins for `PATH`, and a file per CLI process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;

use crate::environment::{Environment, RUN_VARIABLE};
use crate::platform;
use crate::workspace::Flavor;

const GUARDS: &str = "guards";

pub struct Session(TempDir);

impl Session {
    /// Puts the stand-ins first in `env`'s `PATH`.
    pub fn begin(env: &mut Environment) -> anyhow::Result<Self> {
        let session = Self(private_dir()?);
        let bin = session.dir().join("bin");
        fs::create_dir(&bin)?;
        fs::create_dir(session.dir().join(GUARDS))?;
        // Wrappers choose a CLI by what they find, so one that is not installed gets no stand-in.
        for flavor in
            Flavor::ALL.into_iter().filter(|flavor| real_clis(*flavor, env).next().is_some())
        {
            platform::link(&std::env::current_exe()?, &bin.join(flavor.command()))?;
        }
        *env = env.without_own_traces();
        if let Some(path) = env.get("PATH") {
            env.set(
                "PATH",
                std::env::join_paths([bin].into_iter().chain(std::env::split_paths(path)))?,
            );
        }
        env.set(RUN_VARIABLE, session.dir());
        Ok(session)
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn saw_cli(&self) -> bool {
        guard_files(self.dir()).next().is_some()
    }
}

/// Every program of this name in `PATH` that is not tfbrace.
pub fn real_clis(flavor: Flavor, env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize).ok();
    let found = which::which_in_all(flavor.command(), env.get("PATH").map(OsString::from), ".");
    let is_stand_in = move |path: &PathBuf| {
        let is_in_session = path.ancestors().nth(2).is_some_and(platform::is_private_dir);
        is_in_session || path.canonicalize().ok() == own
    };
    found.into_iter().flatten().filter(move |path| !is_stand_in(path))
}

pub fn private_dir() -> anyhow::Result<TempDir> {
    platform::private_dir()
        .context("cannot make a temporary folder. Set TMPDIR to one that is writable")
}

/// Tells the `tfbrace run` above that this process stands in for a CLI, until the file is closed.
pub fn register(session: &Path) -> Option<File> {
    let file = File::create(session.join(GUARDS).join(std::process::id().to_string())).ok()?;
    file.lock().ok().map(|()| file)
}

/// The IDs of the stand-ins that are still running.
pub fn live_guards(session: &Path) -> Vec<u32> {
    let is_held = |path: &PathBuf| {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    };
    guard_files(session)
        .filter(is_held)
        .filter_map(|path| path.file_name()?.to_str()?.parse().ok())
        .collect()
}

fn guard_files(session: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(session.join(GUARDS)).into_iter().flatten().flatten().map(|entry| entry.path())
}
