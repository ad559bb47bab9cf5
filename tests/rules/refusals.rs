//! `reject` and `advice`.

use crate::subject::{Subject, rule_file};

const NO_EMPTY_VALUES: &str = r#"reject "rule.values" {
    when    = contains(value, "")
    message = "No empty values, please."
}"#;

#[test]
fn a_shape_is_refused_at_plan_with_its_line() {
    for it in Subject::each(NO_EMPTY_VALUES) {
        it.with("rule { values = [\"fine\"] }\nrule { values = [\"bad\", \"\"] }");
        it.guarded("plan")
            .failed()
            .says("No empty values, please.")
            .says(r#"values = ["bad", ""]"#);
        it.with("rule { values = [\"fine\"] }").settle().never_says("tfbrace");
    }
}

#[test]
fn a_shape_known_only_at_apply_is_refused_before_any_change() {
    for it in Subject::each(NO_EMPTY_VALUES) {
        it.with("rule { values = [terraform_data.later.output] }")
            .guarded("plan -out=saved")
            .passed();
        it.guarded("apply saved").failed().says("No empty values, please.");
        assert!(it.api.writes().is_empty());
    }
}

#[test]
fn an_update_is_refused_but_no_refresh_replacement_or_destroy() {
    let rule = "reject {\non = [\"update\"]\nwhen = planned.number < prior.number\nmessage = \"It cannot shrink.\"\n}";
    for it in Subject::each(rule) {
        it.with("number = 5").settle();
        it.with("number = 4").guarded("plan").failed().says("It cannot shrink.");
        it.with("number = 4\ngeneration = 2").settle();
        it.with("number = 3\ngeneration = 2");
        it.guarded("plan -destroy").passed();
        it.tfbrace("install fixtures/faulty").passed();
        it.stock("plan").failed().says("It cannot shrink.");
        it.stock("plan -destroy").passed();
        it.guarded("destroy -auto-approve").passed();
    }
}

#[test]
fn an_object_that_has_the_shape_already_can_be_refreshed_and_destroyed() {
    let rule = "reject \"text\" {\nwhen = value == \"bad\"\nmessage = \"Bad.\"\n}";
    for it in Subject::each(rule) {
        it.with("text = \"bad\"").stock("apply -auto-approve").passed();
        it.guarded("destroy -auto-approve").passed();
    }
}

#[test]
fn a_block_with_only_a_computed_attribute_counts_as_empty() {
    let rule = "reject \"listener\" {\nwhen = anytrue([for it in value : empty(it)])\nmessage = \"Empty.\"\n}";
    for it in Subject::each(rule) {
        it.with("text = terraform_data.later.output\nlistener {}")
            .guarded("plan")
            .failed()
            .says("Empty.");
        it.with("listener { port = length(terraform_data.later.output) }").guarded("plan").passed();
    }
}

#[test]
fn a_rule_that_cannot_read_a_value_says_so() {
    let it = Subject::framework(NO_EMPTY_VALUES);
    let deep = format!("{}1{}", "[".repeat(121), "]".repeat(121));
    it.with(&format!("anything = jsondecode({deep:?})")).stock("plan").passed();
    it.guarded("plan").passed().says_times(1, r#"tfbrace cannot apply reject "rule.values""#);
}

#[test]
fn a_condition_that_fails_names_its_rule() {
    let it = Subject::sdk("drop_empty \"tags\" { when = config.text > 1 }");
    it.with("text = \"s3cret\"")
        .guarded("plan")
        .failed()
        .says(r#"drop_empty "tags""#)
        .says("`when` failed");
    assert!(it.api.all_calls().iter().all(|call| call.point != "validate"));
}

#[test]
fn advice_comes_with_the_crash_or_the_error_that_it_names() {
    let it = Subject::sdk("");
    it.rules(&rule_file(
        "resource \"faulty_nested\"",
        r#"advice {
          function = "expandTags"
          message  = "Leave out empty tags."
          fixed_in = "1.0.1"
        }
        advice {
          error   = "it exists already"
          message = "Import it."
        }"#,
    ));
    let crashed = it.with(r#"tags = ["x", ""]"#).guarded("apply -auto-approve").explained_a_crash();
    crashed.says("Leave out empty tags.").says("1.0.1").never_says("Import it.");

    it.api.put("/faulty_nested/a", serde_json::json!({}));
    it.with("").guarded("apply -auto-approve").failed().says("Import it.").never_says("Leave out");
}
