//! The private folder of one `tfbrace run`: the stand-ins for `PATH`, and a file per CLI process.

use std::env::consts::EXE_EXTENSION;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::notice::say;
use crate::environment::{Environment, RUN_VARIABLE};
use crate::platform::{self, PrivateDir};
use crate::workspace::Flavor;

const STAND_INS: &str = "stand-ins";

pub struct Session(PrivateDir);

impl Session {
    /// Puts the stand-ins first in `env`'s `PATH`.
    pub fn begin(env: &mut Environment) -> anyhow::Result<Self> {
        let session = Self(private_dir()?);
        session.link_stand_ins(env).context("tfbrace cannot write to its temporary folder")?;
        env.leave_run();
        if let Some(path) = env.get("PATH") {
            let folders =
                [session.dir().join("bin")].into_iter().chain(std::env::split_paths(path));
            env.set("PATH", std::env::join_paths(folders)?);
        }
        env.set(RUN_VARIABLE, session.dir());
        Ok(session)
    }

    pub fn is_under_one(env: &Environment) -> bool {
        env.get(RUN_VARIABLE).is_some_and(|folder| Path::new(folder).join(STAND_INS).exists())
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn running_stand_ins(&self) -> Vec<u32> {
        let is_held = |path: &PathBuf| {
            let attempt = File::open(path).map(|file| file.try_lock_shared());
            matches!(attempt, Ok(Err(fs::TryLockError::WouldBlock)))
        };
        let held = self.registrations().filter(is_held);
        held.filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect()
    }

    pub fn is_unused(&self) -> bool {
        self.registrations().next().is_none()
    }

    /// `goes_on` says that the command has left a process running.
    pub fn say_what_was_unguarded(&self, goes_on: bool) {
        if !self.dir().join(STAND_INS).exists() {
            say(
                "the command removed tfbrace's temporary folder, so any terraform or tofu that it \
                 started after that ran unguarded",
            );
        } else if self.is_unused() {
            let so_far = if goes_on { " so far" } else { "" };
            say(format_args!(
                "the command started no terraform or tofu through tfbrace{so_far}, so no provider \
                 was guarded. A CLI that is started by its full path, or as another user, needs \
                 `tfbrace install`"
            ));
        }
    }

    fn link_stand_ins(&self, env: &Environment) -> std::io::Result<()> {
        let bin = self.dir().join("bin");
        fs::create_dir(&bin)?;
        fs::create_dir(self.dir().join(STAND_INS))?;
        // Wrappers choose a CLI by what they find, so one that is not installed gets no stand-in.
        for flavor in Flavor::ALL.into_iter().filter(|it| real_clis(*it, env).next().is_some()) {
            let name = bin.join(flavor.command()).with_extension(EXE_EXTENSION);
            platform::alias_program(&std::env::current_exe()?, &name)?;
        }
        Ok(())
    }

    fn registrations(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.dir().join(STAND_INS)).into_iter().flatten();
        entries.flatten().map(|entry| entry.path())
    }
}

/// Every program of this name in `PATH` that is not tfbrace.
pub fn real_clis(flavor: Flavor, env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize).ok();
    let is_stand_in = move |path: &PathBuf| {
        let is_in_session = path.ancestors().nth(2).is_some_and(platform::is_private_dir);
        is_in_session || path.canonicalize().ok() == own
    };
    platform::find_programs(flavor.command().as_ref(), env).filter(move |path| !is_stand_in(path))
}

pub fn private_dir() -> anyhow::Result<PrivateDir> {
    platform::private_dir().with_context(|| {
        format!(
            "tfbrace cannot make a temporary folder. Set {} to a writable one with a short path",
            platform::TEMP_VARIABLE
        )
    })
}

/// Tells the `tfbrace run` above that this process stands in for a CLI, until the file is closed.
pub fn register(session: &Path) -> Option<File> {
    let file = File::create(session.join(STAND_INS).join(std::process::id().to_string())).ok()?;
    file.lock().ok().map(|()| file)
}
