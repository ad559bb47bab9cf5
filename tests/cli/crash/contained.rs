//! A panic on a handler's goroutine costs that call alone.

use std::collections::BTreeMap;

use super::{address, hold_until_reported, objects};
use crate::support::{self, Cli, Project, Provider, object};

const APPLY: &str = "apply -auto-approve -json";

/// Ten creates of one type are in flight when the culprits panic, and the others end after that.
fn ten_in_flight(cli: Cli, provider: Provider, culprits: &[(&str, &str)]) -> Project {
    let project = Project::new(cli, provider, &objects(10, ""));
    for (name, act) in culprits {
        project.api.hold(&format!("create:{name}"), "created", 10 - culprits.len());
        project.api.hold(&format!("create:{name}"), "create", 10);
        project.api.fault(&format!("create:{name}"), &format!("unwinding:{act}"));
    }
    project.api.hold("created", "unwinding", culprits.len());
    hold_until_reported(&project, "created");
    project
}

#[test]
fn the_stock_cli_orphans_every_create_in_flight() {
    let project = ten_in_flight(Cli::terraform(), Provider::faulty(5), &[("n4", "nil_map_write")]);
    project.stock(APPLY).failed();
    assert_eq!((project.api.objects().len(), project.instances().len()), (9, 0));
}

#[test]
fn among_ten_calls_of_one_type_only_the_culprit_fails() {
    for (cli, provider) in support::matrix() {
        let project = ten_in_flight(cli, provider, &[("n4", "nil_map_write")]);
        let errors = project.guarded(APPLY).explained_a_crash().errors();
        assert!(errors.keys().eq([&address("n4")]), "{errors:#?}");
        assert_eq!((project.api.objects().len(), project.instances().len()), (9, 9));
        assert_eq!(project.reports()[0]["contained"], true);
        project.api.reset();
        project.guarded(APPLY).passed();
        assert_eq!(project.api.writes(), ["POST /faulty_object/n4"]);
    }
}

#[test]
fn panics_at_the_same_moment_each_go_to_their_own_call() {
    let culprits = [("n2", "nil_map_write"), ("n5", "slice_bounds"), ("n7", "nil_dereference")];
    let functions = ["writeNilMap", "slicePastEnd", "dereferenceNil"];
    for (cli, provider) in support::pairs() {
        let project = ten_in_flight(cli, provider, &culprits);
        let errors = project.guarded(APPLY).explained_a_crash().errors();
        let named = errors.iter().map(|(address, error)| {
            (address.clone(), functions.into_iter().filter(|name| error.contains(name)).collect())
        });
        let wanted = culprits
            .iter()
            .zip(functions)
            .map(|((name, _), function)| (address(name), vec![function]));
        assert_eq!(named.collect::<BTreeMap<_, Vec<_>>>(), wanted.collect(), "{errors:#?}");
        assert_eq!(project.instances().len(), 7);
    }
}

#[test]
fn where_the_culprit_cannot_be_known_nobody_is_blamed() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &objects(10, ""));
    project.api.fault("created", "hang");
    project.api.hold("create:n4", "created", 9);
    project.api.fault("create:n4", "kill");
    let errors = project.guarded(APPLY).failed().errors();
    assert_eq!(errors.len(), 10);
    for error in errors.values() {
        assert!(error.contains("unknown") && error.contains("import"), "{error}");
        assert!(!error.contains("crashed while creating") && !error.contains("=1"), "{error}");
    }
}

/// The SDK's retry helper runs the body on a goroutine whose deferred `close` wakes the handler,
/// which takes that for success and races the dying process to answer.
#[test]
fn a_panic_in_the_sdks_retry_helper_is_never_a_success() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        for act in ["retry:nil_map_write", "goroutine:nil_map_write", "retry_slowly"] {
            project.api.reset();
            project.api.remove("/faulty_object/a");
            let _ = std::fs::remove_file(project.dir.join("terraform.tfstate"));
            project.api.fault("created", act);
            let apply = project.guarded(APPLY).explained_a_crash();
            assert!(apply.events("apply_complete").is_empty(), "{apply}");
            // A state that came with the doubtful reply may be kept, but not as a sound one.
            assert!(project.instances().values().all(|instance| instance["status"] == "tainted"));
            assert_eq!(project.api.writes().len(), 1);
        }
    }
}

#[test]
fn the_stock_cli_takes_a_panic_in_the_retry_helper_for_success() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.api.fault("created", "retry_slowly");
    let apply = project.stock(APPLY);
    assert_eq!(apply.events("apply_complete").len(), 1, "{apply}");
}

#[test]
fn a_plan_goes_on_in_the_same_process_through_any_number_of_panics() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &objects(16, ""));
        project.api.fault("plan", "nil_map_write");
        assert_eq!(project.guarded("plan -json -parallelism=2").failed().errors().len(), 16);
        assert_eq!(project.api.calls("configure").len(), 1);
    }
}

#[test]
fn the_culprit_is_answered_while_a_create_that_polls_for_a_later_one_goes_on() {
    let config = object("bad", "")
        + &object("poller", "")
        + &object("first", "")
        + &object("needed", "depends_on = [faulty_object.first]");
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &config);
        project.api.hold("create:bad", "created:poller", 1);
        project.api.fault("create:bad", "nil_map_write");
        project.api.hold("created:first", "answered", 1);
        project.api.hold("created:poller", "created:needed", 1);
        let apply = project.guarded_command(APPLY).spawn();
        apply.wait_for("apply_errored");
        assert_eq!(project.reports().len(), 1);
        project.api.announce("answered");
        assert_eq!(apply.finish().explained_a_crash().errors().len(), 1);
        assert_eq!(
            project.api.calls("create:needed")[0].pid,
            project.api.calls("create:bad")[0].pid
        );
    }
}
