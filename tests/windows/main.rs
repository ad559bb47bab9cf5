//! tfbrace on Windows, or under Wine. `scripts/test-windows` runs these.
//!
//! Those in `real_cli` need Terraform or OpenTofu. The others use `fixtures/client` in its place.

#![cfg(windows)]

#[path = "../cli/support/mod.rs"]
mod support;

mod install;
mod lifetimes;
mod real_cli;
mod run;

use std::fs;

use support::{Cli, Project, Provider, Running};

const SOURCE: &str = "registry.terraform.io/fixtures/faulty";

/// A module as `init` leaves it, in which `terraform` is the client and takes these steps.
fn with_client(steps: &str) -> Project {
    let cli = Cli { name: "terraform", path: support::fixture("client") };
    let mut project = Project::uninitialised(cli, &[], "");
    project.write(".terraform.lock.hcl", format!("provider {SOURCE:?} {{ version = \"1.0.0\" }}"));
    project.write(
        format!(".terraform/providers/{SOURCE}/1.0.0/windows_amd64/terraform-provider-faulty.exe"),
        fs::read(Provider::faulty(6).binary).unwrap(),
    );
    project.set_env("CLIENT_STEPS", steps);
    project
}

/// Has the client launch its provider through tfbrace's override.
fn install(project: &mut Project) {
    project.tfbrace("install fixtures/faulty --cli terraform").passed();
    let folder = project.home().join(r"Local\tfbrace\guarded\fixtures+faulty");
    project.set_env("CLIENT_PLUGIN", folder.join("terraform-provider-faulty.exe"));
}

/// The process ID of the client, once it has come to its `wait`.
fn waiting_client(running: &Running) -> u32 {
    running.wait_for("waiting as");
    let printed = running.printed();
    printed.split("waiting as ").nth(1).unwrap().split('.').next().unwrap().parse().unwrap()
}
