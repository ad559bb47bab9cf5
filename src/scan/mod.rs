//! Searches a provider for crashes, with requests that a user could cause, in sealed processes.
//!
//! For each type, it finds a `baseline` that the provider takes, into which the `explorer` puts the
//! `shapes` that real modules produce. A crash is shrunk, confirmed, and saved with a module that
//! shows it. Nothing here knows a provider by name.

mod baseline;
mod case;
mod cli_calls;
mod coverage;
mod draft;
mod explorer;
mod findings;
mod hcl;
mod learn;
mod prober;
mod provider_block;
mod reproduction;
mod sandbox;
mod scanner;
mod settings;
mod setup;
mod shapes;
mod target;

pub use self::scanner::{Options, Progress, Scanner};
pub use self::settings::Setting;
