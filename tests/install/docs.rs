//! The examples in `docs/guides/install.md`.

use crate::support::{Cli, Project, Provider};
use crate::{ONE_OBJECT, imply_mirror, rc};

const PAGE: &str = include_str!("../../docs/guides/install.md");

fn first_block(language: &str) -> &'static str {
    PAGE.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

fn project() -> Project {
    let provider = Provider { source: "acme/faulty".into(), ..Provider::faulty(6) };
    let project = Project::uninitialised(Cli::terraform(), &[provider], ONE_OBJECT);
    imply_mirror(&project);
    project
}

#[test]
fn the_first_commands_run_and_leave_nothing() {
    let project = project();
    project.write("../example.sh", first_block("sh").replace("hashicorp/aws", "acme/faulty"));
    let example = project.command("sh -e ../example.sh").finish();
    example.passed().says("1 to add").says("No problems found");
    assert!(!rc(&project).exists());
}

#[test]
fn the_block_shown_is_the_one_written() {
    let project = project();
    project.write(rc(&project), "provider_installation {\n  direct {}\n}\n");
    project.tfbrace("install hashicorp/aws").passed();
    let written = project.read(rc(&project));
    assert_eq!(written.replace(project.home().to_str().unwrap(), "/home/me"), first_block("hcl"));
}
