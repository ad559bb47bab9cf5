//! A panic that leaves a lock held stalls nothing, and a slow call is not taken for a stalled one.

use super::{objects, orphans, others};
use crate::support::{self, Cli, Project, Provider, object};

const APPLY: &str = "apply -auto-approve -json";

/// `bad` panics after `takes`, and `other` then does `acts` with its ID set.
fn beside_a_panic(cli: Cli, provider: Provider, takes: &str, acts: &str) -> Project {
    let mut project = Project::new(cli, provider, &(object("bad", "") + &object("other", "")));
    project.set_env("FIXTURE_IDS", "assigned");
    project.api.hold("create:bad", "identified:other", 1);
    project.api.fault("create:bad", &format!("{takes},unwinding:nil_map_write"));
    project.api.hold("identified:other", "unwinding", 1);
    project.api.fault("identified:other", acts);
    project
}

#[test]
fn a_create_that_waits_for_ever_is_ended_and_recorded() {
    let waits = [
        ("lock", "lock"),
        ("acquire", "acquire"),
        ("lock", "await_signal"),
        ("lock", "retry:lock"),
        ("lock", "goroutine:lock"),
        ("lock", "job:lock"),
        ("take_token", "take_token"),
        ("join_group", "await_group"),
        ("flock:held", "flock:held"),
    ];
    for ((cli, provider), (takes, acts)) in support::pairs().into_iter().cycle().zip(waits) {
        let mut project = beside_a_panic(cli, provider, takes, acts);
        // Work in the background is no sign of this call's life.
        project.api.fault("configure", "start_worker,background:poll:1h");
        project.set_env("TFBRACE_STALL_SECONDS", "2");
        let errors = project.guarded(APPLY).explained_a_crash().errors();
        assert!(errors["faulty_object.bad"].contains("crashed while creating"), "{errors:#?}");
        assert!(errors["faulty_object.other"].contains("bystander/recorded"), "{errors:#?}");
        let [report] = &project.reports()[..] else { panic!("{:?}", project.reports()) };
        assert_eq!(report["contained"], false);
        assert_eq!((report["calls"].as_array().unwrap().len(), orphans(&project)), (2, 0));
        project.leaves_no_process();
    }
}

#[test]
fn creates_that_panic_inside_a_semaphore_end_without_a_setting_and_the_wait_is_announced() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &objects(6, ""));
    project.api.hold("created", "created", 6);
    project.api.fault("created", "acquire,nil_map_write");
    let apply = project.guarded(APPLY).explained_a_crash().says("it will be ended in 7 s");
    assert!(apply.errors().values().all(|error| error.contains("maybe-created")), "{apply}");
}

#[test]
fn neither_a_silent_create_nor_one_queued_behind_it_is_cut_short() {
    let config = object("bad", "") + &object("slow", "") + &object("queued", "");
    let mut project = Project::new(Cli::tofu(), Provider::faulty(5), &config);
    project.set_env("TFBRACE_STALL_SECONDS", "1");
    project.api.fault("configure", "start_worker");
    project.api.fault("created:slow", "lock,mark:holding,sleep:4s,job:sleep:4s,unlock");
    for point in ["created:queued", "create:bad"] {
        project.api.hold(point, "holding", 1);
    }
    project.api.fault("created:queued", "lock,unlock");
    project.api.fault("create:bad", "nil_map_write");
    project.guarded(APPLY).explained_a_crash();
    assert!(project.instances().into_keys().eq(["faulty_object.queued", "faulty_object.slow"]));
}

#[test]
fn reads_and_plans_behind_a_dead_lock_go_to_a_new_process() {
    let locks = [("read", "lock", "unlock"), ("plan", "acquire", "release")];
    for ((cli, provider), (point, take, give)) in support::pairs().into_iter().zip(locks) {
        let project = Project::new(cli, provider, &objects(12, ""));
        project.stock(APPLY).passed();
        project.api.reset();
        project.api.script(move |_, call| {
            let last = if ["n3", "n7"].contains(&&*call.name) { "nil_map_write" } else { give };
            call.is(point).then(|| format!("background:poll:1h,{take},sleep:20ms,{last}"))
        });
        let errors = project.guarded("plan -json").explained_a_crash().errors();
        assert!(errors.keys().eq(["faulty_object.n[3]", "faulty_object.n[7]"]), "{errors:#?}");
        assert!(project.api.calls("configure").len() <= 3);
    }
}

/// `bad` has panicked with the lock held, `other` waits for it, and `poller` waits for `later`.
fn with_a_later_create(cli: Cli, provider: Provider) -> Project {
    let project = beside_a_panic(cli, provider, "lock", "mark:waiting,lock");
    let later = "resource \"faulty_other\" \"later\" {\nname = \"later\"\n\
                 depends_on = [faulty_object.first]\n}\n";
    project.write("more.tf", object("poller", "") + &object("first", "") + later);
    project.api.hold("create:bad", "created:poller", 1);
    project.api.hold("create:bad", "created:first", 1);
    project.api.hold("created:first", "waiting", 1);
    project.api.fault("created:first", "sleep:3s");
    project.api.fault("create:later", "lock,unlock");
    project
}

#[test]
fn a_change_is_not_sent_to_a_blocked_process_nor_kept_from_a_create_that_polls_for_it() {
    let project = with_a_later_create(Cli::terraform(), Provider::faulty(5));
    project.api.hold("created:poller", "created:later", 1);
    let apply = project.guarded_command(APPLY).env("TFBRACE_STALL_SECONDS", "2").finish();
    let errors = apply.says("creating faulty_other is waiting for fixtures/faulty").errors();
    assert!(errors.keys().eq(["faulty_object.bad", "faulty_object.other"]), "{errors:#?}");
}

#[test]
fn after_ctrl_c_a_waiting_change_is_not_sent_and_the_blocked_ones_end() {
    let project = with_a_later_create(Cli::terraform(), Provider::faulty(6));
    project.api.fault("created:poller", "await_stop");
    let mut apply = project.guarded_command("apply -auto-approve").spawn_on_terminal();
    apply.wait_for("faulty_other.later: Creating...");
    apply.type_in("\x03");
    apply.finish().explained_a_crash().says("Outcome unknown").says("interrupted");
    assert!(project.api.calls("create:later").is_empty());
    assert!(project.instances().contains_key("faulty_object.poller"));
    assert!(!project.dir.join(".terraform.tfstate.lock.info").exists());
    project.leaves_no_process();
}

#[test]
fn one_create_finds_out_whether_a_panic_has_left_a_lock_held() {
    let later = objects(5, "depends_on = [faulty_other.o]");
    let config =
        object("bad", "") + &others(1, "") + &later + &others(1, "").replace("\"o", "\"slow");
    let mut project = Project::new(Cli::terraform(), Provider::faulty(5), &config);
    project.set_env("TFBRACE_STALL_SECONDS", "2");
    project.api.hold("create:bad", "created", 2);
    let reports = project.dir.join(".tfbrace/crashes");
    project.api.script(move |_, call| match &*call.name {
        "bad" => call.is("create").then(|| "lock,nil_map_write".into()),
        _ if !call.is("created") => None,
        "o0" | "slow0" => {
            support::wait_until("the crash", || reports.exists());
            (call.name == "slow0").then(|| "sleep:5s".into())
        }
        _ => Some("lock,unlock".into()),
    });
    let apply = project.guarded(APPLY).explained_a_crash();
    assert!(orphans(&project) <= 1, "{apply}");
}
