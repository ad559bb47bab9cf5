//! The logs and reports of real CLIs and a real provider.

use serde_json::{Value, json};

use crate::retry::outcomes;
use crate::support::{self, Cli, Project, Provider, object};
use crate::{assert_has, groups, only};

const APPLY: &str = "apply -auto-approve";

fn triage(project: &Project, paths: &str) -> Value {
    only(groups(&project.tfbrace(&format!("triage --format json {paths}")).failed()))
}

#[test]
fn a_crash_has_one_fingerprint_in_the_stock_output_the_debug_log_and_the_report() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    for act in ["nil_dereference", "explicit_panic", "concurrent_map_access", "stack_overflow"] {
        project.api.reset();
        project.api.fault("create:a", act);
        let stock = project.command(&format!("@CLI@ {APPLY}")).env("TF_LOG", "json");
        let stock = stock.env("TF_LOG_PATH", format!("{act}/debug.log"));
        project.write(format!("{act}/debug.log"), "");
        project.write(format!("{act}/stock.log"), stock.finish().failed().text());
        project.guarded_command(APPLY).env("TFBRACE_CRASH_DIR", act).finish().explained_a_crash();
        assert_has(
            &triage(&project, act),
            json!({"count": 3, "class": act, "provider": "fixtures/faulty"}),
        );
    }
}

#[test]
fn a_guarded_crash_counts_once_in_its_output_its_debug_log_and_its_report() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.api.fault("create:a", "nil_map_write");
        let run = project.guarded_command(APPLY).env("TF_LOG", "debug").finish();
        project.write("apply.log", run.failed().text());
        let wanted = json!({"count": 1, "fingerprint": project.reports()[0]["fingerprint"], "addresses": ["faulty_object.a"]});
        assert_has(&triage(&project, "apply.log"), wanted.clone());
        assert_has(&triage(&project, "apply.log .tfbrace"), wanted);
    }
}

#[test]
fn the_stock_clis_json_output_names_each_possible_orphan() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &(object("bad", "") + &object("good", "")));
        project.api.hold("create:bad", "created", 1);
        project.api.fault("created:good", "hang");
        project.api.fault("create:bad", "nil_map_write");
        project.write("apply.json", project.stock(&format!("{APPLY} -json")).failed().text());
        let outcome = project.tfbrace("triage apply.json --format json").failed();
        assert_has(&only(groups(&outcome)), json!({"count": 1, "provider": "faulty"}));
        let run = &outcome.json()["runs"][0];
        assert_eq!(outcomes(run), ["unknown faulty_object.bad +", "unknown faulty_object.good +"]);

        let block = run["resources"][1]["import"].as_str().unwrap();
        project.write("import.tf", block.replace(r#""""#, r#""good""#));
        project.stock("plan").passed().says("1 to import");
    }
}

#[test]
fn a_guarded_run_tells_the_crashed_from_the_refused() {
    for (cli, provider) in support::pairs() {
        let project =
            Project::new(cli, provider, &["a", "b", "c"].map(|name| object(name, "")).concat());
        project.api.fault("create", "nil_map_write");
        project.write("apply.log", project.guarded(&format!("{APPLY} -parallelism=1")).text());
        let outcome = project.tfbrace("triage apply.log .tfbrace --format json").failed();
        assert_eq!(only(groups(&outcome))["count"], 2);
        let sent = project.api.calls("create");
        let wanted = ["a", "b", "c"].map(|name| match sent.iter().any(|call| call.name == name) {
            true => format!("crashed faulty_object.{name} +"),
            false => format!("refused faulty_object.{name}"),
        });
        assert_eq!(outcomes(&only(outcome.json()["runs"].as_array().unwrap().clone())), wanted);
        assert_eq!(outcome.json()["safe_to_retry"], false);
    }
}

#[test]
fn text_json_and_the_report_tell_the_same_of_a_run_in_another_folder_and_workspace() {
    for ((cli, provider), option) in support::pairs().into_iter().zip(["", "-json"]) {
        let project = Project::new(cli, provider, &object("a", ""));
        project.stock("workspace new blue").passed();
        project.api.fault("created:a", "kill");
        project
            .write("../apply.log", project.guarded(&format!("{APPLY} {option}")).failed().text());
        for paths in ["", "apply.log", "apply.log module/.tfbrace"] {
            let line = format!("sh -c 'cd .. && tfbrace triage --format json {paths}'");
            let found = project.command(&line).finish().exits(1);
            let place = json!([{"file": "module/main.tf", "line": 1}]);
            assert_has(&only(groups(&found)), json!({"count": 1, "locations": place}));
            let run = only(found.json()["runs"].as_array().unwrap().clone());
            assert_has(&run, json!({"directory": "module", "workspace": "blue"}));
            assert_eq!(outcomes(&run), ["crashed faulty_object.a +"]);
        }
    }
}

#[test]
fn a_log_alone_names_an_odd_directory_and_its_workspace() {
    let folder = format!("envs/{} \"é\" (workspace x) 100%", "long name ".repeat(9));
    for (cli, provider) in support::pairs() {
        let mut project = Project::new(cli, provider, &object("a", ""));
        project.write(".git/HEAD", "");
        project.write(format!("{folder}/main.tf"), project.read("main.tf"));
        for file in std::fs::read_dir(&project.dir).unwrap().map(Result::unwrap) {
            if file.path().extension().is_some_and(|it| it == "tf") {
                std::fs::copy(file.path(), project.dir.join(&folder).join(file.file_name()))
                    .unwrap();
            }
        }
        project.set_env("TF_WORKSPACE", "blue");
        let there = shell_words::quote(&format!("-chdir={folder}")).into_owned();
        project.stock(&format!("{there} {}", project.init_arguments())).passed();
        project.api.fault("plan:a", "nil_map_write");
        project.write("plan.log", project.guarded(&format!("{there} plan")).failed().text());
        let root = json!({"directory": folder, "workspace": "blue"});
        assert_eq!(triage(&project, "plan.log")["root_modules"], json!([root]));
    }
}

#[test]
fn a_crash_passes_only_where_keep_state_handled_it() {
    for ((cli, provider), option) in support::pairs().into_iter().zip(["", "-json"]) {
        let mut project = Project::new(cli, provider, &(object("a", "") + &object("b", "")));
        project.set_env("TFBRACE_CONTAIN", if option.is_empty() { "on" } else { "off" });
        project.stock(APPLY).passed();
        project.api.fault("read", "nil_map_write");
        project.guarded("plan").explained_a_crash();
        project.tfbrace("fix --yes --allow-stale").passed();
        let plan = || {
            project.command("rm -r .tfbrace").finish().passed();
            project.write("debug.log", "");
            let plan = project.guarded_command(&format!("plan {option}")).env("TF_LOG", "debug");
            project.write("plan.log", plan.env("TF_LOG_PATH", "debug.log").finish().text());
        };
        plan();
        for paths in ["plan.log", ".tfbrace", "plan.log debug.log .tfbrace"] {
            let said = project.tfbrace(&format!("triage {paths}")).passed();
            said.says("0 new and 1 known").says("A keep_state rule kept the prior state");
        }
        project.tfbrace("triage plan.log .tfbrace").says("2 crashes of");

        // The rule does not answer the read that completes an import.
        project.stock("state rm faulty_object.b").passed();
        project.write("import.tf", "import {\n to = faulty_object.b\n id = \"b\"\n}\n");
        plan();
        for paths in ["plan.log", ".tfbrace"] {
            project.tfbrace(&format!("triage {paths}")).exits(1).says("1 new and 0 known");
        }
    }
}

#[test]
fn an_id_in_the_error_fills_the_import_block_and_a_recorded_object_needs_none() {
    for ((cli, provider), option) in support::pairs().into_iter().zip(["-json", ""]) {
        let mut project = Project::new(cli, provider, &object("a", ""));
        let apply = |project: &Project| {
            project
                .write("apply.log", project.guarded(&format!("{APPLY} {option}")).failed().text());
            project.tfbrace("triage apply.log .tfbrace --format json").exits(1).json()
        };
        project.set_env("FIXTURE_IDS", "early");
        project.api.fault_once("created:a", "nil_map_write");
        let found = apply(&project);
        assert_eq!(only(found["groups"].as_array().unwrap().clone())["count"], 1);
        let block = found["runs"][0]["resources"][0]["import"].as_str().unwrap();
        assert!(block.contains("someone else's"), "{block}");
        project.write("import.tf", block);
        project.stock(APPLY).passed().says("1 imported, 0 added");

        project.command("rm -r .tfbrace").finish().passed();
        project.write("more.tf", object("b", ""));
        project.set_env("FIXTURE_IDS", "assigned");
        project.api.fault_once("identified", "nil_map_write");
        let from_both = apply(&project);
        assert_eq!(project.instances()["faulty_object.b"]["status"], "tainted");
        for found in [from_both, project.tfbrace("triage --format json").json()] {
            assert_eq!(found["safe_to_retry"], true);
            let wanted = json!({"state": "recorded", "tainted": true, "import": null});
            assert_has(&only(found["runs"][0]["resources"].as_array().unwrap().clone()), wanted);
        }
    }
}
