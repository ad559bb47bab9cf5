//! `install`, `uninstall`, `doctor` and plugin mode, and `run` around other programs.

#![cfg(unix)]

#[path = "../cli/support/mod.rs"]
mod support;

mod cache;
mod checks;
mod configuration;
mod docs;
mod doctor;
mod init;
mod limits;
mod manners;
mod matrix;
mod plugin;
mod release;
mod state_store;
mod terragrunt;
mod wrappers;

use std::path::PathBuf;

use support::{Cli, Project, Provider};

const INSTALL: &str = "install fixtures/faulty";
const APPLY: &str = "apply -auto-approve";
const LOCK_FILE: &str = ".terraform.lock.hcl";
const ONE_OBJECT: &str = r#"resource "faulty_object" "a" { name = "a" }"#;
/// Its output is what the provider's process was started with.
const PROCESS: &str = r#"
data "faulty_process" "p" {}
output "role" { value = lookup(data.faulty_process.p.environment, "ROLE", "") }
output "directory" { value = data.faulty_process.p.directory }
"#;

/// A module in which the provider is initialised, and guarded through `install`.
fn installed(cli: Cli, provider: Provider, config: &str) -> Project {
    let project = Project::new(cli, provider, config);
    project.tfbrace(INSTALL).passed();
    project
}

fn faulty(version: &str, protocol: u8) -> Provider {
    Provider { version: version.into(), ..Provider::faulty(protocol) }
}

fn requiring(constraint: &str) -> String {
    let entry = format!("faulty = {{ source = \"fixtures/faulty\", version = {constraint:?} }}");
    format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n")
}

/// The file that both CLIs read when neither has another.
fn rc(project: &Project) -> PathBuf {
    project.home().join(".terraformrc")
}

/// Lets a bare `init` find the project's mirror, as an implied one.
fn imply_mirror(project: &Project) {
    std::fs::create_dir_all(project.home().join(".terraform.d")).unwrap();
    let plugins = project.home().join(".terraform.d/plugins");
    std::os::unix::fs::symlink(project.root().join("mirror"), plugins).unwrap();
}

/// Creates three healthy objects while a fourth panics, and returns how the command ended.
fn crash_among_healthy(project: &Project, command: &str) -> support::Outcome {
    project.configure(
        r#"
        resource "faulty_object" "bad" { name = "bad" }
        resource "faulty_other" "good" {
          count = 3
          name  = "good${count.index}"
        }"#,
    );
    project.api.hold("create:bad", "created", 3);
    project.api.hold("created", "panicking", 1);
    project.api.fault("create:bad", "mark:panicking,nil_map_write");
    project.command(command).finish()
}
