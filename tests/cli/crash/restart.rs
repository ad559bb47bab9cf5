//! When a child dies, the next call gets a new one, and only repeatable calls are sent again.

use std::collections::BTreeSet;

use super::objects;
use crate::support::{self, Cli, Project, Provider, object};

const PROVIDER: &str = "provider \"faulty\" { label = \"main\" }\n";

/// The first `count` calls at the point stay there until the child dies.
fn strand(project: &Project, point: &'static str, count: usize) {
    for index in 0..count {
        project.api.fault_once(&format!("{point}:n{index}"), "hang");
    }
}

#[test]
fn reads_that_died_beside_the_culprit_are_sent_again_to_a_child_with_the_same_configuration() {
    for (cli, provider) in support::pairs() {
        let config = PROVIDER.to_owned() + &objects(4, "") + &object("bad", "");
        let mut project = Project::new(cli, provider, &config);
        project.set_env("TFBRACE_CONTAIN", "off");
        project.stock("apply -auto-approve").passed();
        project.api.reset();
        strand(&project, "read", 4);
        project.api.hold("read:bad", "read", 5);
        project.api.fault("read:bad", "nil_map_write");

        let errors = project.guarded("plan -json").explained_a_crash().errors();
        assert!(errors.keys().eq(["faulty_object.bad"]), "{errors:#?}");
        let reads = project.api.calls("read");
        assert!(reads.iter().all(|read| read.label == "main"));
        assert!(reads.iter().map(|read| read.pid).collect::<BTreeSet<_>>().len() > 1);
        assert_eq!(project.api.calls("read:n0").len(), 2);
        assert!(project.api.calls("read:bad").len() <= 3);
    }
}

#[test]
fn changes_that_died_beside_the_culprit_are_unknown_and_never_sent_again() {
    for (cli, provider) in support::pairs() {
        let mut project = Project::new(cli, provider, &(objects(3, "") + &object("bad", "")));
        project.set_env("TFBRACE_CONTAIN", "off");
        strand(&project, "created", 3);
        project.api.hold("create:bad", "created", 3);
        project.api.fault("create:bad", "nil_map_write");

        let apply = project.guarded("apply -auto-approve -json").failed();
        let errors = apply.never_says("Plugin did not respond").never_says("containment").errors();
        assert_eq!(errors.len(), 4, "{errors:#?}");
        for index in 0..3 {
            let error = &errors[&format!("faulty_object.n[{index}]")];
            assert!(error.contains("unknown") && error.contains("import"), "{error}");
            assert!(!error.contains("crashed while creating"), "a bystander is blamed: {error}");
        }
        assert_eq!((project.api.calls("create").len(), project.api.writes().len()), (4, 3));
    }
}

#[test]
fn a_data_source_that_died_beside_the_culprit_is_not_read_again() {
    let config = object("bad", "") + "data \"faulty_echo\" \"d\" { name = \"n0\" }";
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &config);
        strand(&project, "data", 1);
        project.api.hold("plan:bad", "data", 1);
        project.api.fault("plan:bad", "exit");
        let errors = project.guarded("plan -json").explained_a_crash().errors();
        assert!(errors["data.faulty_echo.d"].contains("unknown"), "{errors:#?}");
        assert_eq!(project.api.calls("data").len(), 1);
    }
}

#[test]
fn calls_that_each_kill_the_child_are_not_tried_for_ever() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &objects(5, ""));
    project.api.fault("plan", "exit");
    assert_eq!(project.guarded("plan -json").explained_a_crash().errors().len(), 5);
    assert!(project.api.calls("plan").len() <= 5 * 4);
}

#[test]
fn a_child_that_cannot_be_configured_again_fails_the_waiting_calls() {
    let config = PROVIDER.to_owned() + &objects(3, "");
    let project = Project::new(Cli::tofu(), Provider::faulty(6), &config);
    project.api.fault("plan", "exit");
    project.api.script(|api, call| {
        (call.is("configure") && !api.calls("plan").is_empty()).then(|| "error".into())
    });
    project
        .guarded("plan -parallelism=1")
        .explained_a_crash()
        .says("an ordinary error, on request");
    assert_eq!(project.api.calls("plan").len(), 1);
}

#[test]
fn a_child_that_dies_while_idle_costs_nothing() {
    // The provisioner runs between two changes, and ends the provider that made the first.
    let kill = "provisioner \"local-exec\" { command = \"sh kill-provider\" }";
    let config = object("a", kill) + &object("b", "depends_on = [faulty_object.a]");
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &config);
    let script = project.dir.join("kill-provider");
    project.api.script(move |_, call| {
        if call.is("create:a") {
            let pid = call.pid;
            let line = format!("kill -9 {pid}; while kill -0 {pid}; do sleep 0.1; done; true");
            std::fs::write(&script, line).unwrap();
        }
        None
    });
    project.guarded("apply -auto-approve").passed();
    assert_ne!(project.api.calls("create:a")[0].pid, project.api.calls("create:b")[0].pid);
}

#[test]
fn one_failed_schema_call_does_not_turn_the_rules_off() {
    let config = "resource \"faulty_nested\" \"a\" {\nname = \"a\"\nrule {}\n}\n";
    let mut project = Project::new(Cli::tofu(), Provider::faulty(5), config);
    project.rules("provider \"fixtures/faulty\" {\nresource \"faulty_nested\" {\ndrop_empty \"rule\" {}\n}\n}\n");
    project.tfbrace("install fixtures/faulty").passed();
    // With no cache, each of tfbrace's processes has to ask for itself.
    project.set_env("TFBRACE_CACHE_DIR", "/dev/null/none");
    project.api.script(|api, call| {
        let asked = api.calls("schema");
        let is_first = asked.iter().filter(|it| it.pid == call.pid).count() == 1;
        (call.is("schema") && is_first && asked.len() > 1).then(|| "nil_map_write".into())
    });
    project.stock("apply -auto-approve").passed().never_says("applied no rules");
    assert!(project.api.calls("schema").len() > 2);
}
