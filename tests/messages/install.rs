//! What `install`, `uninstall` and `doctor` say.

use crate::support::{Project, object};
use crate::transcript::{commands, keep, project};

const INSTALL: &str = "install fixtures/faulty";

fn installed() -> Project {
    let project = project(&object("a", ""));
    project.tfbrace(INSTALL).passed();
    project
}

#[test]
fn from_install_to_uninstall() {
    let lines = ["doctor", INSTALL, INSTALL, "doctor", "uninstall --all", "uninstall --all"];
    commands("install_and_uninstall", &project(&object("a", "")), &lines);
}

#[test]
fn install_with_bad_input() {
    let project = project(&object("a", ""));
    let lines = [
        "install a/b/c/d",
        "install terraform.io/builtin/terraform",
        "install fixtures/faulty --binary main.tf",
        "install a/b c/d --binary main.tf",
    ];
    let mut outcomes = Vec::from(lines.map(|line| project.tfbrace(line)));
    outcomes.push(project.command("tfbrace install --all").within(project.home()).finish());
    project.write("../home/.terraformrc", "\nbroken {");
    outcomes.push(project.tfbrace(INSTALL));
    keep("install_misused", &project, &outcomes);
}

#[test]
fn doctor_with_problems() {
    let project = installed();
    project.write("more.tf", "resource \"other_thing\" \"a\" {}");
    project.rules("provider {");
    std::fs::remove_dir_all(project.dir.join(".terraform")).unwrap();
    std::fs::remove_dir_all(project.home().join(".local")).unwrap();
    commands("doctor_with_problems", &project, &["doctor"]);
}
