//! A panic in each kind of call.

use serde_json::json;

use super::{LIST, PING};
use crate::support::{self, Cli, Outcome, Project, Provider, object};

const APPLY: &str = "apply -auto-approve";

/// Runs the command with a panic at the point, and checks what every diagnostic must say.
#[track_caller]
fn crash_at(project: &Project, point: &str, command: &str) -> Outcome {
    project.api.reset();
    project.api.fault(point, "nil_map_write");
    let reports = project.reports().len();
    let crash = project.guarded(command).explained_a_crash();
    let saved = project.reports().len() > reports;
    let crash = crash.says("assignment to entry in nil map").says("fault.writeNilMap");
    crash.says("fixtures/faulty 1.0.0").says("Next:").check(saved, &format!("a report of {point}"))
}

#[test]
fn the_diagnostic_points_at_the_empty_block() {
    let config =
        "resource \"faulty_nested\" \"a\" {\n  name = \"a\"\n  rule { port = 1 }\n  rule {}\n}\n";
    for (cli, provider) in support::matrix() {
        let project = Project::new(cli, provider, config);
        let crash = project.guarded(APPLY).explained_a_crash().says_times(1, "Error: ");
        let [report] = &project.reports()[..] else { panic!("{:?}", project.reports()) };
        assert_eq!(report["format_version"], 1);
        assert_eq!(report["workspace"], "default");
        crash
            .says("Provider crashed while creating faulty_nested")
            .says("with faulty_nested.a, on main.tf line 4")
            .says("fixtures/faulty 1.0.0 panicked in remote.expandRules (expand.go:")
            .says("interface conversion: interface {} is nil, not map[string]interface {}")
            .says("Likely cause: rule[1] is an empty block.")
            .says("State: nothing was recorded")
            .says("tfbrace fix")
            .says("Code: culprit/maybe-created")
            .says(&format!(
                "Crash {}, saved in .tfbrace/crashes/",
                report["fingerprint"].as_str().unwrap()
            ));
        assert!(project.instances().is_empty());
    }
}

#[test]
fn in_the_calls_of_a_plan() {
    let config = object("a", "") + "data \"faulty_echo\" \"d\" { name = \"d\" }";
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &config);
        // First, because a schema that was served once may be cached.
        crash_at(&project, "schema", "plan");
        project.api.reset();
        project.stock(APPLY).passed();
        let before = project.instances();
        for point in ["validate", "configure", "upgrade", "read", "plan", "data"] {
            crash_at(&project, point, APPLY).says_times(1, "Error: Provider");
            assert_eq!(project.api.calls(point).len(), 1, "{point} was tried again");
            assert_eq!(project.instances(), before);
        }
    }
}

#[test]
fn in_a_change_the_prior_state_and_private_data_are_kept() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", r#"text = "old""#));
        crash_at(&project, "create", APPLY).says("while creating").says("import");
        assert!(project.instances().is_empty());
        project.api.reset();
        project.stock(APPLY).passed();
        let before = project.instances();
        assert!(before["faulty_object.a"]["private"].is_string());

        project.configure(&object("a", r#"text = "new""#));
        let steps = [("updated", "apply", "while updating"), ("deleted", "destroy", "while de")];
        for (point, verb, says) in steps {
            let command = format!("{verb} -auto-approve -refresh=false");
            crash_at(&project, point, &command).says(says).says("State:");
            assert_eq!(project.api.writes().len(), 1);
            assert_eq!(project.instances(), before, "after a crash at {point}");
        }
    }
}

#[test]
fn in_an_import_a_function_and_an_ephemeral_resource() {
    let others = r#"
        ephemeral "faulty_lease" "l" { name = "l" }
        provider "faulty" {
          alias = "leased"
          token = ephemeral.faulty_lease.l.token
        }
        data "faulty_echo" "d" {
          provider = faulty.leased
          name     = provider::faulty::echo("d")
        }"#;
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &(object("a", "") + others));
        project.api.put("/faulty_object/a", json!({"name": "a"}));
        crash_at(&project, "import", "import faulty_object.a a");
        assert!(project.instances().is_empty());
        crash_at(&project, "function", "plan");
        for point in ["open", "close"] {
            crash_at(&project, point, "plan");
            assert_eq!(project.api.calls(point).len(), 1, "{point} was sent again");
        }
    }
}

#[test]
fn in_the_renewal_of_an_ephemeral_resource() {
    let lease = "ephemeral \"faulty_lease\" \"l\" {\nname = \"l\"\nrenew = true\n}\n";
    let config = object("a", "password = ephemeral.faulty_lease.l.token") + lease;
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &config);
    project.api.hold("plan", "renew", 1);
    project.api.fault("renew", "nil_map_write");
    project.guarded("plan").never_says("Plugin did not respond");
    assert_eq!(project.api.calls("renew").len(), 1);
    assert_eq!(project.reports()[0]["calls"][0]["rpc"], "RenewEphemeralResource");
}

#[test]
fn in_a_stream_before_and_after_its_first_event() {
    for protocol in [5, 6] {
        let project = Project::new(Cli::terraform(), Provider::faulty(protocol), PING);
        project.write("main.tfquery.hcl", LIST);
        let invoke = "apply -auto-approve -invoke=action.faulty_ping.a";
        for (point, command) in
            [("list", "query"), ("listed", "query"), ("invoke", invoke), ("invoked", invoke)]
        {
            crash_at(&project, point, command);
            assert_eq!(project.api.calls(point).len(), 1, "{point} was sent again");
        }
    }
}

#[test]
fn a_wrongly_typed_new_state_does_not_drop_the_resource() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.stock(APPLY).passed();
        project.configure(&object("a", r#"text = "new""#));
        project.api.fault("updated", "wrong_state");
        project.guarded(APPLY).failed();
        assert!(project.instances()["faulty_object.a"]["private"].is_string());
        if !project.cli.is_terraform() {
            project.configure(&object("a", r#"text = "newer""#));
            project.stock(APPLY).failed();
            assert!(project.instances().is_empty(), "the stock CLI no longer drops it");
        }
    }
}

#[test]
fn reports_go_where_they_are_told_and_a_failure_to_write_one_hides_nothing() {
    let project = Project::new(Cli::tofu(), Provider::faulty(5), &object("a", ""));
    project.api.fault("plan", "nil_map_write");
    let plan =
        |folder: &str| project.guarded_command("plan").env("TFBRACE_CRASH_DIR", folder).finish();
    plan("../reports").explained_a_crash().says("saved in");
    assert!(project.files("reports").iter().any(|file| file.extension() == Some("json".as_ref())));
    plan("main.tf/reports").explained_a_crash().says("fault.writeNilMap").says("not saved in");
}
