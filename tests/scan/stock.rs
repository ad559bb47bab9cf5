//! Runs a finding's module with the stock CLI, as its first lines say.

use std::fs;

use serde_json::Value;
use tfbrace::internals::crash::Trace;

use crate::support::{Cli, Project, Provider};

/// The stock CLI crashes with the report's own fingerprint.
#[track_caller]
pub fn crashes_alike(scanned: &Project, report: &Value, cli: Cli, provider: &Provider) {
    let fingerprint = report["fingerprint"].as_str().unwrap();
    let folder = scanned.dir.join(".tfbrace/crashes").join(fingerprint);
    let module = fs::read_to_string(folder.join("main.tf")).unwrap();
    let mut project = Project::uninitialised(cli, std::slice::from_ref(provider), &module);
    project.set_env("HTTPS_PROXY", "http://127.0.0.1:1");
    fs::remove_file(project.dir.join("versions.tf")).unwrap();
    if let Ok(state) = fs::read(folder.join("terraform.tfstate")) {
        project.write("terraform.tfstate", state);
    }
    // The CLIs lose the trace if they exit before they have read it.
    let log = project.root().join("crash.log");
    let script = format!("#!/bin/sh\nexec {} 2>>{}\n", provider.binary.display(), log.display());
    project.write_program(project.mirror(provider), script);
    project.stock("fmt -check").passed();
    project.init();
    let command = module.lines().find_map(|line| line.strip_prefix("#   terraform ")).unwrap();
    let outcome = project.stock(&command.replace("apply", "apply -auto-approve")).failed();
    let crashed = Trace::parse(&project.read(log)).map(|trace| trace.fingerprint());
    assert_eq!(crashed.as_deref(), Some(fingerprint), "{module}\n{outcome}");
}
