//! `tfbrace fix PATH…`, on reports that another machine wrote.

use std::fs;

use serde_json::Value;

use crate::support::{Cli, Outcome, Project};
use crate::{APPLY, has_rules, shop};

fn crashed() -> (Project, Value) {
    let project = shop(Cli::terraform(), r#"hosts = ["a", ""]"#);
    project.guarded(APPLY).failed();
    let report = project.reports().remove(0);
    (project, report)
}

fn fix_in(project: &Project, folder: &str, arguments: &str) -> Outcome {
    let folder = project.root().join(folder);
    fs::create_dir_all(&folder).unwrap();
    project.command(&format!("tfbrace fix {arguments}")).within(folder).finish()
}

#[test]
fn a_file_a_folder_or_an_archive_gives_the_rule_with_no_module_at_hand() {
    let (project, report) = crashed();
    project.write("../artifact/one.json", report.to_string());
    project.write("../artifact/apply.log", "Apply complete!");
    project.command("tar czf ../artifact.tgz -C .. artifact").finish().passed();
    project.tfbrace("fix --yes").passed();
    for (folder, path) in [("a", "artifact/one.json"), ("b", "artifact"), ("c", "artifact.tgz")] {
        fix_in(&project, folder, &format!("--yes ../{path}")).passed().says("Wrote 1 rule");
        assert_eq!(project.read(format!("../{folder}/.tfbrace.hcl")), project.read(".tfbrace.hcl"));
    }
    fix_in(&project, "d", "../artifact/apply.log").passed().says("No crash report");
    fix_in(&project, "d", "--yes missing.zip ../artifact")
        .exits(2)
        .says("missing.zip")
        .says("Wrote");
}

#[test]
fn a_dry_run_shows_the_rule_and_neither_asks_nor_writes() {
    let (project, _) = crashed();
    let shown = project.tfbrace("fix --dry-run").passed().says(r#"drop_empty "hosts" {}"#);
    shown.says("Would write 1 rule to .tfbrace.hcl").never_says("[y/N]");
    assert!(!has_rules(&project));
}

#[test]
fn each_rule_goes_to_the_module_that_crashed_and_never_outside_the_folder() {
    let (project, mut report) = crashed();
    for file in ["repo/.git/HEAD", "repo/envs/prod/main.tf", "outside/main.tf"] {
        project.write(format!("../{file}"), "");
    }
    let has_file = |folder: &str| project.root().join(folder).join(".tfbrace.hcl").exists();
    for (directory, written) in [("envs/prod", "repo/envs/prod"), ("../outside", "repo")] {
        assert!(!has_file(written));
        report["directory"] = directory.into();
        project.write("../report.json", report.to_string());
        fix_in(&project, "repo", "--yes ../report.json").passed().says("It happened in");
        assert!(has_file(written) && !has_file("outside"));
    }
}

#[test]
fn a_report_of_the_last_release_recalls_what_its_create_may_have_left() {
    let (project, mut report) = crashed();
    report["calls"][0].as_object_mut().unwrap().remove("outcome");
    project.write("old.json", report.to_string());
    project.tfbrace("fix --yes old.json").passed().says("may have left an orphaned shop_order");
    report["calls"][0]["outcome"] = "never-sent".into();
    project.write("new.json", report.to_string());
    project.tfbrace("fix --yes new.json").passed().never_says("orphaned");
}

#[test]
fn the_reports_of_one_crash_share_a_heading_only_if_they_come_from_one_directory() {
    let (project, mut report) = crashed();
    for file in ["repo/.git/HEAD", "repo/here/main.tf", "repo/one/main.tf", "repo/two/main.tf"] {
        project.write(format!("../{file}"), "");
    }
    for (number, directory) in ["one", "two", "one"].into_iter().enumerate() {
        report["directory"] = directory.into();
        report["calls"][0]["type_name"] = format!("shop_{number}").into();
        project.write(format!("../artifact/{number}.json"), report.to_string());
    }
    let shown = fix_in(&project, "repo/here", "--dry-run ../../artifact").passed();
    let places = shown.stdout.lines().filter_map(|line| line.split_once("It happened in"));
    let places = places.map(|(_, rest)| ["/one.", "/two."].map(|name| rest.contains(name)));
    assert_eq!(Vec::from_iter(places), [[true, false], [false, true]], "{}", shown.stdout);
    (0..3).fold(shown, |shown, number| shown.says(&format!("shop_{number}")));
}
