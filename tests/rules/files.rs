//! Finding the rule file, and mistakes in it.

use crate::subject::{Subject, rule_file};

#[test]
fn a_mistake_is_shown_before_any_provider_starts() {
    let it = Subject::sdk("drop_emtpy \"tags\" {}");
    let refused = it.with("").guarded("plan").failed();
    refused
        .says(".tfbrace.hcl:3")
        .says("drop_emtpy \"tags\" {}")
        .says("did you mean `drop_empty`?");
    assert!(it.api.all_calls().is_empty());
}

#[test]
fn a_misspelt_attribute_fails_the_call_and_a_misspelt_type_warns() {
    let it = Subject::framework("drop_empty \"rule.tagret\" {}");
    it.with("").guarded("plan").failed().says(".tfbrace.hcl:3").says("did you mean `target`?");
    it.rules(&rule_file("resource \"faulty_nestde\"", "drop_empty \"tags\" {}"));
    it.guarded("plan").passed().says(".tfbrace.hcl:2").says("did you mean `faulty_nested`?");
}

#[test]
fn files_up_to_the_repository_root_apply_to_the_versions_that_they_name() {
    let it = Subject::sdk("drop_empty \"tags\" {}");
    let shared = |versions| {
        let rule = format!("drop_empty \"rule\" {{ versions = {versions:?} }}");
        it.write("../.tfbrace.hcl", rule_file("resource \"faulty_nested\"", &rule));
    };
    shared("< 1.0.0");
    it.with("tags = [\"\", \"x\"]\nrule {}").guarded("apply -auto-approve").explained_a_crash();
    shared("~> 1.0");
    it.settle();
}

#[test]
fn a_condition_that_can_never_hold_warns_and_fails_the_check() {
    let it = Subject::sdk("reject \"tags\" {\nwhen = value == \"\"\nmessage = \"No.\"\n}");
    let mistake = "a list of strings is never equal to a string";
    it.with("").guarded("plan").passed().says(mistake).says(".tfbrace.hcl:4").says("contains(");
    it.tfbrace("rules").exits(1).says(mistake);
}

#[test]
fn a_provider_name_that_is_a_near_miss_warns() {
    let it = Subject::framework("");
    let file = |block| rule_file(block, "drop_empty \"tags\" {}");
    it.with("").rules(&file("resource \"faulty_nested\"").replace("fixtures/", "fixture/"));
    it.guarded("plan").passed().says(".tfbrace.hcl:1").says("did you mean `fixtures/faulty`?");
    it.tfbrace("rules").passed().says("Did you mean fixtures/faulty?");
    it.rules(&file("resource \"faultyx_thing\"").replace("/faulty", "/faultyx"));
    it.guarded("plan").passed().never_says("Warning");
}
