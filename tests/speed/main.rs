//! Speed never changes a result. Each test here fails without one guard of a shortcut.

#![cfg(target_os = "linux")]

mod children;
mod large;
mod schema_cache;
mod standby;
#[path = "../cli/support/mod.rs"]
mod support;
mod tuning;
