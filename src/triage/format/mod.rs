//! A writer for each format. Text from a log must stay text in all of them.

mod github;
mod json;
mod junit;
mod markdown;
mod sarif;
mod text;
mod words;

use std::io::{self, Write};

pub use self::github::job_summary;
use super::Triage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a person at a terminal
    Text,
    /// For programs
    Json,
    /// For a comment on a pull request
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a test report
    Junit,
    /// Annotations and a job summary in GitHub Actions
    Github,
}

impl Format {
    /// Text has colours, which `out` must strip where they are not wanted.
    pub fn write(self, triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => text::write(triage, out),
            Self::Json => json::write(triage, out),
            Self::Markdown => out.write_all(markdown::render(triage, usize::MAX).as_bytes()),
            Self::Sarif => sarif::write(triage, out),
            Self::Junit => junit::write(triage, out),
            Self::Github => github::write(triage, out),
        }
    }
}
