//! A crash after a create has made its object costs what an ordinary error would.

use serde_json::json;

use super::{hold_until_reported, objects, orphans};
use crate::support::{self, Cli, Project, Provider, object};

const APPLY: &str = "apply -auto-approve -json";

fn with_ids(ids: &str, cli: Cli, provider: Provider, config: &str) -> Project {
    let mut project = Project::new(cli, provider, config);
    project.set_env("FIXTURE_IDS", ids);
    project
}

fn tainted(project: &Project) -> Vec<String> {
    let instances = project.instances().into_iter();
    instances.filter(|(_, it)| it["status"] == "tainted").map(|(address, _)| address).collect()
}

/// `bad` meets `acts` while three others have their IDs too, and those then do `theirs`.
fn beside_slow_creates(cli: Cli, provider: Provider, acts: &str, theirs: &str) -> Project {
    let project = with_ids("assigned", cli, provider, &(object("bad", "") + &objects(3, "")));
    project.api.hold("identified", "identified", 4);
    project.api.fault("identified:bad", acts);
    (0..3).for_each(|n| project.api.fault(&format!("identified:n{n}"), theirs));
    project
}

#[test]
fn the_state_is_the_one_that_an_ordinary_error_leaves() {
    let config = r#"resource "faulty_nested" "a" {
        name   = "a"
        number = 15
        labels = { team = "x" }
        zones  = ["b", "a"]
        rule { port = 443 }
    }"#;
    for (cli, provider) in support::matrix() {
        let is_framework = provider.binary.ends_with("faulty6");
        let project = with_ids("assigned", cli, provider, config);
        project.api.fault("identified", "nil_map_write");
        let crash = project.guarded("apply -auto-approve").explained_a_crash();
        let recorded = project.instances().remove("faulty_nested.a").expect("a state");
        let id = recorded["attributes"]["id"].as_str().unwrap();
        crash
            .says(&format!("the object (\"{id}\") was recorded as tainted"))
            .says("untaint ADDRESS")
            .says("Code: culprit/recorded")
            .says(&format!("unless you untaint it: faulty_nested \"{id}\""));
        assert!(id.starts_with("a-") && !project.reports()[0].to_string().contains(id));
        assert_eq!(project.reports()[0]["calls"][0]["outcome"], "recorded");

        project.api.reset();
        project.stock("untaint faulty_nested.a").passed();
        project.stock("plan -detailed-exitcode").passed();
        project.stock("destroy -auto-approve").passed();
        assert!(project.api.objects().is_empty());

        project.api.fault("identified", "error");
        project.stock(APPLY).failed();
        let ordinary = &project.instances()["faulty_nested.a"];
        for name in ["name", "number", "labels", "zones"] {
            assert_eq!(recorded["attributes"][name], ordinary["attributes"][name]);
        }
        assert_eq!(recorded["status"], ordinary["status"]);
        assert!(is_framework || recorded["private"] == ordinary["private"]);
    }
}

#[test]
fn an_id_that_may_be_someone_elses_is_offered_for_import_and_not_recorded() {
    for (cli, provider) in support::pairs() {
        let project = with_ids("early", cli, provider, &object("taken", ""));
        project.api.put("/faulty_object/taken", json!({"name": "taken", "text": "theirs"}));
        project.api.fault("create", "nil_map_write");
        let crash = project.guarded("apply -auto-approve").explained_a_crash();
        crash.says("import { to = ADDRESS id = \"taken\" }").says("Code: culprit/maybe-created");
        assert!(project.instances().is_empty());
        assert!(!project.reports()[0].to_string().contains("taken"));
    }
}

#[test]
fn an_account_that_the_provider_had_looked_up_does_not_make_an_id_the_servers() {
    for (cli, provider) in support::pairs() {
        for place in ["client", "variable"] {
            let project = with_ids(place, cli.clone(), provider.clone(), &object("taken", ""));
            project.api.fault("create", "nil_map_write");
            project
                .guarded("apply -auto-approve")
                .explained_a_crash()
                .says("import { to = ADDRESS");
            assert!(project.instances().is_empty(), "{place}");
        }
    }
}

#[test]
fn creates_that_panic_one_after_another_do_not_each_cost_a_login() {
    let project = with_ids("assigned", Cli::tofu(), Provider::faulty(5), &objects(8, ""));
    project.api.fault("identified", "nil_map_write");
    project.guarded(&format!("{APPLY} -parallelism=1")).explained_a_crash();
    assert_eq!((tainted(&project).len(), project.api.calls("configure").len()), (8, 5));
}

#[test]
fn no_replacement_begins_after_a_panic_that_a_refused_login_would_leave_half_done() {
    let config = |round: u8| {
        object("bad", &format!("text = {round}")) + &object("old", &format!("generation = {round}"))
    };
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &config(1));
    project.stock(APPLY).passed();
    project.configure(&config(2));
    project.stock("plan -out=saved").passed();
    project.api.reset();
    let reports = project.dir.join(".tfbrace/crashes");
    let logins = project.api.calls("configure").len();
    project.api.script(move |api, call| {
        if call.is("upgrade:old") {
            support::wait_until("the crash", || reports.exists());
        } else if call.is("configure") && api.calls("configure").len() > logins + 1 {
            return Some("error".into());
        }
        call.is("update:bad").then(|| "nil_map_write".into())
    });
    project.guarded("apply saved").explained_a_crash();
    assert!(project.api.objects().contains_key("/faulty_object/old"));
}

#[test]
fn a_name_qualifies_once_the_create_has_gone_on_to_its_read() {
    for (cli, provider) in support::pairs() {
        let project = with_ids("early", cli, provider, &object("a", ""));
        project.api.fault("read", "nil_map_write");
        let crash = project.guarded("apply -auto-approve").explained_a_crash();
        let fingerprint = project.reports()[0]["fingerprint"].clone();
        let rule =
            format!("resource \"faulty_object\" {{\nkeep_state {{ crash = {fingerprint} }}\n}}");
        crash.says("plans will now crash there too").says(&rule).never_says("import");
        assert_eq!(tainted(&project), ["faulty_object.a"]);

        project.guarded("plan").explained_a_crash().says("tfbrace fix --allow-stale");
        project.rules(&format!("provider \"fixtures/faulty\" {{\n{rule}\n}}\n"));
        project.guarded("plan").passed().never_says("In short");
    }
}

#[test]
fn a_sensitive_value_in_an_id_stays_off_the_terminal() {
    let config =
        object("a", "secret = \"hunter2\"").replace("name = \"a\"", "name = \"hunter2-a\"");
    let project = with_ids("early", Cli::terraform(), Provider::faulty(5), &config);
    project.api.fault("create", "nil_map_write");
    let crash = project.guarded(APPLY).explained_a_crash();
    assert!(
        !crash.errors()["faulty_object.a"].contains("hunter2") && !crash.stderr.contains("hunter2")
    );
}

#[test]
fn a_panic_in_the_sdks_waiter_costs_its_call_alone_and_that_call_goes_no_further() {
    let waiters = ["retry", "impatient", "retry:retry", "impatient"];
    for ((cli, provider), waiter) in support::matrix().zip(waiters) {
        let acts = format!("{waiter}:nil_map_write,mark:went_on");
        let project = beside_slow_creates(cli, provider, &acts, "mark:running");
        hold_until_reported(&project, "running");
        let errors = project.guarded(APPLY).explained_a_crash().errors();
        assert!(errors.keys().eq(["faulty_object.bad"]), "{errors:#?}");
        assert!(errors["faulty_object.bad"].contains("while it polled the API"), "{errors:#?}");
        assert_eq!((orphans(&project), tainted(&project)), (0, vec!["faulty_object.bad".into()]));
        assert!(project.api.calls("went_on").is_empty());
    }
}

#[test]
fn when_the_process_has_to_end_every_create_is_recorded_and_the_right_one_blamed() {
    let deaths = [
        "background:nil_map_write,hang",
        "concurrent_map_access",
        "log_fatal",
        "stack_overflow",
        "goroutine:exit",
        "out_of_memory",
    ];
    for ((cli, provider), acts) in support::pairs().into_iter().cycle().zip(deaths) {
        let project = beside_slow_creates(cli, provider, acts, "hang");
        let errors = project.guarded(APPLY).explained_a_crash().errors();
        assert_eq!((orphans(&project), tainted(&project).len()), (0, 4), "{acts}: {errors:#?}");
        for (address, error) in errors {
            assert_eq!(error.contains("culprit/"), address.ends_with("bad"), "{acts}: {error}");
        }
    }
}

#[test]
fn without_containment_nothing_is_guessed() {
    let mut project = beside_slow_creates(Cli::tofu(), Provider::faulty(5), "log_fatal", "hang");
    project.set_env("TFBRACE_CONTAIN", "off");
    project.guarded(APPLY).explained_a_crash().says_times(4, "Code: candidate/maybe-created");
    assert!(project.instances().is_empty());
}

#[test]
fn no_import_is_advised_after_a_crash_in_the_read_that_an_import_runs() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.api.put("/faulty_object/a", json!({"name": "a"}));
    project.api.fault("read", "nil_map_write");
    let import = project.guarded("import faulty_object.a a").explained_a_crash();
    import.says("cannot be adopted").never_says("import it").never_says("allow-stale");
}
