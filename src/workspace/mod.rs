//! The CLI's files: its configuration, lock file, requirements and provider packages.
//!
//! [`Workspace`] finds a provider as the CLI would, and makes the checks that the CLI skips for a
//! reattached or overridden one.

mod backend;
pub mod config;
mod directory;
mod legacy;
pub(crate) mod lock;
pub(crate) mod outline;
pub(crate) mod own_override;
pub(crate) mod package;
mod plan_file;
mod refusal;
mod requirements;
pub(crate) mod small_file;
mod source;
mod survey;
mod terragrunt;
mod version;

pub use directory::Workspace;
pub use legacy::DataView;
pub use plan_file::{PlanFile, PlannedAction, PlannedChange};
pub use refusal::Refusal;
pub(crate) use requirements::has_module;
pub use source::{Flavor, InvalidSource, Source};
pub(crate) use survey::Survey;
pub use survey::{Origin, Resolved};
pub use version::Version;

#[cfg(test)]
mod tests;
