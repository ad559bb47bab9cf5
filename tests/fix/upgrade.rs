//! An upgrade of the provider that keeps the bug does not bring the crash back.

use crate::support::{Cli, Project, Provider};
use crate::{APPLY, answering, order, shop};

const HOSTS: &str = r#"hosts = ["a", ""]"#;

fn upgrade(project: &Project) {
    project.mirror(&Provider::fixture("suspects", "acme/shop", "2.0.0"));
    project.write("versions.tf", project.read("versions.tf").replace("1.2.3", "2.0.0"));
    project.stock(&format!("{} -upgrade", project.init_arguments())).passed();
}

#[test]
fn a_written_rule_stays_in_force() {
    let project = shop(Cli::terraform(), HOSTS);
    project.guarded(APPLY).failed();
    project.tfbrace("fix --yes").passed();
    upgrade(&project);
    project.guarded(APPLY).passed().says("drop_empty");
}

#[test]
fn another_version_is_no_evidence_of_a_fix() {
    let project = shop(Cli::tofu(), HOSTS);
    project.guarded(APPLY).failed();
    upgrade(&project);
    project.tfbrace("fix --yes").passed().says("now selects 2.0.0").never_says("needs no rule");
    project.guarded(APPLY).passed();
}

#[test]
fn a_rule_that_was_pinned_to_the_old_version_is_mended() {
    let project = shop(Cli::terraform(), "");
    project.configure(&order("left = [\"a\", \"\"]\nright = [\"a\", \"\"]"));
    project.guarded(APPLY).failed();
    answering(&project, "y\ny\n");
    let free = project.read(".tfbrace.hcl");
    project.rules(&free.replace("shop\" {\n", "shop\" {\n  versions = \"1.2.3\"\n\n"));
    upgrade(&project);
    project.guarded(APPLY).explained_a_crash();

    project.tfbrace("fix --yes").passed().says("Removed the version limit of 2 rules");
    assert_eq!(project.read(".tfbrace.hcl"), free);
    project.guarded(APPLY).passed();
}

#[test]
fn a_pinned_rule_is_mended_even_if_the_new_report_has_no_suspect() {
    let project = shop(Cli::terraform(), HOSTS);
    project.guarded(APPLY).failed();
    project.tfbrace("fix --yes").passed();
    let mut report = project.reports().remove(0);
    report["calls"][0]["suspects"] = serde_json::json!([]);
    project.write("report.json", report.to_string());
    let free = project.read(".tfbrace.hcl");
    let pinned = free.replace("shop\" {\n", "shop\" {\n  versions = \"1.0.0\"\n");

    project.rules(&pinned.replace(report["fingerprint"].as_str().unwrap(), "unrelated"));
    project.tfbrace("fix --yes report.json").passed().says("is off").says("No rule was written");
    project.rules(&pinned);
    project.tfbrace("fix --yes report.json").passed();
    assert_eq!(project.read(".tfbrace.hcl"), free);
}
