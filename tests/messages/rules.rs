//! What rules say when they act, refuse, or have a mistake in them.

use crate::support::Project;
use crate::transcript::{guarded, keep, project};

const RESOURCE: &str = "resource \"faulty_nested\" \"a\" {\n  name  = \"a\"\n  notes = [\"\"]\n}\n";

fn write_rule(project: &Project, rule: &str) {
    project.rules(&format!(
        "provider \"fixtures/faulty\" {{\n  resource \"faulty_nested\" {{\n    {rule}\n  }}\n}}\n"
    ));
}

#[test]
fn mistakes_in_a_rule_file() {
    let project = project(RESOURCE);
    let outcomes = [
        r#"drop_empty "notes" {"#,
        r#"drop_emtpy "notes" {}"#,
        r#"drop_empty "notes" { alow_empty = true }"#,
        r#"drop_empty "rule[0].target" {}"#,
        r#"drop_empty "notes" { versions = "> 2, < 1" }"#,
        r#"drop_empty "notes" { when = lenght(prior.notes) > 1 }"#,
        r#"fill "text" { value = var.text }"#,
        "fill \"text\" { value = \"a\" }\n    fill \"text\" { value = \"b\" }",
        r#"keep_state { crash = "abc" }"#,
        r#"api_reply "a" {}"#,
        r#"drop_empty "noets" {}"#,
        r#"unordered "text" {}"#,
        r#"drop_empty "notes" { when = config.notes == "" }"#,
    ]
    .map(|rule| {
        write_rule(&project, rule);
        project.tfbrace("rules")
    });
    keep("rule_mistakes", &project, &outcomes);
}

#[test]
fn a_rule_in_a_plan() {
    let project = project(RESOURCE);
    for (name, rule) in [
        ("rule_would_empty_a_list", r#"drop_empty "notes" {}"#),
        (
            "rule_off_for_this_version",
            r#"fill "text" {
      value    = "a"
      versions = "0.9.0"
    }"#,
        ),
        (
            "rule_rejects",
            r#"reject "notes" {
      when    = contains(value, "")
      message = "Remove the empty note."
    }"#,
        ),
    ] {
        write_rule(&project, rule);
        guarded(name, &project, "plan");
    }
}

#[test]
fn a_saved_plan_whose_rules_have_changed() {
    let project = project(RESOURCE);
    project.guarded("plan -out=before").passed();
    write_rule(&project, r#"fill "text" { value = "a" }"#);
    guarded("saved_plan_lacks_a_rule", &project, "apply before");
    project.guarded("plan -out=after").passed();
    project.rules("");
    guarded("saved_plan_needs_a_rule", &project, "apply after");
}
