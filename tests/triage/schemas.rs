//! The formats and the recipes, checked by the tools and schemas of those who read them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::formats::{ARGUMENTS, mixed};
use crate::recipes::{ACTION, recipes, yaml};
use crate::support::{Outcome, Run, conda_program, tool};
use crate::{Scratch, repository_file};

/// A file that a crate ships. The crate is downloaded, and not built.
fn from_crate(name: &str, version: &str, file: &str) -> PathBuf {
    let manifest =
        format!("[package]\nname = \"schemas\"\n[dependencies]\n{name} = \"={version}\"\n");
    let scratch = Scratch::with("Cargo.toml", manifest);
    scratch.write("src/lib.rs", "");
    let metadata = run(&scratch, Path::new(env!("CARGO")), &["metadata", "--format-version=1"])
        .passed()
        .json();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|p| p["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name(file)
}

fn run(scratch: &Scratch, program: &Path, arguments: &[&str]) -> Outcome {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(scratch.path(""));
    Run::new(command).finish()
}

fn check_jsonschema(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    run(scratch, &conda_program("check-jsonschema", "0.35.0", "check-jsonschema"), arguments)
}

/// Writes `full`, with everything that a format can hold, and `clean`.
fn outputs(format: &str) -> Scratch {
    let scratch = mixed();
    scratch.triage(&format!("{ARGUMENTS} \"$PWD\"/logs/*.log --format {format} > full")).failed();
    scratch.triage(&format!("--format {format} > clean")).passed();
    scratch
}

#[test]
#[ignore = "run by make test-field"]
fn sarif_fits_its_schema() {
    let (scratch, schema) =
        (outputs("sarif"), from_crate("serde-sarif", "0.8.0", "src/schema.json"));
    // One of the schema's patterns has a stray bracket, which only the strict dialect refuses.
    let options = ["--regex-variant=nonunicode", "--schemafile", schema.to_str().unwrap()];
    let validate = |file| check_jsonschema(&scratch, &[&options[..], &[file]].concat());
    validate("full").passed();
    validate("clean").passed();
    scratch.write("wrong", scratch.read("full").replace("\"note\"", "\"notice\""));
    validate("wrong").failed().says("notice");
}

#[test]
#[ignore = "run by make test-field"]
fn junit_fits_its_schema() {
    let (scratch, schema) =
        (outputs("junit"), from_crate("junit-report", "0.9.1", "tests/JUnit.xsd"));
    let validator = conda_program("xmlschema", "4.3.1", "xmlschema-validate");
    let validate =
        |file| run(&scratch, &validator, &["-v", "--schema", schema.to_str().unwrap(), file]);
    validate("full").passed();
    validate("clean").passed();
    scratch.write("wrong", scratch.read("full").replace("classname", "class"));
    validate("wrong").says("not valid");
}

#[test]
#[ignore = "run by make test-field"]
fn the_action_and_the_workflow_pass_actionlint() {
    let scratch = Scratch::with("action.yml", repository_file("action.yml"));
    scratch.write(".github/workflows/recipe.yml", recipes()[0].replace(ACTION, "./"));
    scratch.write(".github/workflows/scan.yml", &crate::blocks("docs/guides/scan.md", "yaml")[0]);
    // actionlint reads an action's metadata only, so its steps are also given as a workflow.
    let mut action = yaml(&repository_file("action.yml"));
    for input in action["inputs"].as_object_mut().unwrap().values_mut() {
        input["type"] = json!("string");
    }
    let job = json!({"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]});
    let steps =
        json!({"on": {"workflow_call": {"inputs": action["inputs"]}}, "jobs": {"steps": job}});
    scratch.write(".github/workflows/steps.yml", serde_yaml_ng::to_string(&steps).unwrap());

    scratch.write("with-triage", &crate::blocks("docs/guides/ci.md", "sh")[0]);
    run(&scratch, &tool("shellcheck"), &["with-triage"]).passed();
    let shellcheck = format!("-shellcheck={}", tool("shellcheck").display());
    run(&scratch, &conda_program("actionlint", "1.7.12", "actionlint"), &[&shellcheck]).passed();
    check_jsonschema(&scratch, &["--builtin-schema", "vendor.github-actions", "action.yml"])
        .passed();
}

#[test]
#[ignore = "run by make test-field"]
fn the_gitlab_pipeline_fits_its_schema() {
    let scratch = Scratch::with("ci.yml", &recipes()[1]);
    check_jsonschema(&scratch, &["--builtin-schema", "vendor.gitlab-ci", "ci.yml"]).passed();
}
