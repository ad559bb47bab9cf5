//! `tfbrace scan`, on providers with planted bugs, and with the stock CLI as the judge of its findings.

#![cfg(target_os = "linux")]

#[path = "../cli/support/mod.rs"]
mod support;
#[allow(dead_code, reason = "the tests of rehearsal use the rest")]
#[path = "../rehearse/world.rs"]
mod world;

mod command;
mod planted;
mod released;
mod seal;
mod stock;

use std::collections::BTreeSet;

use support::{Cli, Outcome, Project, Provider};

/// `sdk` or `framework`. Its bugs are there unless its type is `sound`.
fn shop(kit: &str, type_name: &str) -> Provider {
    Provider::fixture(&format!("scanned/{kit}"), &format!("fixtures/{type_name}"), "1.0.0")
}

/// An initialised module whose lock file selects the provider.
fn project(provider: &Provider) -> Project {
    Project::new(Cli::terraform(), provider.clone(), "")
}

#[track_caller]
fn scan(project: &Project, provider: &Provider, arguments: &str) -> Outcome {
    project.tfbrace(&format!("scan {} {arguments}", provider.source))
}

/// The function that each report blames, without its package.
fn blamed(project: &Project) -> BTreeSet<String> {
    let own = |report: serde_json::Value| {
        let frames = report["trace"]["frames"].as_array().unwrap().iter();
        let mut names = frames.filter_map(|it| it["function"].as_str()?.strip_prefix("main."));
        names.next().unwrap().to_owned()
    };
    project.reports().into_iter().map(own).collect()
}
