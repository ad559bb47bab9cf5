//! One crash does not become a hundred orphans.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tfbrace::internals::protocol::NOT_SENT;

use super::{hold_until_reported, objects, orphans, others};
use crate::support::{self, Cli, Project, Provider, object};

const APPLY: &str = "apply -auto-approve -json";

#[test]
fn after_two_crashes_that_may_have_orphaned_an_object_changes_of_that_type_are_refused() {
    let config = objects(6, "") + &others(3, "");
    for ((cli, provider), contain) in support::pairs().into_iter().zip(["off", "on"]) {
        let mut project = Project::new(cli, provider, &config);
        project.set_env("TFBRACE_CONTAIN", contain);
        project.api.script(|_, call| {
            (call.is("created") && call.type_name == "faulty_object")
                .then(|| "nil_map_write".into())
        });
        let apply = project.guarded(&format!("{APPLY} -parallelism=1")).explained_a_crash();
        let errors = apply.errors().into_values();
        let refused = Vec::from_iter(errors.filter(|error| error.starts_with(NOT_SENT)));
        assert_eq!((orphans(&project), refused.len()), (2, 4), "{apply}");
        assert!(refused.iter().all(|it| it.len() < 400 && !it.contains("import")), "{refused:#?}");
        assert_eq!(project.instances().len(), 3, "the other type goes on");
        apply
            .says("Perhaps created, and not in the state: faulty_object (2)")
            .says("Not started: creating faulty_object (4)");
    }
}

#[test]
fn replacements_that_all_crash_orphan_one_object_more_than_were_in_flight() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &objects(20, "generation = 1"));
        project.stock(APPLY).passed();
        project.configure(&objects(20, "generation = 2"));
        project.api.fault("created", "nil_map_write");
        let apply = project.guarded(&format!("{APPLY} -parallelism=4")).explained_a_crash();
        assert!(orphans(&project) <= 5, "{apply}");
        apply.says("If this resource was being replaced, its old object is gone");
    }
}

/// `o0` finishes only once `bad` has crashed.
fn after_a_crash(cli: Cli, provider: Provider, config: &str) -> Project {
    let project = Project::new(cli, provider, config);
    hold_until_reported(&project, "create:o0");
    project.api.script(|_, call| {
        call.name.starts_with("bad").then_some(())?;
        call.is("create").then(|| "nil_map_write".into())
    });
    project
}

#[test]
fn one_bad_resource_holds_back_the_deletes_of_its_type_and_nothing_else() {
    let after = "depends_on = [faulty_other.o]";
    for (cli, provider) in support::pairs() {
        let old = |generation: u8| object("old", &format!("generation = {generation}"));
        let project = after_a_crash(cli, provider, &(old(1) + &object("kept", "")));
        project.stock(APPLY).passed();
        let replaced = "generation = 2";
        let (replaced, updated) =
            (object("old", replaced), object("kept", &format!("text = \"new\"\n{after}")));
        project.configure(
            &[object("bad", ""), others(1, ""), objects(6, after), replaced, updated].concat(),
        );
        project.stock("plan -out=saved").passed();
        // The CLI plans a delete no second time, but reads its state once more.
        project.api.hold("upgrade:old", "created:o0", 1);
        let errors = project.guarded("apply -json saved").explained_a_crash().errors();
        let refusal = format!("{NOT_SENT}: deleting");
        assert_eq!(errors.values().filter(|it| it.starts_with(&refusal)).count(), 1, "{errors:#?}");
        assert_eq!(project.attributes("faulty_object.old")["generation"], 1);
        assert_eq!(project.attributes("faulty_object.kept")["text"], "new");
        assert_eq!(project.instances().len(), 9);
    }
}

#[test]
fn a_replacement_whose_delete_was_made_before_a_crash_is_completed() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &objects(3, "generation = 1"));
        project.stock(APPLY).passed();
        project.configure(&(objects(3, "generation = 2") + &object("bad", "")));
        project.api.hold("create:bad", "deleted", 3);
        project.api.fault("create:bad", "nil_map_write");
        hold_until_reported(&project, "deleted");
        assert_eq!(project.guarded(APPLY).explained_a_crash().errors().len(), 1);
        assert_eq!(project.instances().len(), 3);
    }
}

#[test]
fn crashes_in_one_alias_stop_nothing_in_another() {
    let other = "provider = faulty.other";
    let config = [
        "provider \"faulty\" { alias = \"other\" }\n".into(),
        object("bad1", ""),
        object("bad2", ""),
        others(1, other),
        objects(6, &format!("{other}\ndepends_on = [faulty_other.o]")),
    ];
    for (cli, provider) in support::pairs() {
        let project = after_a_crash(cli, provider, &config.concat());
        project.api.hold("create:o0", "create", 3);
        project.guarded(APPLY).explained_a_crash();
        assert_eq!(project.instances().len(), 7);
    }
}

#[test]
fn a_test_is_torn_down_after_crashes() {
    let more = "variable \"more\" { default = 0 }\n".to_owned()
        + "resource \"faulty_object\" \"bad\" {\ncount = var.more\nname = \"bad${count.index}\"\n}\n";
    for (cli, provider) in support::pairs() {
        let project = after_a_crash(cli, provider, &(objects(3, "") + &more));
        project.write("a.tftest.hcl", "run \"one\" {}\nrun \"two\" {\nvariables { more = 3 }\n}\n");
        project.guarded("test").explained_a_crash();
        assert_eq!((project.api.calls("created").len(), project.api.objects().len()), (3, 0));
    }
}

#[test]
fn crashes_of_updates_stop_no_other_update() {
    for ((cli, provider), contain) in support::pairs().into_iter().zip(["off", "on"]) {
        let mut project = Project::new(cli, provider, &objects(5, ""));
        project.stock(APPLY).passed();
        project.set_env("TFBRACE_CONTAIN", contain);
        project.configure(&objects(5, "text = \"new\""));
        project.api.script(|api, call| {
            (call.is("update") && api.calls("update").len() <= 3).then(|| "nil_map_write".into())
        });
        let errors = project.guarded(&format!("{APPLY} -parallelism=1")).failed().errors();
        assert_eq!((errors.len(), project.api.calls("updated").len()), (3, 2), "{errors:#?}");
    }
}

#[test]
fn after_a_death_under_changes_those_that_could_repeat_it_go_one_at_a_time() {
    let project = Project::new(Cli::tofu(), Provider::faulty(5), &objects(8, ""));
    project.stock(APPLY).passed();
    project.configure(&objects(8, "text = \"new\""));
    let (inside, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    project.api.script(move |api, call| {
        let first = api.calls("update").into_iter().next().filter(|_| call.is("update"))?;
        if call.pid == first.pid {
            api.wait_for("update", 3);
            return Some(if call.name == first.name { "exit" } else { "hang" }.into());
        }
        seen.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        inside.fetch_sub(1, SeqCst);
        None
    });
    let errors = project.guarded(&format!("{APPLY} -parallelism=3")).explained_a_crash().errors();
    assert_eq!((errors.len(), project.api.calls("updated").len(), most.load(SeqCst)), (3, 5, 1));
}

#[test]
fn after_a_concurrent_map_access_calls_go_one_at_a_time() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &objects(8, ""));
    let (inside, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    project.api.script(move |api, call| {
        let first = api.calls("plan").into_iter().next().filter(|_| call.is("plan"))?;
        if call.pid == first.pid {
            api.wait_for("plan", 8);
            return Some(
                if call.name == first.name { "concurrent_map_access" } else { "hang" }.into(),
            );
        }
        seen.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        inside.fetch_sub(1, SeqCst);
        None
    });
    project.guarded("plan").never_says("Plugin did not respond");
    assert_eq!(most.load(SeqCst), 1);
    assert_eq!(project.reports()[0]["trace"]["class"], "concurrent_map_access");
}
