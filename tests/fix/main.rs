//! Suspects, `tfbrace fix` and `tfbrace rules`, with a real CLI and real providers.
#![cfg(unix)]

mod docs;
mod downloaded;
mod fix;
mod refresh;
mod rules;
#[path = "../cli/support/mod.rs"]
mod support;
mod suspects;
mod upgrade;

use support::{Cli, Outcome, Project, Provider};

const APPLY: &str = "apply -auto-approve -no-color";

fn order(body: &str) -> String {
    format!("resource \"shop_order\" \"a\" {{\n{body}\n}}\n")
}

/// A module with one order of the provider in `fixtures/suspects`.
fn shop(cli: Cli, body: &str) -> Project {
    Project::new(cli, Provider::fixture("suspects", "acme/shop", "1.2.3"), &order(body))
}

fn has_rules(project: &Project) -> bool {
    project.dir.join(".tfbrace.hcl").exists()
}

fn answering(project: &Project, answers: &str) -> Outcome {
    project.write("answers", answers);
    project.command("sh -c 'tfbrace fix < answers'").finish().passed()
}
