//! Where one CLI process works, and what its files there say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::config::Config;
use super::lock::{self, Locks};
use super::refusal::Refusal;
use super::requirements::{self, Scope};
use super::source::{Flavor, Source};
use super::{own_override, small_file, terragrunt};
use crate::environment::Environment;
use crate::platform;

pub(super) const DATA_DIR_VARIABLE: &str = "TF_DATA_DIR";
pub(super) const DEFAULT_DATA_DIR: &str = ".terraform";

#[derive(Clone)]
pub struct Workspace {
    pub flavor: Flavor,
    /// The root module: the absolute working directory after `-chdir`.
    pub dir: PathBuf,
    /// The absolute directory in which the CLI was started.
    pub launch_dir: PathBuf,
    pub env: Environment,
}

impl Workspace {
    pub fn current(flavor: Option<Flavor>) -> Result<Self, Refusal> {
        Self::at(Path::new("."), flavor)
    }

    /// The root module in `dir`, or terragrunt's copy of it, in this process's environment. Unless
    /// a CLI is given, it is the one that wrote the lock file, or else the first that is in use.
    pub fn at(dir: &Path, flavor: Option<Flavor>) -> Result<Self, Refusal> {
        let enter = |path: &Path| {
            platform::real_path(path)
                .map_err(|error| Refusal::NoFolder { path: path.into(), error })
        };
        let (dir, launch_dir) = (enter(dir)?, enter(Path::new("."))?);
        let env = Environment::current();
        let mut here = Self { flavor: Flavor::Terraform, launch_dir, dir, env };
        here.dir = terragrunt::working_copy(&here.dir, here.named_data_dir()).unwrap_or(here.dir);
        let flavor =
            flavor.or_else(|| here.locked_by()).unwrap_or_else(|| here.flavors_in_use()[0]);
        Ok(Self { flavor, ..here })
    }

    /// The CLIs that are on `PATH`, have a configuration file of their own, or wrote the lock
    /// file. If none is, Terraform, whose file both read.
    pub fn flavors_in_use(&self) -> Vec<Flavor> {
        let main =
            |flavor| Config::load(flavor, &self.env, &self.launch_dir).files.into_iter().next();
        let has_own_file = |flavor| {
            let is_shared = flavor == Flavor::OpenTofu && main(flavor) == main(Flavor::Terraform);
            !is_shared && main(flavor).is_some_and(|file| file.exists())
        };
        let in_use = Vec::from_iter(Flavor::ALL.into_iter().filter(|&flavor| {
            which::which_in(flavor.command(), self.env.get("PATH"), &self.dir).is_ok()
                || has_own_file(flavor)
                || self.locked_by() == Some(flavor)
        }));
        if in_use.is_empty() { vec![Flavor::Terraform] } else { in_use }
    }

    /// Corrects the flavor, which came from the CLI's name, if the lock file casts doubt on it.
    /// Some platforms install OpenTofu under the name `terraform`.
    pub fn confirm_flavor(&mut self, cli: &Path) {
        if self.locked_by().is_some_and(|writer| writer != self.flavor) {
            self.flavor = Flavor::of_build(cli).unwrap_or(self.flavor);
        }
    }

    pub fn locked(&self) -> Result<Vec<Source>, Refusal> {
        Ok(Locks::read(&self.dir, &self.data_dir())?.entries.into_keys().collect())
    }

    pub fn config(&self) -> Config {
        Config::load(self.flavor, &self.env, &self.launch_dir)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.join(self.named_data_dir())
    }

    pub(super) fn named_data_dir(&self) -> &Path {
        self.env.get(DATA_DIR_VARIABLE).unwrap_or(DEFAULT_DATA_DIR.as_ref()).as_ref()
    }

    /// The CLI that wrote the lock file.
    pub fn locked_by(&self) -> Option<Flavor> {
        let text = small_file::text(&self.dir.join(lock::FILE_NAME));
        let by = |sign: &dyn Fn(Flavor) -> String| {
            [Flavor::OpenTofu, Flavor::Terraform].into_iter().find(|&it| text.contains(&sign(it)))
        };
        by(&|flavor| format!("\"{} init\"", flavor.command()))
            .or_else(|| by(&|flavor| format!("\"{}/", flavor.default_host())))
    }

    /// An estimate of how many provider processes one phase runs.
    pub fn provider_configurations(&self) -> usize {
        requirements::provider_blocks(self.flavor, &self.dir, None)
            + self.locked().map_or(0, |it| it.len())
    }

    /// An estimate, which takes the provider's type for its local name.
    pub fn aliases_of(&self, source: &Source) -> usize {
        requirements::provider_blocks(self.flavor, &self.dir, Some(&source.type_name))
    }

    /// Whether the CLI may replace a resource of this type after its provider has planned an update.
    pub fn has_replacement_trigger(&self, type_name: &str) -> bool {
        requirements::has_trigger(self.flavor, &self.dir, &self.data_dir(), type_name)
    }

    /// The providers that the configuration names or implies, whether or not they are locked.
    pub fn required(&self) -> BTreeSet<Source> {
        let all = requirements::read(self.flavor, &self.dir, &self.data_dir(), Scope::Implied);
        all.into_iter().map(|it| it.source).filter(|it| !it.is_built_in()).collect()
    }

    /// The providers that `install` has this CLI start through tfbrace.
    pub fn installed(&self) -> BTreeSet<Source> {
        let overrides = self.config().overrides(&self.env).into_iter();
        let mut last = BTreeMap::from_iter(overrides.map(|entry| (entry.source, entry.folder)));
        last.retain(|_, folder| own_override::is_override(folder));
        last.into_keys().collect()
    }

    /// Whether Terraform 0.13 initialised this directory.
    pub fn is_legacy(&self) -> bool {
        Locks::read(&self.dir, &self.data_dir()).is_ok_and(|locks| locks.is_legacy)
    }
}
