use std::fs;
use std::path::Path;

use serde_json::json;

use super::folder::MAX_REPORTS;
use super::testing::{Case, NIL_BLOCK, NIL_POINTER, trace};
use super::*;
use crate::environment::Environment;

fn order(config: &serde_json::Value) -> Case {
    let schema = json!({
        "id": "string", "plan_id": "number", "labels": "map string", "notes": "list string",
        "wrap": { "colour": "string" }, "card": { "text": "string" },
    });
    Case::new(&schema, config)
}

fn folder_in(root: &Path) -> Folder {
    Folder::locate(&Environment::default(), root)
}

fn crash() -> Report {
    order(&json!({ "wrap": [{}] })).report(&trace(NIL_BLOCK, &["expandWrap"]))
}

#[test]
fn a_report_holds_shapes_and_no_values() {
    let config = json!({ "labels": { "k3y": "v4lue" }, "notes": ["n0te", ""], "plan_id": 77123, "wrap": [{}] });
    let report = order(&config).report(&trace(NIL_BLOCK, &["expandWrap"]));
    let json = serde_json::to_string(&report.calls).unwrap();
    assert!(["k3y", "v4lue", "n0te", "77123"].iter().all(|value| !json.contains(value)), "{json}");
    let skeleton = r#"resource "shop_order" "example" {
  labels = { "…" = "…" }
  notes = ["…", ""]
  plan_id = 1
  wrap {}
}
"#;
    assert_eq!(report.calls[0].skeleton().unwrap(), skeleton);
    assert_eq!(Report::parse(&serde_json::to_vec(&report).unwrap()).unwrap(), report);
}

#[test]
fn a_shape_is_bounded_in_width_and_depth() {
    use crate::value::Value;
    let wide = Value::List(vec![Value::List(vec![Value::from("a"); 1000]); 1000]);
    let deep = (0..110).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    for value in [wide, deep] {
        let json = serde_json::to_string(&Shape::of(&value, None)).unwrap();
        assert!(json.len() < 20_000 && json.contains("more"));
        let literal = format!("{:#}", serde_json::from_str::<Shape>(&json).unwrap());
        assert!(literal.contains("more */") && !literal.contains('('));
    }
}

#[test]
fn a_report_of_format_1_opens_even_with_newer_fields() {
    let sample = include_str!("report-v1.json");
    let report = Report::parse(sample.as_bytes()).unwrap();
    assert_eq!(report.calls[0].suspects[0].to_string(), "wrap[0] is an empty block");

    let newer = (sample.replacen('{', "{\"novel\": [1],", 1))
        .replace("\"empty_block\"", "\"novel\"")
        .replace("\"number\"", "{\"novel\": 1}");
    assert_eq!(Report::parse(newer.as_bytes()).unwrap().fingerprint, report.fingerprint);
    let next = sample.replace("\"format_version\": 1", "\"format_version\": 2");
    assert!(matches!(Report::parse(next.as_bytes()), Err(ReportError::Newer(2))));
}

#[test]
fn the_fingerprint_is_taken_before_masking() {
    let secrets = Secrets::default();
    let panic = trace("bad token hunter2", &["login"]);
    let report = Report::of_trace(crash().provider, &panic, &secrets, None);
    assert_eq!(report.fingerprint, panic.fingerprint());
    assert_eq!(report.trace.unwrap().message, "***");

    let exit = Exit { status: "exit status 1".into(), fatal_line: Some("no hunter2".into()) };
    let report = Report::of_exit(crash().provider, exit, &secrets, None);
    assert_eq!(report.exit.unwrap().fatal_line.unwrap(), "***");
}

#[test]
fn the_folder_is_outside_terragrunts_copy() {
    let copy = Path::new("/repo/live/.terragrunt-cache/a/b/module");
    assert_eq!(folder_in(copy).path(), Path::new("/repo/live/.tfbrace/crashes"));
    let chosen = [("TFBRACE_CRASH_DIR", "/reports")].into_iter().collect();
    assert_eq!(Folder::locate(&chosen, copy).path(), Path::new("/reports"));
}

#[test]
fn reports_are_private_and_never_collide() {
    let root = tempfile::tempdir().unwrap();
    let (folder, report) = (folder_in(root.path()), crash());
    let files = [folder.save(&report).unwrap(), folder.save(&report).unwrap()];
    assert_ne!(files[0], files[1]);
    assert_eq!(folder.load().unwrap().len(), 2);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3, "two reports and .gitignore");
    #[cfg(unix)]
    for path in [folder.path(), &files[0]] {
        use std::os::unix::fs::PermissionsExt as _;
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn the_bound_spares_rare_crashes_and_other_files() {
    let root = tempfile::tempdir().unwrap();
    let (folder, frequent) = (folder_in(root.path()), crash());
    let rare = folder.save(&order(&json!({})).report(&trace(NIL_POINTER, &["rare"]))).unwrap();
    let lookalike = format!("{}-20000101T000000.json", frequent.fingerprint);
    let foreign = ["notes.json", &lookalike].map(|name| folder.path().join(name));
    foreign.iter().for_each(|file| fs::write(file, "{}").unwrap());
    let last = (0..MAX_REPORTS + 10).map(|_| folder.save(&frequent).unwrap()).collect::<Vec<_>>();
    assert_eq!(folder.load().unwrap().len(), MAX_REPORTS);
    assert!(foreign.iter().chain([&rare]).chain(last.last()).all(|file| file.exists()));
}

#[test]
fn a_plan_is_checked_against_the_crashes_of_its_version() {
    let root = tempfile::tempdir().unwrap();
    let folder = folder_in(root.path());
    assert!(!History::load(&folder, "acme/shop", Some("1.2.3"), "any build").knows("shop_order"));
    folder.save(&crash()).unwrap();
    assert!(!History::load(&folder, "acme/shop", Some("1.2.4"), "any build").knows("shop_order"));

    let history =
        History::load(&folder, "registry.opentofu.org/acme/shop", Some("1.2.3"), "any build");
    let again = json!({ "notes": ["a"], "wrap": [{ "colour": "red" }, {}] });
    let found = history.check(&order(&again).request()).unwrap();
    assert_eq!(found.suspect.path.to_string(), "wrap[1]");
    for harmless in [
        order(&json!({ "wrap": [{ "colour": "red" }], "card": [{}] })),
        order(&json!({ "wrap": [{ "colour": "?" }] })),
        order(&again).prior(&again),
    ] {
        assert!(history.check(&harmless.request()).is_none());
    }
}

#[test]
fn advice_guesses_only_at_empty_values_and_only_where_the_request_may_matter() {
    let case = order(&json!({ "id": "", "plan_id": 1, "wrap": [{}] }));
    let advice = |function| advice(&trace(NIL_POINTER, &[function]), Some(&case.request()));
    assert!(advice("expandOrder").contains("built its request to the API. As a guess"));
    assert!(advice("create").contains("what is empty: wrap[0], id."));
    assert!(advice("flattenOrder").contains("what the API sent back"));
    assert!(!advice("flattenOrder").contains("guess") && !advice("create").contains("permission"));
}
