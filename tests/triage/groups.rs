//! What is counted together, and what a group shows.

use serde_json::json;

use crate::samples::{ASSERTION, NIL, PACKAGE, REPORT, crashed_apply, no_response, trace};
use crate::{Scratch, assert_has, crash, group_of, gzip, only, tar};

fn debug_log(trace: &str) -> String {
    let margin = "2027-01-01T10:11:12.000Z [DEBUG] provider.terraform-provider-shop_v1.2.3_x5: ";
    trace.lines().flat_map(|line| [margin, line, "\n"]).collect()
}

#[test]
fn a_group_has_the_public_fields() {
    let wanted = json!({
        "count": 1, "class": "type_assertion", "message": ASSERTION,
        "function": format!("{PACKAGE}.expandItems"), "file": format!("{PACKAGE}/basket_items.go"),
        "line": 128, "provider": "shop", "versions": ["1.2.3"], "rpcs": ["ApplyResourceChange"],
        "sources": ["a.log"], "resources": ["shop_basket"], "origin": "provider", "known": false,
    });
    assert_has(&group_of(&crash()), wanted);
}

#[test]
fn versions_of_one_bug_are_one_group() {
    let scratch = Scratch::with("a.log", crash().replace("1.2.3", "1.10.0").replace(":128", ":99"));
    scratch.write("b.log", crash().replace("/acme/", "/fork/"));
    assert_has(
        &only(scratch.groups(". a.log")),
        json!({"count": 2, "versions": ["1.2.3", "1.10.0"]}),
    );
}

#[test]
fn a_crash_that_is_printed_twice_counts_once() {
    let first = trace(ASSERTION, "expandItems", 7);
    assert_eq!(group_of(&(debug_log(&first) + &crashed_apply(&first)))["count"], 1);
    let second = trace(ASSERTION, "expandItems", 8);
    assert_eq!(group_of(&(crashed_apply(&first) + &crashed_apply(&second)))["count"], 2);
}

#[test]
fn parallel_jobs_keep_their_own_traces() {
    let a = crash();
    let b = crashed_apply(&trace(ASSERTION, "expandTill", 7)).replace("shop", "mall");
    let log: String =
        a.lines().zip(b.lines()).map(|(a, b)| format!("[a] {a}\n[b] {b}\n")).collect();
    let found = Scratch::with("a.log", log).groups("a.log");
    assert_eq!(found.len(), 2, "{found:#?}");
    for alone in [group_of(&a), group_of(&b)] {
        assert!(found.contains(&alone), "{alone:#} is not in {found:#?}");
    }
}

#[test]
fn a_trace_does_not_hide_another_providers_traceless_crash() {
    let log = no_response("mall_lift.a") + &crashed_apply(&trace(NIL, "expandItems", 7));
    let scratch = Scratch::with("a.log", log);
    scratch.triage("a.log").says("1 crash of mall").says("1 crash of shop 1.2.3");
}

#[test]
fn reports_are_read_from_their_folder_an_archive_or_a_pipe() {
    let later = REPORT.replace("10:11:12", "10:11:13");
    let scratch = Scratch::with(".tfbrace/crashes/a.json", REPORT);
    scratch.write(".tfbrace/crashes/b.json", &later);
    scratch.write(
        "all.tgz",
        gzip(tar(&[("a.json", REPORT.as_bytes()), ("b.json", later.as_bytes())])),
    );
    let wanted = json!({"count": 2, "provider": "acme/shop", "resources": ["shop_order"]});
    for arguments in ["", "all.tgz", "."] {
        assert_has(&only(scratch.groups(arguments)), wanted.clone());
    }
    scratch
        .shell("cat .tfbrace/crashes/* | tfbrace triage")
        .finish()
        .says("2 crashes of acme/shop");
}

/// The sample crash, in a function and a release that the built-in pack knows.
fn crash_of(provider: &str, version: &str, function: &str, message: &str) -> Scratch {
    let log = crashed_apply(&trace(message, function, 7))
        .replace("shop_v1.2.3", &format!("{provider}_v{version}"));
    Scratch::with("a.log", log.replace("shop", provider))
}

#[test]
fn a_group_says_when_run_alone_cures_it() {
    let cured = crash_of("vault", "5.9.0", "expandAuthMethodTune", ASSERTION);
    cured.triage("a.log").says("Likely cause A `tune` block").says("`tfbrace run` alone cures");
    assert_eq!(only(cured.groups("a.log"))["advice"]["under_run"], "cured");
    let message = "interface conversion: interface {} is nil, not string";
    let refused = crash_of("consul", "2.23.0", "getCatalogRegistration", message);
    refused.triage("a.log").says("Workaround").says("refuses a plan").never_says("cures");
}

#[test]
fn the_packs_rule_parses_as_it_is_printed() {
    let message = "runtime error: index out of range [0] with length 0";
    let scratch = crash_of("proxmox", "0.60.0", "vmUpdate", message);
    let rule = regex::Regex::new(r#"(?s)provider "bpg.*?\}\s+\}\s+\}"#).unwrap();
    for format in ["text", "markdown", "json", "sarif", "junit", "github"] {
        let printed = scratch.triage(&format!("a.log --format {format}")).never_says("cures");
        let text = match format {
            "json" => printed.json()["groups"][0]["advice"]["rule"].as_str().unwrap().to_owned(),
            "sarif" => printed.json()["runs"][0]["results"][0]["message"]["text"]
                .as_str()
                .unwrap()
                .to_owned(),
            "junit" => quick_xml::escape::unescape(&printed.stdout).unwrap().into_owned(),
            _ => printed.stdout.replace("%0A", "\n"),
        };
        scratch.write(".tfbrace.hcl", rule.find(&text).unwrap().as_str());
        let rules =
            tfbrace::internals::rules::Rules::parse("rule", &scratch.read(".tfbrace.hcl")).unwrap();
        assert_eq!(rules.written().len(), 1, "{format}");
    }
}

#[test]
fn a_bug_report_has_versions_a_skeleton_and_the_trace() {
    let report = Scratch::with("a.json", REPORT).triage("a.json --bug-report 3F9A1C").passed();
    let report = report.says("acme/shop 1.2.3").says("terraform 1.15.5").says("order.go:28");
    let skeleton = report.stdout.split("```hcl\n").nth(1).unwrap().split("```").next().unwrap();
    hcl_edit::parser::parse_body(skeleton).unwrap();
    report.says(r#"resource "shop_order" "example" {"#).says("wrap {");
}

#[test]
fn a_bug_report_holds_nothing_of_the_users() {
    let message = r#"no "s3cret" at https://s3cret.example/s3cret"#;
    let log = crashed_apply(&trace(message, "expandItems", 7))
        .replace("\tgithub.com", "\t/home/s3cret/go")
        .replace("shop_basket.a", "shop_basket.s3cret");
    let fingerprint = group_of(&log)["fingerprint"].to_string();
    let report = Scratch::with("s3cret.log", log).triage(&format!(". --bug-report {fingerprint}"));
    report.passed().says("cart.expandItems").never_says("s3cret").never_says("0xc000");
}

#[test]
fn reports_are_copied_once_and_logs_never() {
    let scratch = Scratch::with("in/a.log", format!("{}{REPORT}", crash()));
    scratch.write("in/a.gz", gzip(REPORT));
    scratch.write("in/b.json", REPORT.replace("3f9a1c07b2de", "../escape"));
    for _ in 0..2 {
        scratch.triage("in --copy-reports out").exits(1);
        let listed = scratch.shell("ls out escape*").finish().stdout;
        assert_eq!(listed, "out:\n3f9a1c07b2de-20270101T101112.json\n");
    }
}

#[test]
fn an_unquoted_secret_in_a_raw_log_reaches_no_format() {
    let log = crashed_apply(&trace("renewing s.Zx81kQ for swordfish failed", "renew", 7));
    let scratch = Scratch::with("a.log", &log);
    for format in ["text", "json", "markdown", "sarif", "junit", "github"] {
        let printed = scratch.triage(&format!("a.log --format {format}")).failed();
        printed.says("renewing *** for").never_says("Zx81kQ");
    }
    let report = scratch.triage(&format!("a.log --bug-report {}", group_of(&log)["fingerprint"]));
    report.passed().says("message is left out").never_says("Zx81kQ").never_says("swordfish");
}

#[test]
fn a_bug_report_needs_a_fingerprint_only_among_several_crashes() {
    let scratch = Scratch::with(".tfbrace/crashes/a.json", REPORT);
    scratch.triage("--bug-report").passed().says("order.go:28");
    scratch.write("a.log", crash());
    scratch.triage(". --bug-report").exits(2).says("several crashes").says("3f9a1c07b2de");
}
