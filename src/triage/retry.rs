//! What became of each resource in a run that crashed, from the CLI's `-json` output.

use serde::Serialize;

use super::occurrence::Source;

/// One `plan` or `apply`.
pub struct Run {
    pub source: Source,
    pub resources: Vec<Resource>,
    /// False if an object may exist that the state does not have, which a retry would create again.
    pub safe_to_retry: bool,
}

#[derive(Serialize)]
pub struct Resource {
    pub address: String,
    /// As the CLI names it: `create`, `update`, `delete` or `read`. None if no change had started.
    pub action: Option<String>,
    pub outcome: Outcome,
    /// A block to fill in, if the object may exist outside the state.
    pub import: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Crashed,
    Refused,
    Unknown,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Crashed => "crashed",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }
}

impl Run {
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().filter_map(|resource| resource.import.as_deref())
    }
}
