//! `tfbrace rules` lists and checks.

use crate::shop;
use crate::support::{Cli, Project, Provider};

fn rule(source: &str, versions: &str, path: &str) -> String {
    format!(
        "provider {source:?} {{\n  versions = {versions:?}\n  resource \"shop_order\" {{\n    \
         drop_empty {path:?} {{}}\n  }}\n}}\n"
    )
}

#[test]
fn rules_are_listed_with_their_origin_and_their_standing() {
    let project = shop(Cli::tofu(), "");
    project.tfbrace("rules").passed().says("No rules");
    let rules =
        [("acme/shop", "1.2.3", "hosts"), ("acme/shop", "< 1", "gone"), ("acme/shpo", "1", "a")];
    project.rules(&rules.map(|(source, versions, path)| rule(source, versions, path)).concat());
    (project.tfbrace("rules").passed())
        .says("acme/shop 1.2.3")
        .says(r#"resource "shop_order": drop_empty "hosts" (.tfbrace.hcl:4)"#)
        .says("Turned off for acme/shop 1.2.3")
        .says(r#"drop_empty "gone" (.tfbrace.hcl:10"#)
        .says("acme/shpo is not used here");
}

#[test]
fn a_rule_that_does_not_fit_the_schema_fails_the_check() {
    let project = shop(Cli::terraform(), "");
    project.rules(&(rule("acme/shop", "1.2.3", "hostz") + &rule("acme/shop", "1.2.3", "look_up")));
    project.tfbrace("rules").exits(1).says("did you mean `hosts`?").says(".tfbrace.hcl:10:");
}

#[test]
fn before_init_the_rules_are_listed_unchecked() {
    let provider = Provider::fixture("suspects", "acme/shop", "1.2.3");
    let project = Project::uninitialised(Cli::terraform(), &[provider], "");
    project.rules(&rule("acme/shop", "1.2.3", "hosts"));
    project.tfbrace("rules").exits(1).says(r#"drop_empty "hosts""#).says("terraform init");
}
