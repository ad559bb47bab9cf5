//! What has been read so far, before it is grouped.

use super::group::Bugs;
use super::input::Problem;
use super::retry::Run;

#[derive(Default)]
pub(super) struct Findings {
    pub bugs: Bugs,
    pub runs: Vec<Run>,
    pub problems: Vec<Problem>,
    pub files_read: usize,
    /// The whole reports, for a caller that asks for them by setting this.
    pub reports: Option<Vec<crate::crash::Report>>,
}

impl Findings {
    pub fn merge(mut self, mut more: Self) -> Self {
        self.bugs.merge(more.bugs);
        self.runs.append(&mut more.runs);
        self.problems.append(&mut more.problems);
        self.files_read += more.files_read;
        self
    }
}
