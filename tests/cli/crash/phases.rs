//! A phase's process has exited before the next phase's is configured, as with the stock CLI.

use super::objects;
use crate::support::{self, Cli, Project, Provider, is_alive, object};

/// Each alias has a token that differs in each phase.
fn aliases(count: usize) -> String {
    let alias = |n| {
        let settings = format!(
            "alias = \"p{n}\"\nlabel = \"p{n}\"\ntoken = timestamp() == \"\" ? \"\" : uuid()"
        );
        format!("provider \"faulty\" {{\n{settings}\n}}\n")
            + &object(&format!("a{n}"), &format!("provider = faulty.p{n}"))
    };
    (0..count).map(alias).collect()
}

/// Fails a `Configure` while an earlier process of the same alias is alive.
fn exclusive(cli: Cli, provider: Provider, config: &str) -> Project {
    let project = Project::new(cli, provider, config);
    project.api.script(|api, call| {
        let mut earlier = api.calls("configure").into_iter().filter(|_| call.is("configure"));
        let overlaps =
            earlier.any(|it| it.label == call.label && it.pid != call.pid && is_alive(it.pid));
        overlaps.then(|| "mark:overlap,error".into())
    });
    project
}

#[test]
fn no_two_phases_overlap_and_none_logs_in_more_often_than_with_the_stock_cli() {
    for (cli, provider) in support::pairs() {
        let project = exclusive(cli, provider, &(aliases(3) + &objects(1, "")));
        project.write("a.tftest.hcl", "run \"one\" {}\nrun \"two\" {}\n");
        let logins = |prefix: &str| {
            let before = project.api.calls("configure").len();
            let commands = ["apply -auto-approve", "destroy -auto-approve -parallelism=1", "test"];
            for command in commands {
                project.command(&format!("{prefix} @CLI@ {command}")).finish().passed();
            }
            project.api.calls("configure").len() - before
        };
        assert_eq!(logins("tfbrace run --"), logins(""));
        assert!(project.api.calls("overlap").is_empty());
    }
}

#[test]
fn an_alias_that_starts_late_ends_no_other() {
    let config = r#"
        data "faulty_echo" "first" { name = "first" }
        provider "faulty" {
          alias = "late"
          label = data.faulty_echo.first.name
        }"#;
    let late = object("late", "provider = faulty.late");
    let config = format!("{config}\n{late}{}", object("last", "depends_on = [faulty_object.late]"));
    for (cli, provider) in support::pairs() {
        let project = exclusive(cli, provider, &config);
        project.guarded("apply -auto-approve").passed();
        assert_eq!(project.api.calls("configure").len(), 4);
    }
}

/// With a target, the plan configures fewer aliases than were validated.
#[test]
fn an_end_of_phase_that_is_missed_costs_no_failure() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &aliases(2));
        project.api.fault("configure", &format!("listen:{}/lock", project.root().display()));
        project.guarded("apply -auto-approve -target=faulty_object.a0").passed();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_lock_on_a_file_is_gone_before_the_next_phase_waits_for_it() {
    for ((cli, provider), point) in support::pairs().into_iter().zip(["configure", "plan"]) {
        let project = Project::new(cli, provider, &aliases(2));
        project.api.fault(point, "flock:held");
        project.guarded("apply -auto-approve -target=faulty_object.a0").passed();
    }
}

/// A login may work only once, so a restart is a failure.
#[test]
fn neither_a_saved_plan_nor_a_target_makes_a_late_alias_end_another() {
    let config = r#"
        provider "faulty" { token = uuid() }
        resource "terraform_data" "label" {
          input      = "late"
          depends_on = [BEFORE]
        }
        data "faulty_echo" "first" { name = terraform_data.label.output }
        provider "faulty" {
          alias = "late"
          label = data.faulty_echo.first.name
        }"#;
    let config = [
        format!("{config}\n"),
        object("late", "provider = faulty.late"),
        object("last", "depends_on = [faulty_object.late]"),
        object("early", ""),
        aliases(1),
    ];
    let scripts = [
        (["plan -out=saved -target=faulty_object.last", "apply saved"].as_slice(), ""),
        (&["apply -auto-approve -target=faulty_object.last"], "faulty_object.early"),
    ];
    for ((cli, provider), (commands, before)) in support::pairs().into_iter().zip(scripts) {
        let project = Project::new(cli, provider, &config.concat().replace("BEFORE", before));
        commands.iter().for_each(|command| drop(project.guarded(command).passed()));
        assert_eq!(project.api.calls("configure").len(), 4, "{commands:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_provisioner_gets_the_lock_of_a_provider_that_has_done_its_work() {
    let after = r#"resource "terraform_data" "after" {
      depends_on = [faulty_object.a]
      provisioner "local-exec" { command = "flock held true" }
    }"#;
    let project = Project::new(Cli::tofu(), Provider::faulty(5), &(object("a", "") + after));
    project.api.fault("configure", "flock:held");
    project.guarded("apply -auto-approve").passed();
}
