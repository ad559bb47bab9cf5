//! `keep_state`: a refresh that crashes no longer blocks the command.

use serde_json::json;

use crate::page::Page;
use crate::subject::rule_file;
use crate::support::{Project, object, pairs};

const KEPT: &str = "tfbrace kept the prior state of faulty_object";

/// Makes the refresh of `a` crash, and returns the fingerprint.
fn block(project: &Project) -> String {
    project.api.fault("read:a", "nil_map_write");
    project.guarded("plan").explained_a_crash();
    project.reports()[0]["fingerprint"].as_str().unwrap().to_owned()
}

fn keep(project: &Project, crash: &str, more: &str) {
    let rule = format!("keep_state {{\ncrash = {crash:?}\n{more}\n}}");
    project.rules(&rule_file("resource \"faulty_object\"", &rule));
}

#[test]
fn plan_apply_and_destroy_go_on_with_a_warning_on_each_resource() {
    let names = ["a", "b", "c", "healthy"];
    for ((cli, provider), containment) in pairs().into_iter().zip(["on", "off"]) {
        let config = names.map(|name| object(name, "")).concat();
        let mut project = Project::new(cli, provider, &config);
        project.set_env("TFBRACE_CONTAIN", containment);
        project.stock("apply -auto-approve").passed();
        let before = project.instances()["faulty_object.a"].clone();
        assert!(before["private"].is_string());
        let page = Page::open("keep_state");
        project.rules(&page.file(".tfbrace.hcl").replace("0123456789ab", &block(&project)));
        project.api.fault("read:b", "nil_map_write");
        project.api.fault("read:c", "nil_map_write");
        project.stock("plan").failed();

        let planned = project.guarded("plan -detailed-exitcode").passed().says_times(3, KEPT);
        page.shows(
            0,
            planned.says("with faulty_object.c,").never_says("with faulty_object.healthy"),
        );
        project.configure(&(config + &object("new", "")));
        project.guarded("apply -auto-approve").passed().says_times(3, KEPT);
        assert_eq!(project.instances()["faulty_object.a"], before);
        assert_eq!(project.api.objects().len(), 5);
        project.guarded("destroy -auto-approve").passed().says_times(3, KEPT);
        assert!(project.api.objects().is_empty());
    }
}

#[test]
fn a_destroy_under_install_says_that_a_state_was_kept() {
    for (cli, provider) in pairs() {
        let project = Project::new(cli, provider, &(object("a", "") + &object("healthy", "")));
        project.stock("apply -auto-approve").passed();
        keep(&project, &block(&project), "");
        project.tfbrace("install fixtures/faulty").passed();
        let destroyed = project.stock("destroy -auto-approve").passed();
        destroyed.says_times(1, "kept the prior state of faulty_object");
        assert!(project.api.objects().is_empty());
    }
}

#[test]
fn another_crash_or_another_call_still_fails() {
    let (cli, provider) = pairs()[0].clone();
    let project = Project::new(cli, provider, &object("a", ""));
    project.stock("apply -auto-approve").passed();
    let crash = block(&project);
    keep(&project, &crash, "when = prior.name != \"a\"");
    project.guarded("plan").explained_a_crash();
    keep(&project, &crash, "");
    for (at, fault) in [("read:a", "nil_dereference"), ("plan:a", "nil_map_write")] {
        project.api.reset();
        project.api.fault(at, fault);
        project.guarded("plan").explained_a_crash().never_says(KEPT);
    }
}

#[test]
fn the_read_that_completes_an_import_is_never_kept() {
    for (cli, provider) in pairs() {
        let both = object("a", "") + &object("b", "");
        let project = Project::new(cli, provider, &both);
        project.stock("apply -auto-approve").passed();
        project.stock("state rm faulty_object.b").passed();
        keep(&project, &block(&project), "");
        project.api.fault("read:b", "nil_map_write");

        project.guarded("import faulty_object.b b").explained_a_crash();
        project.write("import.tf", "import {\n to = faulty_object.b\n id = \"b\"\n}\n");
        let refused = project.guarded("apply -auto-approve").explained_a_crash();
        refused.says_times(1, KEPT);
        project.configure(&object("a", ""));
        project.guarded("plan -generate-config-out=made.tf").explained_a_crash();
        assert_eq!(project.instances().len(), 1);

        // An import that works does not cost the other resources of its type their rule.
        project.api.reset();
        project.api.fault("read:a", "nil_map_write");
        project.write("made.tf", object("b", ""));
        project.configure(&object("a", "depends_on = [faulty_object.b]"));
        project.guarded("apply -auto-approve").passed().says_times(1, KEPT);
        assert_eq!(project.instances().len(), 2);
    }
}

#[test]
fn the_identity_is_kept_too() {
    let (cli, provider) = pairs()[0].clone();
    let project = Project::new(cli, provider, &object("a", ""));
    project.stock("apply -auto-approve").passed();
    // The one type with an identity cannot be created, so its state is made from another's.
    let mut state = project.state();
    state["resources"][0]["type"] = json!("faulty_item");
    let instance = &mut state["resources"][0]["instances"][0];
    (instance["identity"], instance["private"]) = (json!({"name": "a"}), json!(null));
    project.write("terraform.tfstate", state.to_string());
    project.configure(&object("a", "").replace("faulty_object", "faulty_item"));
    let rule = format!("keep_state {{ crash = {:?} }}", block(&project));
    project.rules(&rule_file("resource \"faulty_item\"", &rule));

    project.guarded("apply -refresh-only -auto-approve").passed().says("kept the prior state");
    assert_eq!(project.instances()["faulty_item.a"]["identity"], json!({"name": "a"}));
}
