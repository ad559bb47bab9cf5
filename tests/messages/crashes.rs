//! What a crash says, for each thing that can become of a call.

use crate::support::{Project, object};
use crate::transcript::{commands, guarded, project};

const APPLY: &str = "apply -auto-approve";

fn crashing(at: &str, acts: &str) -> Project {
    let project = project(&object("a", ""));
    project.api.fault(at, acts);
    project
}

#[test]
fn a_create_with_a_cause_and_then_each_command_that_reads_its_report() {
    let project =
        project("resource \"faulty_nested\" \"a\" {\n  name = \"a\"\n  tags = [\"x\", \"\"]\n}\n");
    guarded("create_with_a_cause", &project, APPLY);
    guarded("plan_of_a_shape_that_has_crashed", &project, "plan");
    commands("commands_after_a_crash", &project, &["triage", "fix", "fix --yes", "fix", "rules"]);
    guarded("rule_announced", &project, "plan");
}

#[test]
fn a_create_that_had_an_id() {
    for (name, ids, at) in [
        ("create_recorded", "assigned", "identified"),
        ("create_with_an_id_of_its_own_choice", "early", "create"),
        ("create_whose_read_crashed", "assigned", "read"),
    ] {
        let mut project = crashing(at, "nil_map_write");
        project.set_env("FIXTURE_IDS", ids);
        guarded(name, &project, APPLY);
    }
}

#[test]
fn an_existing_object() {
    let project = project(&object("a", ""));
    project.stock(APPLY).passed();
    project.configure(&object("a", "text = \"new\""));
    for (name, at, command) in [
        ("refresh", "read", "plan"),
        ("update", "update", APPLY),
        ("delete", "delete", "destroy -auto-approve"),
    ] {
        project.api.reset();
        project.api.fault(at, "nil_map_write");
        guarded(name, &project, command);
    }
    project.api.reset();
    project.api.fault("read", "nil_map_write");
    project.tfbrace("fix --yes --allow-stale").passed();
    guarded("state_kept", &project, "plan");
}

#[test]
fn a_provider_that_ends_without_a_trace() {
    guarded("killed", &crashing("create", "kill"), APPLY);
    guarded("fatal_line_masked", &crashing("configure", "log_fatal:bad token s3cret"), "plan");
}

#[test]
fn a_data_source() {
    let project = project("data \"faulty_echo\" \"a\" {\n  name = \"a\"\n}\n");
    project.api.fault("data", "nil_map_write");
    guarded("data_source", &project, "plan");
}

#[test]
fn a_delete_after_a_create_that_may_have_left_an_object() {
    let project = project(&object("old", "generation = 1"));
    project.stock(APPLY).passed();
    project.configure(&(object("new", "") + &object("old", "generation = 2")));
    project.stock("plan -out=saved").passed();
    project.api.fault("create:new", "nil_map_write");
    let reports = project.dir.join(".tfbrace/crashes");
    // The CLI loads a state once more before it deletes the object.
    project.api.script(move |_, call| {
        call.is("upgrade:old")
            .then(|| crate::support::wait_until("the crash", || reports.exists()));
        None
    });
    guarded("delete_refused", &project, "apply saved");
}

#[test]
fn a_state_of_the_wrong_type() {
    guarded("wrong_state", &crashing("created", "wrong_state"), APPLY);
}

#[test]
fn a_change_that_dies_beside_the_culprit() {
    for (name, containment) in [("bystander", "on"), ("one_of_several_calls", "off")] {
        let mut project =
            project(&(object("a", "") + &object("b", "").replace("_object", "_other")));
        project.set_env("TFBRACE_CONTAIN", containment);
        project.api.hold("create:a", "create:b", 1);
        project.api.fault("create:a", "exit");
        project.api.fault("create:b", "hang");
        guarded(name, &project, APPLY);
    }
}
