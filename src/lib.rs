//! A shim between Terraform or OpenTofu and an unmodified provider binary.
//!
//! The modules are listed from the top down: each depends only on those after it.

pub use cli::main;

#[doc(hidden)]
pub mod internals;

mod cli;

mod host;

mod install;

mod scan;

mod triage;

mod proxy;

mod rehearse;

mod workspace;

mod provider;

mod rules;

mod crash;

mod golang;

mod plugin;

mod protocol;

mod value;

mod cache;

mod cryptography;

mod file_digest;

mod similar;

mod platform;

mod environment;
