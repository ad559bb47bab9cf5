//! A rule that its `versions` turns off, and a provider that has been rebuilt.

use crate::api_reply::misspell_the_number;
use crate::page::Page;
use crate::subject::{OBJECT, Subject, cli, rule_file};
use crate::support::{Project, Provider};

const LAPSED: &str = "tfbrace does not apply";

/// As `fix` of 0.1.0 wrote a rule: for the one version that had crashed.
fn pinned(rules: &str) -> String {
    pin(&rule_file("resource \"faulty_nested\"", rules))
}

fn pin(file: &str) -> String {
    file.replacen("\"fixtures/faulty\" {\n", "\"fixtures/faulty\" {\n  versions = \"0.9.0\"\n", 1)
}

#[test]
fn the_plan_warns_when_a_rule_for_another_version_would_have_matched() {
    for it in Subject::each("") {
        it.rules(&pinned("drop_empty \"tags\" { quiet = true }"));
        it.with("tags = [\"x\"]").guarded("plan").passed().never_says("Warning");
        let planned = it.with("tags = [\"\", \"x\"]").guarded("plan").passed();
        planned.says_times(1, LAPSED).says("allows only 0.9.0").says(".tfbrace.hcl:4");
        it.tfbrace("rules").passed().says("may still be needed").never_says("Not needed");
        it.guarded("apply -auto-approve").explained_a_crash().says_times(1, LAPSED);
    }
}

#[test]
fn every_kind_that_acts_draws_the_warning() {
    let it = Subject::sdk("");
    it.with("listener { port = 1 }\nlistener { port = 2 }").settle();
    it.api.edit(OBJECT, |object| object["listener"].as_array_mut().unwrap().reverse());
    for rule in [
        "unordered \"listener\" {}",
        "fill \"settings\" {\non = \"update\"\nvalue = [{ mode = \"a\" }]\n}",
        "fill \"extra\" {\non = \"upgrade\"\nvalue = \"a\"\n}",
        "reject {\nwhen = true\nmessage = \"No.\"\n}",
        "serialize {}",
    ] {
        it.rules(&pinned(rule));
        it.guarded("plan").passed().says_times(1, LAPSED);
    }
    it.rules(&pin(Page::open("api_reply").file(".tfbrace.hcl")));
    misspell_the_number(&it.api);
    it.guarded("plan").says(LAPSED);

    it.api.fault("read:a", "nil_map_write");
    it.under("").guarded("plan").explained_a_crash();
    let reports = it.reports();
    let report = reports.iter().find(|it| it["trace"]["class"] == "nil_map_write").unwrap();
    it.rules(&pinned(&format!("keep_state {{ crash = {} }}", report["fingerprint"])));
    it.guarded("plan").explained_a_crash().says(LAPSED);
}

#[test]
fn there_is_no_warning_where_the_fault_is_fixed_or_another_rule_takes_over() {
    let it = Subject::framework("");
    it.with("tags = [\"\", \"x\"]").rules(&pinned("drop_empty \"tags\" { fixed_in = \"1.0.0\" }"));
    it.guarded("plan").passed().never_says("Warning");
    it.tfbrace("rules").passed().says("Not needed").never_says("may still be needed");
    let rule = "drop_empty \"tags\" {}";
    it.rules(&(pinned(rule) + &rule_file("resource \"faulty_nested\"", rule)));
    it.guarded("plan").passed().says("tfbrace applies").never_says(LAPSED);
}

#[test]
fn a_rebuilt_provider_is_not_accused_of_an_earlier_builds_crash() {
    const KNOWN: &str = "has crashed the provider before";
    let config = "resource \"faulty_nested\" \"a\" {\nname = \"a\"\ntags = [\"\"]\n}";
    let project = Project::new(cli(0), Provider::faulty(5), config);
    project.guarded("apply -auto-approve").explained_a_crash();
    project.guarded("plan").passed().says(KNOWN);

    std::fs::remove_file(project.mirror(&Provider::faulty(5))).unwrap();
    project.mirror(&Provider::faulty(6));
    std::fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
    project.init();
    project.guarded("plan").passed().never_says(KNOWN);
}
