//! Terraform asks to migrate the state if the provider that keeps it is supplied in another way
//! than at `init`. Only its experimental builds have state stores, so a script stands in for the
//! CLI here, and prints how it was told to find providers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::INSTALL;
use crate::support::{Cli, Project, Provider};

const SCRIPT: &str = r#"#!/bin/sh
echo "reattached: $TF_REATTACH_PROVIDERS"
grep -h guarded "${TF_CLI_CONFIG_FILE:-$HOME/.terraformrc}"
exit 0
"#;

fn project() -> Project {
    let other = Provider { source: "fixtures/other".into(), ..Provider::faulty(6) };
    let project = Project::uninitialised(Cli::terraform(), &[Provider::faulty(6), other], "");
    project.init();
    let cli = project.root().join("bin/terraform");
    fs::remove_file(&cli).unwrap();
    fs::write(&cli, SCRIPT).unwrap();
    fs::set_permissions(cli, fs::Permissions::from_mode(0o755)).unwrap();
    project
}

fn record_state_store(project: &Project, supply_mode: &str) {
    let provider = json!({"source": "registry.terraform.io/fixtures/faulty", "version": "1.0.0"});
    let store = json!({"provider": provider, "provider_supply_mode": supply_mode});
    project.write(".terraform/terraform.tfstate", json!({"state_store": store}).to_string());
}

#[test]
fn the_provider_that_keeps_the_state_is_supplied_as_it_was_to_init() {
    let project = project();
    project.guarded("plan").passed().says("terraform.io/fixtures/faulty");
    project.tfbrace("install --all").passed();
    record_state_store(&project, "managed_by_terraform");
    let plan = project.guarded("plan").passed().says("fixtures/faulty keeps the state here");
    plan.says("terraform.io/fixtures/other").never_says("terraform.io/fixtures/faulty");
    for command in ["plan", "state list"] {
        project.guarded(command).passed().says("fixtures+other").never_says("fixtures+faulty");
    }
    project.tfbrace("doctor").exits(1).says("tfbrace uninstall fixtures/faulty");

    record_state_store(&project, "dev_override");
    let plan = project.guarded("plan").passed();
    plan.says("fixtures+faulty").never_says("terraform.io/fixtures/faulty");
}

#[test]
fn install_leaves_out_the_provider_that_keeps_the_state() {
    let project = project();
    record_state_store(&project, "managed_by_terraform");
    project.tfbrace(INSTALL).exits(2).says("keeps the state here");
    project.tfbrace("install --all").passed().says("Now guarding fixtures/other through");
    project.tfbrace("doctor").passed().says("no: fixtures/faulty keeps the state here");
}
