//! Inputs that hold a crash must never pass as clean.

use serde_json::{Value, json};

use crate::forms::text_forms;
use crate::samples::{REPORT, guarded_error};
use crate::{Scratch, assert_has, groups, only};

/// As tfbrace writes it.
const RELEASED: &str = include_str!("logs-0.1.0/refused-report.json");

fn assert_is_read_whole(name: &str, text: &str) {
    let outcome = Scratch::with(name, text).triage(&format!("{name} --format json")).exits(1);
    let wanted = json!({"count": 1, "provider": "fixtures/faulty", "likely_causes": ["rule[0] is an empty block"]});
    assert_has(&only(groups(&outcome)), wanted);
    assert_has(&outcome.json(), json!({"safe_to_retry": false, "unreadable": []}));
}

#[test]
fn a_report_is_read_among_other_text() {
    let sorted: Value = serde_json::from_str(RELEASED).unwrap();
    let one_line: String = RELEASED.lines().map(str::trim).collect();
    for (name, text) in [
        ("title", format!("Here is the report:\n{RELEASED}")),
        ("fence", format!("# It crashed\n\n```json\n{RELEASED}```\n\nWhy?\n")),
        ("after", format!("{RELEASED}\nThat is all.\n")),
        ("same-line", format!("report: {one_line} (1 of 1)")),
        ("array", format!("[\n{RELEASED}]")),
        ("sorted", format!("$ jq -cS . report.json\n{sorted}\n")),
        ("hard-spaces", RELEASED.replace("  ", "\u{a0}\u{a0}")),
        ("long-log", format!("{}{RELEASED}", "Nothing of note.\n".repeat(20_000))),
    ] {
        assert_is_read_whole(name, &text);
    }
    let two = format!("==> a <==\n{RELEASED}\n==> b <==\n{REPORT}");
    Scratch::with("a", two).triage("a").exits(1).says("2 crashes in 1 file");
}

#[test]
fn a_report_is_read_whichever_field_comes_first() {
    let mut report: Value = serde_json::from_str(RELEASED).unwrap();
    report["workspace"] = json!("blue");
    let fields = |report: &Value| report.to_string()[1..].to_owned();
    let mut long = report.clone();
    long["calls"] = Value::Array(vec![report["calls"][0].clone(); 100]);
    let first = "{\n  \"added\": {\n    \"a\": 1\n  },\n  \"directory\": \"prod\",";
    let pretty = format!("{first}{}\n", &format!("{report:#}")[1..]);
    let one_line = first.replace('\n', "") + &fields(&report);
    let long = format!("{first}\n  \"calls\": {:#},{}", long["calls"].take(), {
        long.as_object_mut().unwrap().remove("calls");
        fields(&long)
    });
    for text in [pretty, format!("See {{this}}: {one_line}"), one_line, long] {
        let scratch = Scratch::with("a", &text);
        let root = json!([{"directory": "prod", "workspace": "blue"}]);
        assert_eq!(only(scratch.groups("a"))["root_modules"], root, "{text}");
    }
    let in_log = format!("{first}{}", &RELEASED[1..]).replace('\n', "\n[job] ");
    let group = crate::group_of(&format!("[job] $ cat report.json\n[job] {in_log}"));
    assert_eq!(group["root_modules"][0]["directory"], "prod");
}

#[test]
fn a_report_in_any_form_of_a_log_is_read_or_named_as_damaged() {
    let mut damaged = Vec::new();
    for (name, text) in text_forms(&format!("$ cat report.json\n{RELEASED}")) {
        let outcome = Scratch::with(name, &text).triage(name);
        if outcome.stdout.contains("No crashes") {
            outcome.exits(2).says("cut short or altered");
            damaged.push(name);
        } else {
            assert_is_read_whole(name, &text);
        }
    }
    let odd = "prefix-last csv-cell varying-margin trailer cat-A twice newest-first broken-with-margin any-field array csv masked-words";
    assert_eq!(damaged.join(" "), odd);
}

#[test]
fn a_report_that_is_cut_short_or_newer_cannot_pass() {
    for (text, cause) in [
        (format!("```\n{}\n…\n```\n", &RELEASED[..400]), "line 4 is cut short"),
        (format!("See:\n{}", RELEASED.replace('"', "”")), "line 4 is cut short"),
        (
            format!("See:\n{}", RELEASED.replace("_version\": 1", "_version\": 2")),
            "a newer tfbrace",
        ),
    ] {
        Scratch::with("a.md", text).triage("a.md").exits(2).says(cause);
    }
}

#[test]
fn other_json_is_no_report() {
    let scratch = Scratch::with("logs/a.json", REPORT);
    scratch.triage("logs --format json > triage.json").failed();
    scratch.shell("tr -d ' \\n' < triage.json > compact.json").finish().passed();
    let plan = json!({"format_version": "1.2", "values": {"fingerprint": "0123456789ab"}});
    scratch.write("plan.json", format!("{plan}\n{plan:#}"));
    scratch.triage("triage.json compact.json plan.json").passed();
}

#[test]
fn the_reports_of_every_unit_below_are_read() {
    let scratch = Scratch::with("live/prod/db/.tfbrace/crashes/a.json", REPORT);
    scratch.write("live/dev/db/reports/a.json", REPORT.replace("10:11:12", "10:11:13"));
    scratch.write("live/prod/db/.terragrunt-cache/x/y/main.tf", "");
    let in_folder = |folder: &str| scratch.shell(&format!("cd {folder} && tfbrace triage"));
    for folder in [".", "live", "live/prod/db/.terragrunt-cache/x/y"] {
        in_folder(folder)
            .finish()
            .exits(1)
            .says("1 crash in 1 file")
            .says("Directory live/prod/db");
    }
    in_folder("live").env("TFBRACE_CRASH_DIR", "reports").finish().exits(1).says("2 crashes");
    in_folder("live").env("TFBRACE_CRASH_DIR", scratch.path("unused")).finish().exits(1);
    in_folder("live/dev").finish().passed().says("no reports");
}

#[test]
fn any_part_of_an_error_that_names_a_crash_is_one_crash() {
    let error = guarded_error("shop_basket.a", "culprit/maybe-created", "");
    let lines: Vec<_> = error.lines().collect();
    let reference = lines.iter().position(|line| line.contains("Crash ")).unwrap();
    let heads = (2..lines.len()).map(|end| &lines[..end]);
    let tails = (0..=reference).map(|start| &lines[start..]);
    let scratch = Scratch::new();
    for (n, part) in heads.chain(tails).enumerate() {
        scratch.write(&format!("{n}.log"), part.join("\n"));
        scratch
            .triage(&format!("{n}.log"))
            .exits(1)
            .says("1 crash in 1 file")
            .never_says("is safe");
    }
}

#[test]
fn a_crash_that_failed_no_call_counts() {
    let notice = "tfbrace: acme/shop 1.2.3 panicked in cart.poll (poll.go:9): boom. No call failed. \
                  Crash 3f9a1c07b2de, saved in .tfbrace/crashes/3f9a1c07b2de-20270101T101112.json\n";
    let scratch = Scratch::with("a.log", format!("Apply complete!\n{notice}"));
    assert_has(&only(scratch.groups("a.log")), json!({"message": "boom", "function": "cart.poll"}));
    scratch.write("a.json", REPORT);
    assert_eq!(only(scratch.groups("a.log a.json"))["count"], 1);
}

#[test]
fn a_log_that_lacks_standard_error_is_pointed_out() {
    let scratch = Scratch::with("a.log", "shop_basket.a: Creating...\n");
    scratch.triage("a.log").says("ends in the middle of a create").says("2>&1");
    scratch.write("a.log", scratch.read("a.log") + "shop_basket.a: Creation complete after 1s\n");
    scratch.triage("a.log").passed().never_says("2>&1");
}

#[test]
fn reports_behind_a_link_are_read() {
    let scratch = Scratch::with("volume/.tfbrace/crashes/a.json", REPORT);
    let links = "mkdir -p a b c/.tfbrace && ln -s ../volume a/unit && ln -s ../volume/.tfbrace b/.tfbrace \
                 && ln -s ../../volume/.tfbrace/crashes c/.tfbrace/crashes && ln -s . volume/.tfbrace/crashes/loop";
    scratch.shell(links).finish().passed();
    for command in ["a", "b", "c", "."]
        .map(|it| [format!("tfbrace triage {it}"), format!("cd {it} && tfbrace triage")])
        .concat()
    {
        scratch.shell(&command).finish().exits(1).says("1 crash in 1 file");
    }
}
