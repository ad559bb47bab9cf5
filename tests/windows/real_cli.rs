//! Whole commands of a real CLI: the one that `TFBRACE_TEST_CLI` names, or else each in `PATH`.

use std::path::PathBuf;

use serde_json::json;

use crate::install::{FILE, SETTINGS};
use crate::lifetimes::{kill, parent_of};
use crate::support::{Cli, Project, Provider, object};

const APPLY: &str = "apply -auto-approve";

fn clis() -> Vec<Cli> {
    let named = std::env::var_os("TFBRACE_TEST_CLI").map(PathBuf::from);
    let found = Vec::from_iter(["terraform", "tofu"].into_iter().filter_map(|name| {
        let path = match &named {
            Some(path) => (path.file_stem()? == name).then(|| path.clone())?,
            None => which::which(name).ok()?,
        };
        Some(Cli { name, path: std::path::absolute(path).ok()? })
    }));
    assert!(!found.is_empty(), "set TFBRACE_TEST_CLI to a terraform.exe or a tofu.exe");
    found
}

#[test]
#[ignore = "needs a real CLI"]
fn the_demos_crash_is_explained_and_then_cured_by_fix() {
    for cli in clis() {
        let config = include_str!("../../fixtures/demo/module/main.tf");
        let config = &config[config.find("resource").unwrap()..];
        let project = Project::new(cli, Provider::fixture("demo", "example/demo", "1.0.0"), config);
        project.write("cloud/.keep", "");
        project.stock(APPLY).failed().says("Plugin did not respond");
        project.guarded(APPLY).explained_a_crash().says("main.expandBackup").says("backup[0]");
        project.tfbrace("fix --yes").passed().says("drop_empty").never_says(r"\\?\");
        project.tfbrace("rules").passed().says("drop_empty").never_says(r"\\?\");

        // The plan announces the edit, so it must not be applied without.
        project.guarded("plan -out=saved").passed().says("Warning");
        let rules = project.read(".tfbrace.hcl");
        project.rules("");
        project.guarded("apply saved").failed().never_says("Provider crashed");
        project.rules(&rules);
        project.guarded("apply saved").passed();
        assert_eq!(project.instances().len(), 4);
        project.guarded("plan -detailed-exitcode").passed();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn the_morpheus_reference_gets_its_advice() {
    const LOOKUP: &str = "/api/library/instance-types/999";
    let config = "resource \"morpheus_vsphere_instance\" \"a\" {\ncloud_id = 1\ngroup_id = 1\n\
        plan_id = 1\ninstance_type_id = 999\ninstance_layout_id = 1\nresource_pool_id = 1\n}\n";
    for cli in clis() {
        let provider = Provider::fixture("reference/morpheus", "gomorpheus/morpheus", "0.11.0");
        let project = Project::new(cli, provider, config);
        project.api.reply("GET", LOOKUP, 403, json!({"success": false}));
        let stock = project.command(&format!("@CLI@ {APPLY}")).env("TF_LOG", "debug").finish();
        project.write("stock.log", stock.failed().says("nil pointer dereference").text());

        let crash = project.guarded(APPLY).explained_a_crash();
        let crash = crash.says("morpheus.resourceVsphereInstanceCreate").says("instance_type_id");
        crash.says("permission").says("0.13.1");
        let fingerprint = project.reports()[0]["fingerprint"].as_str().unwrap().to_owned();
        project.tfbrace("triage stock.log").says(&fingerprint);

        project.api.reply("GET", LOOKUP, 200, json!({"instanceType": {"code": "vm"}}));
        project.guarded(APPLY).passed();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn a_healthy_life_cycle_matches_stock() {
    for (cli, protocol) in clis().into_iter().flat_map(|cli| [(cli.clone(), 5), (cli, 6)]) {
        let [stock, guarded] = ["", "tfbrace run --"].map(|start| {
            let project = Project::new(cli.clone(), Provider::faulty(protocol), "");
            let mut seen = Vec::new();
            for (text, command) in [
                ("one", "plan -detailed-exitcode -out=saved"),
                ("one", "apply saved"),
                ("two", APPLY),
                ("two", "plan -detailed-exitcode"),
                ("two", "destroy -auto-approve"),
            ] {
                project.configure(&object("a", &format!("text = {text:?}")));
                let told = project.command(&format!("{start} @CLI@ {command}")).finish();
                let lines = told
                    .stdout
                    .lines()
                    .filter(|it| !it.contains(" after ") && !it.contains("Still "));
                let stdout = String::from_iter(lines);
                seen.push((told.status.code(), stdout, told.stderr, project.instances()));
            }
            project.leaves_no_process();
            (seen, project.api.writes())
        });
        assert_eq!(guarded, stock);
        assert_eq!(stock.1.len(), 3);
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn install_guards_a_plain_command_and_uninstall_restores_the_file() {
    for cli in clis() {
        let name = cli.name;
        let project = Project::uninitialised(cli, &[Provider::faulty(5)], &object("a", ""));
        project.write(FILE, SETTINGS);
        project.tfbrace(&format!("install fixtures/faulty --cli {name}")).passed();
        project.guarded(&project.init_arguments()).passed().never_says("overrides");
        assert!(project.files("tmp").is_empty());

        project.api.fault_once("create:a", "nil_map_write");
        project.stock(APPLY).explained_a_crash().says("development overrides");
        project.stock(APPLY).passed();
        project.guarded("plan -detailed-exitcode").passed();
        project.leaves_no_process();
        project.tfbrace("uninstall --all").passed();
        assert_eq!(project.read(FILE), SETTINGS);
        project.stock("plan -detailed-exitcode").passed().never_says("overrides");
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn a_cli_that_a_provisioner_starts_is_guarded_too() {
    for cli in clis() {
        let provisioner =
            |command: &str| format!("provisioner \"local-exec\" {{\ncommand = {command:?}\n}}\n");
        let nested = format!("{} -chdir=inner {APPLY}", cli.name);
        let project = Project::new(cli, Provider::faulty(5), &object("a", &provisioner(&nested)));
        project.write("inner/versions.tf", project.read("versions.tf"));
        project.write("inner/main.tf", object("b", ""));
        project.stock(&format!("-chdir=inner {}", project.init_arguments())).passed();
        project.api.fault("create:b", "nil_map_write");
        project.guarded(APPLY).explained_a_crash();
        assert_eq!(project.files("module/inner/.tfbrace").len(), 2);
        project.leaves_no_process();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn ctrl_c_stops_an_apply_gracefully_and_the_state_is_saved() {
    for cli in clis() {
        let project = Project::new(cli, Provider::faulty(5), &object("a", ""));
        project.api.hold("created:a", "stop", 1);
        let running = project.guarded_command(APPLY).spawn_in_console();
        project.api.wait_for("created:a", 1);
        running.press("c");
        running.finish().says("Gracefully shutting down").never_says("Two interrupts");
        assert!(project.instances().into_keys().eq(["faulty_object.a"]));
        project.leaves_no_process();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn the_cli_saves_its_state_and_ends_when_the_server_is_killed() {
    for cli in clis() {
        let config = object("a", "") + &object("b", "depends_on = [faulty_object.a]");
        let project = Project::new(cli, Provider::faulty(5), &config);
        project.api.fault("create:b", "hang");
        let running = project.guarded_command(APPLY).spawn();
        project.api.wait_for("create:b", 1);
        kill(parent_of(project.api.calls("create:b")[0].pid));
        running.finish().failed().says("its server process ended unexpectedly");
        assert!(project.instances().into_keys().eq(["faulty_object.a"]));
        project.leaves_no_process();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn an_api_reply_rule_works_through_its_relay() {
    let rule = r#"provider "fixtures/faulty" {
      config {
        api_reply "number" {
          to       = "number"
          request  = "GET /faulty_nested/*"
          endpoint = { attribute = "endpoint", env = "FIXTURE_API" }
        }
      }
    }"#;
    for cli in clis() {
        let config = "resource \"faulty_nested\" \"a\" {\nname = \"a\"\nnumber = 7\n}";
        let project = Project::new(cli, Provider::faulty(5), config);
        project.stock(APPLY).passed();
        project.api.edit("/faulty_nested/a", |object| object["number"] = json!("7"));
        project.stock("plan").failed();
        project.rules(rule);
        project.guarded("plan -detailed-exitcode").passed();
    }
}

#[test]
#[ignore = "needs a real CLI"]
fn a_rehearsal_that_cannot_be_had_stops_the_apply() {
    for cli in clis() {
        let project = Project::new(cli, Provider::faulty(5), &object("a", ""));
        project.tfbrace(&format!("run --rehearse -- @CLI@ {APPLY}")).failed().says("needs Linux");
        assert!(project.api.writes().is_empty());
    }
}
