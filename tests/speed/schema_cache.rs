//! When the cache may answer the schema call.

use std::fs;
use std::path::Path;

use crate::support::{self, Cli, Project, Provider, object};

/// Only a schema that is costly to build is answered from the cache.
fn with_slow_schema(cli: Cli, provider: Provider) -> Project {
    let project = Project::new(cli, provider, &object("a", ""));
    project.api.fault("schema", "sleep:200ms");
    project.guarded("plan").passed();
    project
}

fn schema_calls(project: &Project) -> usize {
    project.api.calls("schema").len()
}

#[test]
fn a_cached_schema_is_the_providers_own() {
    for (cli, provider) in support::pairs() {
        let project = with_slow_schema(cli, provider);
        let asked = schema_calls(&project);
        let cached = project.guarded("providers schema -json").passed();
        project.guarded("apply -auto-approve").passed();
        assert_eq!(schema_calls(&project), asked);
        assert_eq!(cached.json(), project.stock("providers schema -json").json());
    }
}

#[test]
fn a_new_or_changed_variable_is_never_answered_from_the_cache_or_stored() {
    const MARKER: &str = "marker-value-of-a-variable";
    for (cli, provider) in support::pairs() {
        let project = with_slow_schema(cli, provider);
        project.configure(&object("a", r#"extra = "x""#));
        let plan = |value| project.guarded_command("plan").env("FIXTURE_EXTRA_ATTRIBUTE", value);
        project.guarded("plan").failed().says("Unsupported argument");
        plan(MARKER).finish().passed();
        plan("").finish().failed().says("Unsupported argument");

        let files = project.files("home");
        assert!(files.iter().any(|file| file.to_string_lossy().contains("tfbrace")));
        for file in files {
            let stored = fs::read(&file).unwrap();
            assert!(memchr::memmem::find(&stored, MARKER.as_bytes()).is_none(), "{file:?}");
        }
    }
}

#[test]
fn another_binary_of_the_same_version_is_never_answered_from_the_cache() {
    let project = with_slow_schema(Cli::terraform(), Provider::faulty(5));
    let (old, new) = (Provider::faulty(5), Provider::faulty(6));
    fs::remove_file(project.mirror(&old)).unwrap();
    fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
    project.mirror(&new);
    project.init();
    let schema = "providers schema -json";
    assert_eq!(project.guarded(schema).passed().json(), project.stock(schema).json());
}

#[test]
fn a_provider_that_must_see_the_schema_call_sees_it_in_every_process() {
    for (cli, provider) in support::pairs() {
        let mut project = Project::new(cli, provider, &object("a", ""));
        project.set_env("FIXTURE_NEEDS_SCHEMA_CALL", "1");
        project.api.fault("schema", "sleep:200ms");
        project.guarded("plan").passed();
        project.guarded("apply -auto-approve").passed();
        let mut seen = Vec::new();
        for call in project.api.all_calls().into_iter().filter(|call| !call.is("start")) {
            if call.is("schema") {
                seen.push(call.pid);
            }
            assert!(seen.contains(&call.pid), "{} came before the schema call", call.point);
        }
    }
}

/// Framework 1.4.0 says that it needs no such call, and does.
#[test]
#[ignore = "run by make test-field"]
fn a_cli_that_asks_every_process_for_its_schema_reaches_every_process() {
    let cli = Cli::released("terraform", "1.5.7");
    let project = Project::new(cli, Provider::faulty(6), &object("a", ""));
    project.api.fault("schema", "sleep:200ms");
    project.guarded("plan").passed();
    project.guarded("apply -auto-approve").passed();
    let asked = Vec::from_iter(project.api.calls("schema").iter().map(|call| call.pid));
    assert!(project.api.calls("configure").iter().all(|call| asked.contains(&call.pid)));
}

#[test]
fn jobs_with_different_variables_share_one_copy_of_the_same_schema() {
    let project = with_slow_schema(Cli::tofu(), Provider::faulty(5));
    let stored =
        || project.files("home").iter().map(|it| it.metadata().unwrap().len()).sum::<u64>();
    let (before, asked) = (stored(), schema_calls(&project));
    for job in ["1", "2", "3", "1", "2", "3"] {
        project.guarded_command("plan").env("JOB", job).finish().passed();
    }
    assert_eq!(schema_calls(&project), asked + 3);
    assert!(stored() - before < 500, "{before} bytes became {}", stored());
}

#[test]
fn rules_still_apply_if_the_cache_is_lost_during_an_apply() {
    const RULE: &str = r#"
        provider "fixtures/faulty" {
          resource "faulty_object" {
            reject "text" {
              when    = value == ""
              message = "No empty values, please."
            }
          }
        }"#;
    let config = object("a", "text = terraform_data.later.output")
        + r#"resource "terraform_data" "later" { input = "" }"#;
    // With the times that the provider must then be asked for its schema.
    let losses: [(fn(&Path), _); 3] = [
        (|file| fs::remove_file(file).unwrap(), 0),
        (|file| fs::write(file, "").unwrap(), 1),
        (|file| fs::write(file, vec![0; fs::read(file).unwrap().len()]).unwrap(), 1),
    ];
    for (lose, calls) in losses {
        for (cli, provider) in support::pairs() {
            let project = Project::new(cli, provider, &config);
            project.api.fault("schema", "sleep:200ms");
            project.rules(RULE);
            project.tfbrace("install fixtures/faulty").passed();
            project.stock("plan").passed();
            let (mut replies, asked) = (project.files("home"), schema_calls(&project));
            replies.retain(|file| file.to_string_lossy().contains("reply-"));
            // The apply's own server has not had to give the CLI a schema.
            project.api.script(move |api, call| {
                if call.is("configure") && api.calls("configure").len() == 3 {
                    replies.iter().for_each(|file| lose(file));
                }
                None
            });
            project.stock("apply -auto-approve").failed().says("No empty values, please.");
            assert!(project.api.writes().is_empty());
            assert_eq!(schema_calls(&project), asked + calls);
        }
    }
}
