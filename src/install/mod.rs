//! tfbrace's `dev_overrides`: writing and removing them, and being started through them.
//!
//! [`Installer`] edits the CLI configuration. [`Launch`] finds the provider that a start under its
//! name stands for.

pub mod edit;
mod health;
mod installer;
mod launch;
mod lost_locks;
mod mirrors;
mod store;
mod without_overrides;

pub use health::problems;
pub use installer::{Edits, Installer};
pub use launch::{Caller, Launch};
pub use lost_locks::{lost_locks, remember_locks, restore_locks};
pub use without_overrides::{without_own_overrides, without_state_store_override};
