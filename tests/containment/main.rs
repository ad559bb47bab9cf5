//! Containment on real go-plugin servers, without the proxy around it.
//! `arm64.sh` runs these tests under emulation.

#![cfg(target_os = "linux")]

#[path = "../cli/support/mod.rs"]
mod support;

mod activity;
mod builds;
mod creates;
mod fallback;
mod go_releases;
mod panics;
mod plugin;
mod released;
mod reporters;
mod standing;
