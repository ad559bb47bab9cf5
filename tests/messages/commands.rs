//! What `fix`, `rules` and `triage` say to input that they cannot use.

use crate::support::{Cli, Project};
use crate::transcript::{commands, keep};

const REPORT: &str = include_str!("../../src/crash/report-v1.json");

fn empty_module() -> Project {
    let project = Project::uninitialised(Cli::terraform(), &[], "");
    project.write("healthy.log", "Apply complete!\n");
    project.write("report.json", REPORT);
    project
}

#[test]
fn fix_and_rules_with_nothing_to_work_on() {
    let lines = ["fix", "fix healthy.log", "fix missing.zip", "fix --chdir missing", "rules"];
    commands("fix_and_rules_misused", &empty_module(), &lines);
}

#[test]
fn triage_with_bad_input() {
    let project = empty_module();
    project.write("cut.log", "shop_basket.a: Creating...\n");
    project.write("damaged.json", &REPORT[..REPORT.len() / 2]);
    project.write("newer.json", REPORT.replace("\"format_version\": 1", "\"format_version\": 2"));
    project.write("cut.zip", b"PK\x03\x04\x14\0");
    commands(
        "triage_misused",
        &project,
        &[
            "triage",
            "triage missing.log",
            "triage cut.log",
            "triage damaged.json",
            "triage newer.json",
            "triage cut.zip",
            "triage report.json --bug-report ffff",
            "triage report.json --accept all --reason ' '",
            "triage report.json --known missing",
        ],
    );
}

#[test]
fn a_bad_list_of_known_crashes() {
    let project = empty_module();
    let lists = ["3f9a1c07b2de why", "version 2", "version 1\n3f9a why", "version 1\n3f9a1c07b2de"];
    let outcomes = lists.map(|list| {
        project.write(".tfbrace-known-crashes", list);
        project.tfbrace("triage report.json")
    });
    keep("known_crashes_mistakes", &project, &outcomes);
}
