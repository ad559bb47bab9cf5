//! A shim between Terraform or OpenTofu and an unmodified provider binary.
//!
//! The modules are listed from the top down: each depends only on those after it.

pub mod cli;

mod host;

pub mod install;

pub mod triage;

pub mod proxy;

pub mod rehearse;

pub mod workspace;

pub mod provider;

pub mod rules;

pub mod crash;

pub mod golang;

pub mod plugin;

pub mod protocol;

pub mod value;

pub mod cache;

pub mod platform;

pub mod environment;
