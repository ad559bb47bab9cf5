//! What is done only for a provider with a large executable.

use std::fs::{self, File};

use tempfile::TempDir;

use crate::support::{self, Cli, Project, Provider, object};

/// The same provider, with zeros at its end.
pub fn enlarge(provider: Provider) -> (Provider, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let binary = folder.path().join("provider");
    // Another test's child could inherit a file that this process had open for writing.
    let script = r#"cp "$0" "$1" && truncate -s 101M "$1""#;
    let mut copy = std::process::Command::new("sh");
    assert!(
        copy.args(["-c", script]).args([&provider.binary, &binary]).status().unwrap().success()
    );
    (Provider { binary, ..provider }, folder)
}

#[test]
fn its_schema_is_built_once_while_the_cli_is_still_loading() {
    for (cli, provider) in support::pairs() {
        let (provider, _kept) = enlarge(provider);
        let project = Project::new(cli, provider, &object("a", ""));
        project.command("mkfifo slow.tfvars").finish().passed();
        let plan = project.guarded_command("plan -var-file=slow.tfvars").spawn();
        project.api.wait_for("schema", 1);
        let pipe = project.dir.join("slow.tfvars");
        let writer = File::options().write(true).open(&pipe).unwrap();
        // The CLI may read the file again.
        fs::remove_file(&pipe).unwrap();
        project.write("slow.tfvars", "");
        drop(writer);
        plan.finish().passed().says("1 to add");
        assert_eq!(project.api.calls("schema").len(), 1);
    }
}

#[test]
fn the_process_that_has_built_its_costly_schema_is_not_kept() {
    let (provider, _kept) = enlarge(Provider::faulty(6));
    let project = Project::new(Cli::terraform(), provider, &object("a", ""));
    for (starts, schema_calls) in [(2, 1), (1, 0)] {
        project.api.reset();
        project.api.hold("schema", "start", starts);
        project.api.fault("schema", "sleep:200ms");
        project.guarded("plan").passed();
        let (planner, builders) = (project.api.calls("plan")[0].pid, project.api.calls("schema"));
        assert_eq!((project.api.calls("start").len(), builders.len()), (starts, schema_calls));
        assert!(builders.iter().all(|call| call.pid != planner));
    }
}

#[test]
fn a_crash_in_its_schema_is_explained_as_a_small_providers_is() {
    for act in ["nil_map_write", "exit"] {
        let (large, _kept) = enlarge(Provider::faulty(5));
        let [small, large] = [Provider::faulty(5), large].map(|provider| {
            let project = Project::new(Cli::terraform(), provider, &object("a", ""));
            project.api.fault("schema", act);
            let plan = project.guarded("plan").failed().says("Provider crashed");
            (plan.count("crashed"), plan.count("tfbrace:"), project.reports().len())
        });
        assert_eq!(small, large);
    }
}

fn aliases(count: usize) -> String {
    let alias = |index| {
        let own = object(&format!("r{index}"), &format!("provider = faulty.a{index}"));
        format!("provider \"faulty\" {{\n alias = \"a{index}\"\n label = \"a{index}\"\n}}\n{own}")
    };
    (0..count).map(alias).collect()
}

#[test]
fn each_of_its_configurations_is_validated_once() {
    let (provider, _kept) = enlarge(Provider::faulty(5));
    let mut project = Project::new(Cli::terraform(), provider, &aliases(2));
    project.set_env("FIXTURE_PREPARE_POINT", "1");
    project.guarded("apply -auto-approve").passed();
    assert_eq!(project.api.calls("prepare").len(), 2);
}

#[test]
fn with_many_aliases_each_gets_a_new_process_that_collects_more_often() {
    let (provider, _kept) = enlarge(Provider::faulty(5));
    const RUN: &str = "tfbrace run -- tofu plan";
    const INSTALLED: &str = "sh -c 'tfbrace install --all && tofu plan'";
    for (line, count, users, expected) in [
        (RUN, 2, None, None),
        (RUN, 3, None, Some("30")),
        (RUN, 3, Some("90"), Some("90")),
        (INSTALLED, 2, None, None),
        (INSTALLED, 3, None, Some("30")),
    ] {
        let mut project = Project::new(Cli::tofu(), provider.clone(), &aliases(count));
        users.iter().for_each(|value| project.set_env("GOGC", value));
        project.api.hold("plan", "checked", 1);
        let plan = project.command(line).spawn();
        project.api.wait_for("plan", count);
        for call in project.api.calls("plan") {
            let all = fs::read_to_string(format!("/proc/{}/environ", call.pid)).unwrap();
            assert_eq!(all.split('\0').find_map(|it| it.strip_prefix("GOGC=")), expected);
        }
        project.api.announce("checked");
        plan.finish().passed();
    }
}
