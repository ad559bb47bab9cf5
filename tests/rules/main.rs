//! Rules and guards, with a real CLI and real providers on both SDKs.

#![cfg(unix)]

#[path = "../cli/support/mod.rs"]
mod support;

mod api_reply;
mod builtin;
mod cousins;
mod defaults;
mod drop_empty;
mod edits;
mod files;
mod guards;
mod keep_state;
mod manual;
#[path = "../field/mocks.rs"]
mod mocks;
mod page;
mod refusals;
mod saved_plan;
mod serialize;
mod subject;
mod versions;
