//! tfbrace's errors and warnings as a user sees them, kept in `snapshots/`.
//!
//! After a change of wording, run `INSTA_UPDATE=always cargo test --test messages` and read the diff.

// The words after a crash depend on whether it is contained.
#![cfg(contains_panics)]

#[path = "../cli/support/mod.rs"]
mod support;

mod commands;
mod crashes;
mod install;
mod rules;
mod run;
mod sealed;
mod transcript;
