//! What became of each resource, from the CLI's text and from reports.

use serde_json::{Value, json};

use crate::forms::text_forms;
use crate::retry::outcomes;
use crate::samples::{PACKAGE, REPORT, guarded_error, healthy, no_response};
use crate::{Scratch, assert_has, crash, only};

const IMPORT: &str = "\n  import {\n    to = ADDRESS\n    id = \"b-17/eu\"\n  }\n";

fn json_of(log: &str) -> Value {
    Scratch::with("a.log", log).triage("a.log --format json").json()
}

fn released(names: &str) -> Value {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/triage/logs-0.1.0");
    Scratch::new()
        .shell(&format!("cd '{folder}' && tfbrace triage {names} --format json"))
        .finish()
        .exits(1)
        .json()
}

fn creating(names: &str) -> String {
    names.split(' ').map(|name| format!("shop_basket.{name}: Creating...\n")).collect()
}

/// A crash in `a`, which made an object, while `b` was lost, `c` refused and `d` created.
fn guarded_apply() -> String {
    [
        creating("a b c d") + "shop_basket.d: Creation complete after 1s [id=d]\n",
        guarded_error("shop_basket.c", "bystander/never-sent", ""),
        guarded_error("shop_basket.a", "culprit/maybe-created", IMPORT),
        guarded_error("shop_basket.b", "bystander/maybe-created", ""),
    ]
    .concat()
}

#[test]
fn the_code_decides_and_the_words_do_not() {
    let old_words = "State: the object was recorded as tainted\nState: nothing was recorded\n";
    for (code, outcome, is_safe) in [
        ("culprit/created", "crashed shop_basket.a", false),
        ("bystander/created", "unknown shop_basket.a +", false),
        ("culprit/maybe-created", "crashed shop_basket.a +", false),
        ("culprit/recorded", "crashed shop_basket.a", true),
        ("culprit/never-sent", "crashed shop_basket.a", true),
        ("candidate/maybe-created", "unknown shop_basket.a +", false),
        ("bystander/recorded", "unknown shop_basket.a", true),
        ("culprit/of-a-later-release", "crashed shop_basket.a +", false),
    ] {
        let found = json_of(&(creating("a") + &guarded_error("shop_basket.a", code, old_words)));
        assert_eq!(outcomes(&found["runs"][0]), [outcome], "{code}");
        assert_eq!(found["safe_to_retry"], is_safe, "{code}");
    }
}

#[test]
fn no_import_is_advised_if_the_crash_was_in_the_read_that_ends_the_create() {
    let in_read =
        crash().replace("expandItems", "basketRead").replace("createBasket", "basketCreate");
    let mut old: Value = serde_json::from_str(REPORT).unwrap();
    let frame = |name| json!({"function": format!("{PACKAGE}.{name}"), "file": "a.go", "line": 1});
    old["trace"]["frames"] = json!([frame("orderRead"), frame("orderCreate")]);
    let new = REPORT.replace("\"role\"", "\"outcome\": \"created\", \"role\"");
    let scratch = Scratch::with("stock.log", in_read);
    scratch.write("guarded.log", guarded_error("shop_basket.a", "culprit/created", ""));
    scratch.write("old.json", old.to_string());
    scratch.write("new.json", new);
    for name in ["stock.log", "guarded.log", "old.json", "new.json"] {
        let said = scratch.triage(name).says("not safe: 1 object").says("cure the crash first");
        said.never_says("import {").never_says("Import or");
        let found = scratch.triage(&format!("{name} --format json")).json();
        assert_has(&found["runs"][0]["resources"][0], json!({"state": "created", "import": null}));
    }
    for name in ["old.json", "new.json"] {
        let said = scratch.shell(&format!("tfbrace fix --dry-run {name}")).finish();
        said.says("orphaned shop_order").says("cure the crash first").never_says("import or");
    }
}

#[test]
fn plans_of_two_root_modules_in_one_log_are_two_runs() {
    let plan = |directory: &str| {
        let error = guarded_error("shop_basket.a", "culprit/unchanged", "");
        error.replace("│ Code:", &format!("│ Directory: {directory}\n│ (workspace blue)\n│ Code:"))
    };
    let found = json_of(&(plan("a%20b") + &plan("c")));
    assert_has(&found["runs"][0], json!({"directory": "a b", "workspace": "blue"}));
    assert_has(&found["runs"][1], json!({"directory": "c", "workspace": "blue"}));
}

#[test]
fn a_retry_is_said_to_destroy_a_tainted_object() {
    let error = guarded_error("shop_basket.a", "culprit/recorded", "");
    let scratch = Scratch::with("a.log", creating("a") + &error);
    scratch
        .triage("a.log")
        .says("A retry is safe")
        .says("destroys the tainted object")
        .says("untaint");
    scratch.write("a.log", format!("shop_basket.a: Modifying... [id=a]\n{error}"));
    scratch.triage("a.log").says("A retry is safe").never_says("tainted");
}

#[test]
fn every_format_has_the_cause_the_place_the_orphan_and_the_verdict() {
    let report = REPORT
        .replace("\"contained\"", r#""directory": "envs/prod", "workspace": "blue", "contained""#);
    let scratch = Scratch::with("a.log", guarded_apply());
    scratch.write("a.json", report.replace("shop_order", "shop_basket"));
    for format in ["text", "json", "markdown", "sarif", "junit", "github"] {
        let verdict =
            if format == "json" { "\"safe_to_retry\": false" } else { "not safe: 2 objects" };
        let mut outcome = scratch.triage(&format!("a.log a.json --format {format}")).exits(1);
        for words in [
            "item[1] is an empty block",
            "envs/prod",
            "blue",
            "to = shop_basket.b",
            "b-17/eu",
            verdict,
        ] {
            outcome = outcome.says(words);
        }
    }
    let report = scratch.triage("a.log a.json --bug-report 3f9a").passed();
    report.never_says("b-17").never_says("envs/prod").never_says("blue");
}

#[test]
fn a_guarded_run_is_the_same_in_the_usual_forms_and_never_safe_in_any() {
    let mut degraded = Vec::new();
    let scratch = Scratch::new();
    for (name, text) in text_forms(&guarded_apply()) {
        scratch.write(name, text);
        let found =
            scratch.triage(&format!("{name} --format json")).exits(1).never_says("hunter2").json();
        assert_ne!(found["safe_to_retry"], true, "{name}");
        let group = only(found["groups"].as_array().unwrap().clone());
        assert_has(&group, json!({"count": 1, "fingerprint": "3f9a1c07b2de"}));
        let wanted =
            ["crashed shop_basket.a +", "unknown shop_basket.b +", "refused shop_basket.c"];
        let is_whole = found["runs"].as_array().unwrap().len() == 1
            && outcomes(&found["runs"][0]) == wanted
            && found["runs"][0]["resources"][0]["import"].as_str().unwrap().contains("\"b-17/eu\"")
            && group["likely_causes"] == json!(["item[1] is an empty block"]);
        degraded.extend((!is_whole).then_some(name));
    }
    // These add text after each line, or leave no way to tell one writer's lines from another's.
    let odd = "grep-with-file prefix-last csv-cell varying-margin trailer cat-A newest-first one-line any-field array csv";
    assert_eq!(degraded.join(" "), odd);
}

#[test]
fn a_long_error_is_read_to_its_code_whatever_it_quotes() {
    let advice = format!("Error: the API said no\n{}", "  A line of a rule.\n".repeat(100));
    let summary = "\ntfbrace: acme/shop 1.2.3 crashed.\n  Provider crashed while creating shop_basket\n  \
                   Crash 3f9a1c07b2de, saved in .tfbrace/crashes/3f9a1c07b2de-20270101T101112.json\n";
    let found = json_of(&(guarded_error("shop_basket.a", "culprit/recorded", &advice) + summary));
    assert_eq!(found["safe_to_retry"], true);
    let group = only(found["groups"].as_array().unwrap().clone());
    assert_has(
        &group,
        json!({"count": 1, "message": crate::samples::ASSERTION, "function": "cart.expandItems"}),
    );
}

#[test]
fn an_id_that_is_no_plain_string_is_left_out() {
    let block = IMPORT.replace("b-17/eu", "${file(\\\"x\\\")}");
    let found = json_of(&guarded_error("shop_basket.a", "culprit/maybe-created", &block));
    assert!(found["runs"][0]["resources"][0]["import"].as_str().unwrap().contains("id = \"\" #"));
}

#[test]
fn the_stock_clis_text_names_creates_that_began_long_before_the_crash() {
    let filler = healthy(300_000).replace("Still modifying", "Idle");
    let log = [
        "\x1b[0m\x1b[1mshop_basket.slow[\"a b\"]: Creating...\x1b[0m\x1b[0m\n",
        &creating("done denied"),
        &filler,
        "shop_basket.done: Creation complete after 9m [id=1]\n",
        &filler,
        "╷\n│ Error: 403\n│ \n│   with shop_basket.denied,\n╵\n",
        &"Another long error.\n".repeat(200),
        // The errors of protocol 6 name no resource.
        &no_response("none"),
    ];
    assert_eq!(
        outcomes(&json_of(&log.concat())["runs"][0]),
        ["unknown shop_basket.slow[\"a b\"] +"]
    );
    assert_eq!(json_of(&no_response("none"))["safe_to_retry"], false);
    let update = format!("shop_basket.a: Modifying... [id=a]\n{}", no_response("none"));
    assert_eq!(json_of(&update)["safe_to_retry"], true);
}

#[test]
fn a_long_run_of_creates_hides_no_crash_and_no_missing_end() {
    let creates = |count: usize| {
        let id = "x".repeat(1000);
        let each =
            |n| format!("a_b.c[{n}]: Creating...\na_b.c[{n}]: Creation complete [id={id}]\n");
        creating("early") + &(0..count).map(each).collect::<String>()
    };
    // The second is longer than what is read ahead.
    for count in [400, 17_000] {
        let found = json_of(&(creates(count) + &no_response("none") + "Apply complete!\n"));
        assert_eq!(outcomes(&found["runs"][0]), ["unknown shop_basket.early +"]);
        assert_eq!(found["groups"].as_array().unwrap().len(), 1);
    }
    let scratch = Scratch::with("a.log", creates(400));
    scratch.triage("a.log").passed().says("ends in the middle of a create");
    scratch
        .write("a.log", creates(400) + "shop_basket.early: Creation complete\nApply complete!\n");
    scratch.triage("a.log").passed().never_says("in the middle");
}

#[test]
fn each_run_and_each_terragrunt_unit_is_judged_alone() {
    let update = crash().replace("Creating...", "Modifying...");
    let found = json_of(&(crash() + &update));
    assert_eq!(outcomes(&found["runs"][0]), ["crashed shop_basket.a +"]);
    assert_eq!(outcomes(&found["runs"][1]), ["crashed shop_basket.a"]);

    let line = |unit: &str, n: usize, text: &str| {
        format!(
            "10:11:12.{n:03} {} [{unit}] tofu: {text}\n",
            if n == 0 { "STDOUT" } else { "STDERR" }
        )
    };
    let (create, pairs) = (crash(), update.lines().enumerate());
    let log: String = pairs
        .zip(create.lines())
        .map(|((n, a), b)| line("db-1", n, a) + &line("db-2", n, b))
        .collect();
    let found = json_of(&log);
    assert_has(&found["runs"][0], json!({"directory": "db-1", "safe_to_retry": true}));
    assert_has(&found["runs"][1], json!({"directory": "db-2", "safe_to_retry": false}));
}

#[test]
fn one_safe_run_does_not_vouch_for_a_crash_whose_run_is_not_shown() {
    let scratch = Scratch::with("a.log", crash().replace("Creating...", "Modifying..."));
    scratch.write("b.log", crate::samples::trace("boom", "create", 7));
    assert_eq!(scratch.triage(". --format json").json()["safe_to_retry"], Value::Null);
}

#[test]
fn reports_alone_give_the_type_and_the_module_its_only_address() {
    let report =
        REPORT.replace("\"contained\"", r#""directory": "prod", "workspace": "blue", "contained""#);
    let scratch = Scratch::with("in/a.json", &report);
    scratch.write("in/copy/a.json", &report);
    scratch.write("in/b.json", report.replace("10:11:12", "10:11:13"));
    scratch
        .triage("in")
        .says("2 objects may exist")
        .says("to = shop_order.NAME")
        .says("prod (workspace blue)");
    scratch.write("prod/main.tf", "resource \"shop_order\" \"only\" {}\n");
    scratch.triage("in").says("to = shop_order.only");
    for config in [
        "resource \"shop_order\" \"a\" { count = 2 }",
        "resource \"shop_order\" \"a\" {}\nmodule \"m\" { source = \"a/b/c\" }",
    ] {
        scratch.write("prod/main.tf", config);
        scratch.triage("in").says("to = shop_order.NAME");
    }
    scratch.write("a.json", report.replace("\"role\"", "\"outcome\": \"recorded\", \"role\""));
    scratch.triage("a.json").says("A retry is safe").says("recorded as tainted");
}

#[test]
fn a_report_adds_the_creates_that_its_log_has_lost() {
    let mut report: Value = serde_json::from_str(REPORT).unwrap();
    let lost = json!({"rpc": "ApplyResourceChange", "operation": "create", "kind": "resource", "type_name": "shop_till", "role": "bystander"});
    report["calls"].as_array_mut().unwrap().push(lost);
    let scratch = Scratch::with("a.log", guarded_error("shop_order.a", "culprit/recorded", ""));
    scratch.write("a.json", report.to_string());
    scratch
        .triage("a.log a.json")
        .says_times(1, "A retry is not safe: 1 object")
        .says("to = shop_till.NAME");
}

#[test]
fn the_logs_of_the_first_release_are_read() {
    let [a, b] = ["a", "b"].map(|name| format!("faulty_object.{name}"));
    for (name, wanted, is_safe) in [
        (
            "refused.log",
            vec!["refused faulty_nested.a".into(), "crashed faulty_nested.b +".into()],
            false,
        ),
        ("candidates.log", vec![format!("unknown {a} +"), format!("unknown {b} +")], false),
        ("bystander.json", vec![format!("crashed {a} +"), format!("unknown {b} +")], false),
        ("tainted.log", vec![format!("crashed {a}")], true),
        ("update.log", vec![format!("crashed {a}")], true),
        ("refresh.log", vec![format!("crashed {a}")], true),
    ] {
        let found = released(name);
        assert_eq!(only(found["groups"].as_array().unwrap().clone())["count"], 1, "{name}");
        let run = only(found["runs"].as_array().unwrap().clone());
        assert_eq!((outcomes(&run), &found["safe_to_retry"]), (wanted, &json!(is_safe)), "{name}");
        assert_eq!(run["resources"][0]["tainted"], name == "tainted.log");
    }
    for names in ["refused.log", "refused-report.json", "refused.log refused-report.json"] {
        let found = released(names);
        assert_has(
            &found["groups"][0],
            json!({"count": 1, "likely_causes": ["rule[0] is an empty block"]}),
        );
        assert_eq!(only(found["runs"].as_array().unwrap().clone())["safe_to_retry"], false);
    }
}

#[test]
fn json_output_is_read_within_a_loggers_records() {
    let lines = include_str!("logs-0.1.0/bystander.json").lines();
    let log: String =
        lines.map(|line| format!("{}\n", json!({"log": line, "stream": "stdout"}))).collect();
    let run = only(json_of(&log)["runs"].as_array().unwrap().clone());
    assert_eq!(outcomes(&run), ["crashed faulty_object.a +", "unknown faulty_object.b +"]);
}

#[test]
fn an_unknown_outcome_is_unsafe_only_where_it_may_be_a_creates() {
    for (address, is_safe) in [("shop_basket.a", false), ("module.data.data.shop_price.a", true)] {
        let found = json_of(&guarded_error(address, "culprit/unknown", ""));
        assert_eq!(found["safe_to_retry"], is_safe, "{address}");
    }
    let shut_down = "Error: Outcome unknown\n\n  with shop_basket.a,\n\nIt was shut down.\nCode: bystander/unknown\n";
    assert_has(&json_of(shut_down), json!({"groups": [], "safe_to_retry": false}));
}
