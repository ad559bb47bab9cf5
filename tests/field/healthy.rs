//! Healthy released providers look the same with tfbrace as without.

use regex::Regex;

use crate::support::{Cli, Outcome, Project, Provider};

/// The lines that it printed, in order, less what differs between any two runs.
fn comparable(outcome: &Outcome) -> Vec<String> {
    let varying = Regex::new(r"after \d+s|\[id=[^\]]*\]").unwrap();
    let text = outcome.text();
    let lines = text.lines().filter(|line| !line.contains(": Still "));
    lines.map(|line| varying.replace_all(line, "").into_owned()).collect()
}

#[track_caller]
fn plans_as_stock(project: &Project, plan: &str) -> Outcome {
    let (stock, guarded) = (project.stock(plan).passed(), project.guarded(plan).passed());
    assert!(comparable(&stock) == comparable(&guarded), "{stock}\n\nbut\n\n{guarded}");
    if cfg!(target_os = "linux") && plan == "plan" {
        rehearses_quietly(project);
    }
    guarded
}

#[track_caller]
fn rehearses_quietly(project: &Project) {
    let before = project.files("module");
    let rehearsed = project.command("tfbrace run --rehearse -- @CLI@ plan").finish().passed();
    rehearsed.says("; 0 could not be tried").never_says("rehearsed 0").never_says("likely to fail");
    assert_eq!(project.files("module"), before);
    assert!(project.api.writes().is_empty());
}

/// One resource, so that the order of the output is fixed.
fn lives_as_stock(release: (&str, &str), address: &str, body: &str, import_id: Option<&str>) {
    let (kind, name) = address.split_once('.').unwrap();
    let config = format!("resource {kind} {name} {{\n{body}\n}}\n");
    for cli in Cli::both() {
        let new = || Project::new(cli.clone(), Provider::released(release.0, release.1), &config);
        let (twin, project) = (new(), new());
        let both = |command: &str| {
            let (stock, guarded) =
                (twin.stock(command).passed(), project.guarded(command).passed());
            assert_eq!(comparable(&stock), comparable(&guarded));
        };
        plans_as_stock(&project, "plan");
        both("apply -auto-approve");
        project.stock("plan -detailed-exitcode").passed();
        plans_as_stock(&project, "plan -destroy");
        project.guarded("destroy -auto-approve").passed().says("1 destroyed");
        assert!(project.instances().is_empty());
        if let Some(id) = import_id {
            twin.stock("destroy -auto-approve").passed();
            both(&format!("import {address} {id}"));
            assert_eq!(twin.instances(), project.instances());
        }
    }
}

#[test]
#[ignore = "run by make test-field"]
fn random() {
    let random = ("hashicorp/random", "3.6.0");
    lives_as_stock(random, "random_integer.a", "min = 1\nmax = 9", Some("5,1,9"));
}

#[test]
#[ignore = "run by make test-field"]
fn tls() {
    lives_as_stock(("hashicorp/tls", "4.3.0"), "tls_private_key.a", r#"algorithm = "ECDSA""#, None);
}

#[test]
#[ignore = "run by make test-field"]
fn time() {
    lives_as_stock(("hashicorp/time", "0.14.0"), "time_static.a", "", Some("2020-02-12T06:36:13Z"));
}

#[test]
#[ignore = "run by make test-field"]
fn local() {
    let body = "filename = \"a.txt\"\ncontent = \"a\"";
    lives_as_stock(("hashicorp/local", "2.9.0"), "local_file.a", body, None);
}

#[test]
#[ignore = "run by make test-field"]
fn a_six_megabyte_value() {
    let config = "resource local_file a {\nfilename = \"out\"\ncontent = file(\"large\")\n}";
    for cli in Cli::both() {
        let project = Project::new(cli, Provider::released("hashicorp/local", "2.9.0"), config);
        project.write("large", "0123456789".repeat(600_000));
        plans_as_stock(&project, "plan");
        project.guarded("apply -auto-approve").passed();
        assert!(project.read("out") == project.read("large"));
    }
}

#[test]
#[ignore = "run by make test-field"]
fn aws_with_two_aliases_in_two_regions() {
    let alias = |(name, region): (&str, &str)| {
        format!(
            r#"
            provider "aws" {{
              alias                       = "{name}"
              region                      = "{region}"
              access_key                  = "dummy"
              secret_key                  = "dummy"
              skip_credentials_validation = true
              skip_requesting_account_id  = true
              skip_metadata_api_check     = true
              endpoints {{
                sqs = "http://@API@"
                sts = "http://@API@"
                iam = "http://@API@"
              }}
            }}
            resource "aws_sqs_queue" "{name}" {{
              provider = aws.{name}
              name     = "{name}"
            }}
            "#
        )
    };
    let config = [("east", "us-east-1"), ("west", "eu-west-1")].map(alias).concat();
    for cli in Cli::both() {
        let project = Project::new(cli, Provider::released("hashicorp/aws", "6.46.0"), &config);
        plans_as_stock(&project, "plan").says_times(1, "us-east-1").says_times(1, "eu-west-1");
    }
}
