//! The root module that a report is about.

use std::path::{Path, PathBuf};

use crate::crash::{Report, root_module, short_source};
use crate::platform;
use crate::rules::{self, Rules};
use crate::workspace::Workspace;
use crate::workspace::lock::Locks;

/// It need not be initialised, or hold any configuration.
pub struct Module {
    pub rules: Rules,
    /// The nearest rule file that exists, or else a new one in the module.
    pub rule_file: PathBuf,
    locks: Option<Locks>,
}

impl Module {
    pub fn at(dir: &Path) -> anyhow::Result<Self> {
        let workspace = Workspace::at(dir, None)?;
        let nearest = rules::find_files(&workspace.dir).into_iter().next();
        Ok(Self {
            rules: Rules::load(&workspace.dir, &workspace.env)?,
            rule_file: nearest.unwrap_or_else(|| rules::home(dir).join(rules::FILE_NAME)),
            locks: Locks::read(&workspace.dir, &workspace.data_dir()).ok(),
        })
    }

    /// The version that the lock file selects, or else the one that crashed. A local build has
    /// none, whatever is locked.
    pub fn version_in_use(&self, report: &Report) -> Option<String> {
        let crashed = report.provider.version.clone()?;
        let mut locks = self.locks.iter().flat_map(|locks| &locks.entries);
        let lock = locks.find(|(source, _)| {
            short_source(&source.to_string()).eq_ignore_ascii_case(report.short_source())
        });
        Some(lock.map_or(crashed, |(_, lock)| lock.version.to_string()))
    }
}

/// The folder that the report names, if this checkout has it.
pub fn directory_of(report: &Report, here: &Workspace) -> Option<PathBuf> {
    let (named, home) = (Path::new(report.directory.as_deref()?), rules::home(&here.dir));
    let path = match named.strip_prefix("~") {
        Ok(rest) => platform::home(&here.env)?.join(rest),
        Err(_) => root_module::repository(&home).unwrap_or(&home).join(named),
    };
    platform::real_path(path).ok().filter(|path| path.is_dir())
}
