//! From recorded crashes to the narrowest rules that avoid them.

mod file;
mod finding;
mod orphan;
mod proposal;
mod remedy;
#[cfg(test)]
mod tests;
mod version_limit;

pub use self::file::FileChange;
pub use self::finding::{Basis, Finding, Possibility, distinct};
pub use self::orphan::{Leftover, leftovers};
pub use self::proposal::{Proposal, drop_empty_rule};
pub use self::remedy::Remedy;
pub use self::version_limit::VersionLimit;
