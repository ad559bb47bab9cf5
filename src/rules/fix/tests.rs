use std::fs;

use serde_json::{Value as Json, json};

use super::file::WriteError;
use super::*;
use crate::crash::testing::{Case, NIL_BLOCK, NIL_POINTER, NIL_STRING, NO_ELEMENT, trace};
use crate::crash::trace::Class;
use crate::crash::{Outcome, Report, Role};
use crate::rules::{Rules, read_text};

fn order(config: &Json) -> Case {
    let schema = json!({
        "notes": "list string", "hosts": "list string", "items": "string",
        "spec": { "rule": { "host": "string" } },
    });
    Case::new(&schema, config)
}

fn empty_rule() -> Report {
    let case = order(&json!({ "spec": [{ "rule": [{ "host": "a" }, {}, {}] }] }));
    case.report(&trace(NIL_BLOCK, &["expandRule"]))
}

fn remedies(report: &Report, rule_file: &str) -> Vec<Remedy> {
    assert_eq!(distinct(&[report, report]).len(), 1, "a crash that repeats is one finding");
    remedies_at("1.2.3", report, &Rules::parse("rules.hcl", rule_file).unwrap())
}

fn remedies_at(version: &str, report: &Report, rules: &Rules) -> Vec<Remedy> {
    let Finding { cures, stopgaps, .. } = Finding::of(report, rules, Some(version));
    cures.into_iter().chain(stopgaps).map(|possibility| possibility.remedy).collect()
}

fn adding(proposal: &Proposal) -> FileChange {
    FileChange { added: vec![proposal.clone()], lifted: Vec::new() }
}

/// As 0.1.0 wrote its rules.
fn pinned(text: &str, version: &str) -> String {
    text.replacen("{\n", &format!("{{\n  versions = \"{version}\"\n\n"), 1)
}

fn proposal(report: &Report) -> Proposal {
    match &remedies(report, "")[..] {
        [Remedy::Propose(proposal)] => proposal.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_rule_is_limited_to_the_type_and_path_but_to_no_version() {
    let report = empty_rule();
    let expected = r#"provider "acme/shop" {
  resource "shop_order" {
    # Crash FINGERPRINT
    drop_empty "spec.rule" {}
  }
}
"#;
    let text = proposal(&report).text().to_owned();
    assert_eq!(text, expected.replace("FINGERPRINT", &report.fingerprint));
    assert!(matches!(remedies(&report, &text)[..], [Remedy::Covered(_)]));
    let on_updates = text.replace("{}", r#"{ on = ["update"] }"#);
    assert!(matches!(remedies(&report, &on_updates)[..], [Remedy::Propose(_)]));
}

#[test]
fn a_version_limit_is_lifted_and_no_other_byte_changes() {
    let dir = tempfile::tempdir().unwrap();
    let (file, report) = (dir.path().join("rules.hcl"), empty_rule());
    let free = format!("# Ours\n{}", proposal(&report).text());
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| [b"# Latin-1: \xe9\n", text.as_bytes()].concat(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        // In UTF-16, one byte of this letter is a line feed's.
        |text| {
            format!("\u{feff}# \u{10a}\n{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
        },
    ];
    for encode in encodings {
        fs::write(&file, encode(&pinned(&free, "1.2.2"))).unwrap();
        let rules = Rules::parse(file.to_str().unwrap(), &read_text(&file).unwrap()).unwrap();
        let [Remedy::Lift(limit)] = &remedies_at("1.2.3", &report, &rules)[..] else { panic!() };
        FileChange { added: Vec::new(), lifted: vec![limit.clone()] }.write(&file).unwrap();
        assert_eq!(fs::read(&file).unwrap(), encode(&free));
    }
}

#[test]
fn a_version_limit_that_other_rules_share_stays() {
    let dir = tempfile::tempdir().unwrap();
    let (file, report) = (dir.path().join("rules.hcl"), empty_rule());
    let shared = pinned(proposal(&report).text(), "1.2.2").replace(" {}", r#" "notes" {}"#);
    fs::write(&file, &shared).unwrap();
    let rules = Rules::parse(file.to_str().unwrap(), &shared).unwrap();
    assert!(matches!(remedies_at("1.2.3", &report, &rules)[..], [Remedy::Propose(_)]));
}

#[test]
fn only_a_fix_between_the_crash_and_now_is_evidence() {
    let report = empty_rule();
    let is_fixed = |fix: &str, version| {
        let rule = proposal(&report).text().replace("{}", &format!("{{ fixed_in = {fix:?} }}"));
        let rules = Rules::parse("rules.hcl", &pinned(&rule, "1.0.0")).unwrap();
        matches!(remedies_at(version, &report, &rules)[..], [Remedy::FixedIn(_)])
    };
    assert!(is_fixed("1.3.0", "1.3.0") && is_fixed("1.3.0", "2.0.0"));
    assert!(!is_fixed("1.3.0", "1.2.9") && !is_fixed("1.2.0", "2.0.0"));
}

#[test]
fn a_keep_state_rule_covers_only_its_own_crash() {
    let mut report = order(&json!({})).report(&trace(NIL_POINTER, &["read"]));
    report.calls[0].rpc = "ReadResource".into();
    let text = proposal(&report).text().to_owned();
    assert!(matches!(remedies(&report, &text)[..], [Remedy::Covered(_)]));
    let other = text.replace(&report.fingerprint, "0123456789ab");
    assert!(matches!(remedies(&report, &other)[..], [Remedy::Propose(_)]));
}

#[test]
fn a_create_without_an_outcome_may_have_left_its_object() {
    let outcomes = |change: fn(&mut Report)| {
        let mut report = empty_rule();
        change(&mut report);
        let all = leftovers(&[&report, &report], &Rules::builtin());
        all.iter().map(|leftover| leftover.outcome).collect::<Vec<_>>()
    };
    assert_eq!(outcomes(|_| ()), [Outcome::MaybeCreated]);
    assert_eq!(outcomes(|it| it.calls[0].outcome = Some(Outcome::Created)), [Outcome::Created]);
    assert_eq!(outcomes(|it| it.calls[0].outcome = Some(Outcome::NeverSent)), []);
    assert_eq!(outcomes(|it| it.calls[0].rpc = "PlanResourceChange".into()), []);
    assert_eq!(outcomes(|it| it.calls[0].role = Role::Bystander), [Outcome::MaybeCreated]);
    assert_eq!(outcomes(|it| (it.calls[0].role, it.contained) = (Role::Bystander, true)), []);
    let before_the_api = |it: &mut Report| {
        (it.provider.name, it.provider.version) = ("hashicorp/consul".into(), None);
        it.trace = Some(trace(NIL_STRING, &["getCatalogRegistration"]));
    };
    assert_eq!(outcomes(before_the_api), []);
}

#[test]
fn only_a_list_of_values_needs_leave_to_be_empty() {
    let crash = |config, message| order(&config).report(&trace(message, &["create"]));
    assert!(proposal(&crash(json!({ "notes": [""] }), NIL_STRING)).leaves_empty());
    assert!(!proposal(&crash(json!({ "notes": ["", "a"] }), NIL_STRING)).leaves_empty());
    assert!(!proposal(&crash(json!({ "spec": [{}] }), NIL_BLOCK)).leaves_empty());
}

#[test]
fn a_reject_is_never_overridden() {
    let reject = r#"provider "acme/shop" {
      resource "shop_order" {
        reject "spec.rule" {
          when    = length(value) > 1
          message = "No."
        }
      }
    }"#;
    assert!(
        matches!(&remedies(&empty_rule(), reject)[..], [Remedy::None(why)] if why.contains("rules.hcl:3"))
    );
}

#[test]
fn no_rule_reorders_or_invents() {
    let moved = order(&json!({ "notes": ["b", "a"] })).prior(&json!({ "notes": ["a", "b"] }));
    let added = order(&json!({ "spec": [{ "rule": [{ "host": "a" }] }] })).prior(&json!({}));
    for (case, function) in [(moved, "updateNotes"), (added, "update")] {
        let report = case.report(&trace(NO_ELEMENT, &[function]));
        assert!(matches!(remedies(&report, "")[..], [Remedy::None(_)]));
    }
    let unexplained = order(&json!({ "notes": [""] })).report(&trace(NIL_POINTER, &["create"]));
    assert!(remedies(&unexplained, "").is_empty());
}

#[test]
fn a_path_goes_on_into_json_by_the_keys_that_the_trace_spells() {
    let path = |json: &str| {
        let crash = trace(NIL_POINTER, &["items.OrderEnvironment"]);
        let proposal = proposal(&order(&json!({ "items": json })).report(&crash));
        proposal.rules()[0].route.as_ref().unwrap().to_string()
    };
    assert_eq!(path("[{}, null]"), "items.");
    assert_eq!(path(r#"[{"environment": [1, null]}]"#), "items.environment");
    assert_eq!(path(r#"[{"hunter2": [1, null]}]"#), "items.*");
}

#[test]
fn a_race_between_calls_of_one_type_is_serialized() {
    let mut report = order(&json!({})).report(&trace("x", &["create"]));
    report.trace.as_mut().unwrap().class = Class::ConcurrentMapAccess;
    assert!(remedies(&report, "").is_empty());
    report.calls.push(report.calls[0].clone());
    assert!(matches!(remedies(&report, proposal(&report).text())[..], [Remedy::Covered(_)]));
}

#[test]
fn a_reports_text_never_becomes_syntax() {
    let mut report = empty_rule();
    report.calls[0].type_name = Some("a\" {}\nresource \"b".into());
    assert!(matches!(remedies(&report, "")[..], [Remedy::None(_)]));
}

#[test]
fn a_file_keeps_its_bytes_its_encoding_and_its_line_ends() {
    let dir = tempfile::tempdir().unwrap();
    let (file, new) = (dir.path().join("rules.hcl"), proposal(&empty_rule()));
    let utf16 = "\u{feff}# Ours\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for old in [b"# Ours, with no line end".to_vec(), b"\xef\xbb\xbf# Ours\r\n".to_vec(), utf16] {
        fs::write(&file, &old).unwrap();
        adding(&new).write(&file).unwrap();
        assert!(fs::read(&file).unwrap().starts_with(&old));
        let text = read_text(&file).unwrap();
        assert_eq!(Rules::parse("rules.hcl", &text).unwrap().written().len(), 1);
        assert!([0, text.matches('\n').count()].contains(&text.matches('\r').count()));
    }
    fs::write(&file, "provider {").unwrap();
    assert!(matches!(adding(&new).write(&file), Err(WriteError::Invalid(_))));
    assert_eq!(fs::read(&file).unwrap(), b"provider {");
}
