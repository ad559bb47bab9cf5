//! With no crash and no rule, neither the CLI nor the provider can tell that tfbrace is there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::controls::EVERYTHING;
use crate::support::{self, Cli, Outcome, Project, Provider, object};

/// Its lines, sorted because the CLI works in parallel, less the durations.
fn comparable(outcome: &Outcome) -> (Option<i32>, Vec<String>) {
    let duration = regex::Regex::new(r"after \d+s").unwrap();
    let text = outcome.text();
    let lines = text.lines().filter(|line| !line.contains(": Still "));
    let mut lines: Vec<_> = lines.map(|line| duration.replace(line, "").into_owned()).collect();
    lines.sort();
    (outcome.status.code(), lines)
}

/// What the provider was asked to do, and with which values.
fn received(project: &Project) -> Vec<String> {
    let calls = project.api.all_calls().into_iter();
    let calls = calls.filter(|call| !call.is("start") && !call.is("schema"));
    let mut calls: Vec<_> = calls.map(|c| format!("{} {} {}", c.point, c.name, c.values)).collect();
    calls.sort();
    calls
}

#[test]
fn a_whole_life_cycle_is_the_stock_one() {
    for (cli, provider) in support::matrix() {
        let new = || Project::new(cli.clone(), provider.clone(), EVERYTHING);
        let (twin, project) = (new(), new());
        let both = |command: &str| {
            let (stock, guarded) = (twin.stock(command).passed(), project.guarded(command));
            assert_eq!(comparable(&stock), comparable(&guarded), "{guarded}");
            assert_eq!(received(&twin), received(&project), "in {command}");
            assert_eq!(twin.instances(), project.instances());
            assert_eq!(twin.api.objects(), project.api.objects());
        };
        both("apply -auto-approve");
        for project in [&twin, &project] {
            project.configure(&EVERYTHING.replace(r#"["x", "y"]"#, r#"["y"]"#));
        }
        both("apply -auto-approve");
        both("destroy -auto-approve");
        assert!(!project.dir.join(".tfbrace").exists());
        assert_eq!(project.files("tmp"), twin.files("tmp"));
        project.leaves_no_process();
    }
}

#[test]
fn schemas_imports_and_ordinary_errors_are_the_stock_ones() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.api.fault("create", "error");
        for command in ["providers schema -json", "validate", "apply -auto-approve"] {
            assert_eq!(comparable(&project.stock(command)), comparable(&project.guarded(command)));
        }
        project.api.put("/faulty_object/a", json!({"name": "a"}));
        project.guarded("import faulty_object.a a").passed();
        project.stock("plan -detailed-exitcode").passed();
        assert!(project.reports().is_empty());
    }
}

#[test]
fn bytes_that_tfbrace_does_not_know_pass_unchanged() {
    let wire = Provider::fixture("wire", "fixtures/wire", "1.0.0");
    let project = Project::new(Cli::terraform(), wire.clone(), "");
    let cli = project.root().join("bin/terraform");
    fs::remove_file(&cli).and_then(|()| symlink(&wire.binary, &cli)).unwrap();
    project.guarded("plan").passed().says_times(9, "ok: ");
}

#[test]
fn unknown_dynamic_and_very_large_values_arrive_intact() {
    let config = r#"
        resource "terraform_data" "later" { input = "x" }
        resource "faulty_nested" "a" {
          name     = "a"
          text     = file("large")
          tags     = ["prefix-${terraform_data.later.output}"]
          anything = { n = 123456789012345678901234567890.5, list = [1, "two", null, terraform_data.later.output] }
          item_map = { "é \" key" = { port = 9007199254740991 } }
          item_set = [{ name = terraform_data.later.output }, { values = [] }]
          single {}
        }"#;
    for cli in Cli::both() {
        let project = Project::new(cli, Provider::faulty(6), config);
        project.write("large", "0123456789".repeat(600_000));
        assert_eq!(project.guarded("apply -auto-approve -json").errors(), [].into());
        let stored = project.api.object("/faulty_nested/a").unwrap();
        assert!(stored["text"] == project.read("large"));
        assert_eq!(stored["tags"], json!(["prefix-x"]));
        assert_eq!(stored["anything"]["n"].to_string(), "123456789012345678901234567890.5");
        assert_eq!(stored["anything"]["list"], json!([1, "two", null, "x"]));
        assert_eq!(stored["item_map"]["é \" key"]["port"], 9007199254740991u64);
    }
}

#[test]
fn streams_deliver_every_event() {
    for protocol in [5, 6] {
        let project =
            Project::new(Cli::terraform(), Provider::faulty(protocol), crate::crash::PING);
        project.write("main.tfquery.hcl", crate::crash::LIST);
        project.guarded("query").passed().says_times(2, "passed list");
        project
            .guarded("apply -invoke=action.faulty_ping.a -auto-approve")
            .passed()
            .says("passed invoked");
    }
}

#[test]
fn saved_plans_pass_both_ways() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        let lock = project.read(".terraform.lock.hcl");
        project.guarded("plan -out=saved").passed();
        project.stock("apply saved").passed();
        project.configure(&object("a", r#"text = "new""#));
        project.stock("plan -out=saved").passed();
        project.guarded("apply saved").passed();
        assert_eq!(project.api.writes(), ["POST /faulty_object/a", "PUT /faulty_object/a"]);
        assert_eq!(project.read(".terraform.lock.hcl"), lock);
    }
}

#[test]
fn aliases_stay_apart_also_after_a_restart() {
    let alias = |label: &str| {
        let provider =
            format!("provider \"faulty\" {{\nalias = \"{label}\"\nlabel = \"{label}\"\n}}\n");
        provider + &object(label, &format!("provider = faulty.{label}"))
    };
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &["east", "west", "north"].map(alias).concat());
        project.api.hold("create", "create", 3);
        project.guarded("apply -auto-approve").passed();
        let processes: BTreeSet<_> =
            project.api.calls("create").iter().map(|call| call.pid).collect();
        assert_eq!(processes.len(), 3);

        project.api.fault_once("read:east", "exit");
        project.guarded("plan").explained_a_crash();
        let calls = project.api.all_calls().into_iter();
        for call in calls.filter(|call| ["plan", "create", "read"].contains(&call.point.as_str())) {
            assert_eq!(call.label, call.name);
        }
    }
}

#[test]
fn the_provider_gets_the_environment_and_directory_of_its_cli() {
    let config = "data \"faulty_process\" \"p\" {}\noutput \"p\" { value = data.faulty_process.p }";
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, config);
        let seen_under = |prefix: &str| {
            let line = format!(
                "{prefix} env -u GONE PROFILE=staging @CLI@ -chdir=module apply -auto-approve"
            );
            let run = project.command(&line).env("PROFILE", "production").env("GONE", "1");
            run.within(project.root()).finish().passed();
            let seen = project.output("p");
            let mut variables: BTreeMap<String, Value> =
                serde_json::from_value(seen["environment"].clone()).unwrap();
            assert!(variables.contains_key("PLUGIN_CLIENT_CERT"), "the link has no mTLS");
            let is_plumbing = |name: &str| {
                ["PLUGIN_", "TFBRACE_", "TF_LOG_", "GOGC", "GOMEMLIMIT"]
                    .iter()
                    .any(|p| name.starts_with(p))
            };
            variables.retain(|name, _| !is_plumbing(name) && name != "PATH");
            (seen["directory"].clone(), variables)
        };
        let (stock, guarded) = (seen_under(""), seen_under("tfbrace run --"));
        assert_eq!(guarded.1["PROFILE"], "staging");
        assert_eq!(stock, guarded);
    }
}

#[test]
fn a_schema_that_depends_on_the_environment_is_never_stale() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", r#"extra = "x""#));
        let with_extra =
            || project.guarded_command("plan").env("FIXTURE_EXTRA_ATTRIBUTE", "1").finish();
        with_extra().passed();
        project.guarded("plan").failed().says("Unsupported argument");
        with_extra().passed();
    }
}

#[test]
fn the_providers_log_reaches_tf_log_and_tf_log_path() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.api.fault("plan", "log:needle");
        project.guarded("plan").passed().never_says("needle");
        let logged = || project.guarded_command("plan").env("TF_LOG", "debug");
        logged().finish().passed().says("structured needle").says("standard needle");
        logged().env("TF_LOG_PATH", "debug.log").finish().passed().never_says("needle");
        let log = project.read("debug.log");
        assert!(log.contains("structured needle") && log.contains("CLI args"), "{log}");
    }
}
