//! What has been read so far, before it is grouped.

use std::path::Path;
use std::sync::Arc;

use super::group::Bugs;
use super::input::Problem;
use super::occurrence::{LogPosition, Occurrence, RootModule};
use super::retry::{Reported, Run};
use crate::crash::{Folder, Report, root_module};
use crate::environment::Environment;

#[derive(Default)]
pub(super) struct Findings {
    pub bugs: Bugs,
    /// Those of the logs.
    pub runs: Vec<Run>,
    pub reported: Vec<Reported>,
    pub problems: Vec<Problem>,
    /// Logs that stop in the middle of a create, and show no error.
    pub unfinished: Vec<Arc<str>>,
    pub files_read: usize,
    /// The whole reports, for a caller that asks for them by setting this.
    pub reports: Option<Vec<Report>>,
}

impl Findings {
    pub fn add_report(&mut self, report: Report, source: LogPosition) {
        self.reports.iter_mut().for_each(|all| all.push(report.clone()));
        let stem = Folder::stem_for(&report);
        let file = source.name.rsplit(['/', '\\']).next().unwrap_or_default();
        // A name ends in `-2` if there were two in one second. The file may have been renamed since.
        let name = file.strip_suffix(".json").filter(|name| name.starts_with(&stem));
        let name = name.map_or(stem.clone(), str::to_owned);
        let id = format!("{name} {}", report.time);
        let root = (report.directory.clone().or_else(|| directory_around(&source.name)))
            .map(|directory| RootModule { directory, workspace: report.workspace.clone() });
        let run = Run::of_report(&report, source.clone(), root.clone());
        // A scan is no run of the CLI, and leaves nothing to retry.
        if report.calls.iter().all(|call| call.reproduction.is_none()) {
            self.reported.push(Reported { name, id: id.clone(), run });
        }
        self.bugs.add(Occurrence::of_report(report, source, root, id, stem));
    }

    pub fn merge(mut self, mut more: Self) -> Self {
        self.bugs.merge(more.bugs);
        self.runs.append(&mut more.runs);
        self.reported.append(&mut more.reported);
        self.problems.append(&mut more.problems);
        self.unfinished.append(&mut more.unfinished);
        if let (Some(all), Some(more)) = (&mut self.reports, more.reports) {
            all.extend(more);
        }
        self.files_read += more.files_read;
        self
    }
}

/// A report of 0.1.0 does not name its root module, but may still lie in it.
fn directory_around(file: &str) -> Option<String> {
    let folder = Path::new(file).parent().filter(|folder| folder.ends_with(Folder::DEFAULT))?;
    let root = folder.ancestors().nth(2)?;
    Some(root_module::directory(
        &Environment::current(),
        &crate::platform::real_path(Path::new(".").join(root)).ok()?,
    ))
}
