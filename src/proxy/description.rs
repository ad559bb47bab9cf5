//! What the proxy is told about the provider that it guards.

use std::sync::Arc;

use super::rules::SavedPlan;
use crate::crash::Program;
use crate::provider::Launcher;
use crate::workspace::Workspace;

/// Prints a line for the user while a command runs.
pub type Announce = Arc<dyn Fn(&str) + Send + Sync>;

/// A provider, as one CLI process would run it.
#[derive(Clone)]
pub struct Provider {
    /// Its name is the source address.
    pub program: Program,
    /// Identifies the content of its whole package. Without it, nothing is cached.
    pub digest: Option<String>,
    /// Identifies the files that run, even if they are only a script.
    pub build: String,
    pub launcher: Launcher,
    /// `terraform` or `tofu`.
    pub cli: &'static str,
    pub announce: Announce,
    pub saved_plan: SavedPlan,
    pub rehearsing: Rehearsing,
    pub workspace: Arc<Workspace>,
}

/// Whether one command's planned changes are tried in a sealed copy of the provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rehearsing {
    Off,
    On {
        /// The command goes on to apply its plan.
        applies: bool,
        /// It has `-replace`, so an update that the provider plans may never be made.
        replaces: bool,
    },
}
