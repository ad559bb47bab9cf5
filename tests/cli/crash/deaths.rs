//! Every class of panic, and the deaths that leave no trace.

use crate::support::{self, Cli, Outcome, Project, Provider, object};

const CLASSES: [(&str, &str, &str); 10] = [
    ("nil_dereference", "nil_dereference", "nil pointer dereference"),
    ("type_assertion", "type_assertion", "interface {} is nil, not int"),
    ("index_out_of_range", "index_out_of_range", "index out of range"),
    ("slice_bounds", "slice_bounds", "slice bounds out of range"),
    ("nil_map_write", "nil_map_write", "assignment to entry in nil map"),
    ("explicit_panic", "explicit_panic", "a panic on request"),
    ("divide_by_zero", "other", "integer divide by zero"),
    ("concurrent_map_access", "concurrent_map_access", "concurrent map writes"),
    ("stack_overflow", "stack_overflow", "stack overflow"),
    ("out_of_memory", "out_of_memory", "out of memory"),
];

#[track_caller]
fn crash(project: &Project, point: &str, acts: &str) -> Outcome {
    project.api.reset();
    project.api.fault(point, acts);
    let _ = std::fs::remove_dir_all(project.dir.join(".tfbrace"));
    project.guarded("plan").explained_a_crash()
}

#[test]
fn each_class_is_named_and_has_its_own_fingerprint() {
    let project = Project::new(Cli::tofu(), Provider::faulty(5), &object("a", ""));
    let mut fingerprints = std::collections::BTreeSet::new();
    for (act, class, message) in CLASSES {
        crash(&project, "validate", act)
            .says(message)
            .says("fault.")
            .never_says("Likely cause: name");
        let report = project.reports().remove(0);
        assert_eq!(report["trace"]["class"], class);
        assert!(fingerprints.insert(report["fingerprint"].to_string()), "{act}");
    }
}

#[test]
fn a_fingerprint_is_the_same_in_every_call_protocol_and_mode() {
    let mut fingerprints = Vec::new();
    for ((cli, provider), contain) in support::pairs().into_iter().zip(["on", "off"]) {
        let mut project = Project::new(cli, provider, &object("a", ""));
        project.set_env("TFBRACE_CONTAIN", contain);
        for (point, act) in
            [("plan", "nil_dereference"), ("configure", "goroutine:nil_dereference")]
        {
            crash(&project, point, act);
            fingerprints.push(project.reports()[0]["fingerprint"].clone());
        }
    }
    assert!(fingerprints.iter().all(|one| *one == fingerprints[0]), "{fingerprints:?}");
}

#[test]
fn a_death_without_a_trace_gives_its_status_and_last_words_but_no_debug_log() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        let death = |act: &str| {
            let crash = crash(&project, "plan", &format!("log:hunter2,{act}"));
            assert!(!project.reports().remove(0).to_string().contains("hunter2"));
            crash.never_says("hunter2")
        };
        death("log_fatal:quota").says("status 1").says("giving up on request: ***");
        death("exit").says("status 3");
        death("terminate").says("SIGTERM").never_says("SIGKILL");
        death("kill").says("SIGKILL").says("memory");
    }
}

#[test]
fn a_provider_that_does_not_start_is_explained() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        crash(&project, "start", "nil_map_write").says("fault.writeNilMap");
        crash(&project, "start", "exit").says("status 3");
        crash(&project, "start", "log_fatal:licence").says("giving up on request: ***");
        crash(&project, "start", "print:Welcome!").says("handshake");
        project.leaves_no_process();
    }
}

#[test]
#[ignore = "run by make test-field"]
fn a_provider_that_never_shakes_hands_is_given_up() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.api.fault("start", "hang");
    project.guarded("plan").failed().says("handshake");
    project.leaves_no_process();
}

#[test]
fn a_recovered_panic_is_no_crash() {
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &object("a", ""));
    project.api.fault("create", "recovered:nil_dereference,goroutine:recovered:nil_map_write");
    project.guarded("apply -auto-approve").passed().never_says("crash");
    assert!(project.reports().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_reply_that_a_panic_has_shaped_is_no_success_when_something_else_ends_the_process() {
    for (cli, provider) in support::pairs() {
        for end in ["exit", "terminate", "kill"] {
            let project = Project::new(cli.clone(), provider.clone(), &object("a", ""));
            project.api.fault("created", &format!("cut_short:{end}"));
            project.guarded("apply -auto-approve").failed().never_says("Creation complete");
        }
    }
}
