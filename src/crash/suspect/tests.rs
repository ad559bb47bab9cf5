use serde_json::{Value as Json, json};

use super::suspects;
use crate::crash::Request;
use crate::crash::testing::{Case, NIL_BLOCK, NIL_POINTER, NIL_STRING, NO_ELEMENT, trace};

fn order(config: &Json) -> Case {
    let schema = json!({
        "name": "string",
        "dns_names": "list string",
        "notes": "list string",
        "tags": "set string",
        "ports": "list number",
        "labels": "map string",
        "container_definitions": "string",
        "cpumodel": { "model": "string" },
        "gift_wrap": { "colour": "string", "express": "bool" },
        "spec": { "rule": { "host": "string", "http": { "path": "string" } }, "tls": { "hosts": "list string" } },
        "route_set": { "name": "string", "targets": { "peer": "string" } },
    });
    Case::new(&schema, config)
}

fn accused(case: &Case, message: &str, functions: &[&str]) -> Vec<String> {
    let found = suspects(&trace(message, functions), &case.request(), &[], None);
    found.iter().map(ToString::to_string).collect()
}

#[test]
fn the_asserted_type_chooses_between_a_block_and_an_element() {
    let case =
        order(&json!({ "notes": ["a", ""], "ports": [null], "gift_wrap": [{ "colour": "" }] }));
    let block = r#"gift_wrap[0] is an empty block, since it holds only "" (in colour)"#;
    assert_eq!(accused(&case, NIL_BLOCK, &["create"]), [block]);
    assert_eq!(accused(&case, NIL_STRING, &["create"]), ["notes[1] is an empty string"]);
    let nil_int = "interface conversion: interface {} is nil, not int";
    assert_eq!(accused(&case, nil_int, &["create"]), ["ports[0] is null"]);
    let other = "interface conversion: interface {} is string, not float64";
    assert!(accused(&case, other, &["create"]).is_empty());
}

#[test]
fn function_names_choose_among_empty_blocks() {
    let case = order(&json!({
        "cpumodel": [{}],
        "gift_wrap": [{}],
        "spec": [{ "rule": [{ "http": [{}] }, {}], "tls": [{}] }],
    }));
    for (functions, path) in [
        (&["expandOrderRule", "expandOrderSpec", "create"][..], "spec[0].rule[1]"),
        (&["expandHTTP", "expandRule", "expandSpec"], "spec[0].rule[0].http[0]"),
        (&["buildCPUModel", "create"], "cpumodel[0]"),
        (&["expandGiftWraps", "create"], "gift_wrap[0]"),
    ] {
        assert_eq!(accused(&case, NIL_BLOCK, functions), [format!("{path} is an empty block")]);
    }
}

#[test]
fn candidates_that_nothing_tells_apart_are_all_named() {
    let case = order(&json!({ "dns_names": [""], "notes": ["", ""] }));
    let found = accused(&case, NIL_STRING, &["create"]);
    assert_eq!(found.len(), 3);
    assert!(found[0].starts_with("dns_names[0]") && found[1].starts_with("notes[0]"));
}

#[test]
fn what_the_sdk_does_not_read_as_nil_is_innocent() {
    let with_false = order(&json!({ "gift_wrap": [{ "express": false }] }));
    let with_default = order(&json!({ "gift_wrap": [{}] }))
        .planned(&json!({ "gift_wrap": [{ "colour": "red" }] }));
    let unknown = order(&json!({ "gift_wrap": [{ "colour": "?" }] }));
    let was_set = order(&json!({ "gift_wrap": [{ "colour": "" }] }))
        .prior(&json!({ "gift_wrap": [{ "colour": "red" }] }));
    for case in [with_false, with_default, unknown, was_set] {
        assert!(accused(&case, NIL_BLOCK, &["create"]).is_empty());
    }
    let case = order(&json!({ "tags": [""], "notes": [""], "name": "", "labels": { "a": "" } }));
    assert_eq!(accused(&case, NIL_STRING, &["create"]), ["notes[0] is an empty string"]);
}

#[test]
fn a_crash_in_a_sets_hash_points_into_the_set() {
    let case =
        order(&json!({ "gift_wrap": [{}], "route_set": [{ "name": "a", "targets": [{}] }] }));
    let hash = "github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema.(*Set).hash";
    let found = accused(&case, NIL_BLOCK, &["hashOf", hash]);
    assert_eq!(found, ["route_set[*].targets[0] is an empty block"]);
}

#[test]
fn a_crash_on_the_apis_reply_accuses_nothing() {
    let case = order(&json!({ "notes": [""], "gift_wrap": [{}] }));
    for functions in [
        &["flattenOwner", "orderRead", "orderCreate"][..],
        &["orderRead", "orderCreate"],
        &["example.com/other/client.NewFromAPI", "orderCreate"],
    ] {
        assert!(accused(&case, NIL_STRING, functions).is_empty(), "{functions:?}");
    }
    assert!(accused(&case, NIL_BLOCK, &["expandSpec", "orderCreate"]).is_empty());
}

#[test]
fn a_nil_pointer_or_a_missing_element_needs_a_name() {
    let case = order(&json!({ "gift_wrap": [{}], "container_definitions": "[{\"a\":1},null]" }));
    assert!(accused(&case, NIL_POINTER, &["orderCreate"]).is_empty());
    assert!(accused(&case, NO_ELEMENT, &["orderCreate"]).is_empty());
    assert_eq!(
        accused(&case, NIL_POINTER, &["expandGiftWrap"]),
        ["gift_wrap[0] is an empty block"]
    );
    assert_eq!(accused(&case, NO_ELEMENT, &["expandSpec"]), ["spec is not set"]);
    let found = accused(&case, NIL_POINTER, &["containerDefinitions.Order"]);
    assert_eq!(found, ["container_definitions is JSON with a null element"]);
}

#[test]
fn an_update_is_compared_with_the_prior_state() {
    let added = order(&json!({ "gift_wrap": [{ "colour": "red" }] })).prior(&json!({}));
    let found = accused(&added, NO_ELEMENT, &["orderUpdate"]);
    assert_eq!(found, ["gift_wrap is a block that this update adds"]);

    let moved = order(&json!({ "notes": ["b", "a"] })).prior(&json!({ "notes": ["a", "b"] }));
    let bounds = "runtime error: slice bounds out of range [:1] with capacity 0";
    let found = accused(&moved, bounds, &["dropItem", "updateNotes"]);
    assert_eq!(found, ["notes has another order than in the state"]);
}

#[test]
fn a_read_sees_nulls_in_the_state_but_not_empty_strings() {
    let case = order(&json!({})).prior(&json!({ "notes": [""], "dns_names": [null] }));
    let read = Request { config: None, planned: None, ..case.request() };
    let found = suspects(&trace(NIL_STRING, &["orderRead"]), &read, &[], None);
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].to_string(), "dns_names[0] is null in the state");
}

#[test]
fn any_list_under_the_names_counts_for_leaving_one_empty() {
    let leaves_empty = |config: Json| {
        let case = order(&config);
        suspects(&trace(NIL_STRING, &["create"]), &case.request(), &[], None)[0].leaves_empty
    };
    assert!(!leaves_empty(json!({ "spec": [{ "tls": [{ "hosts": ["a", ""] }] }] })));
    assert!(leaves_empty(
        json!({ "spec": [{ "tls": [{ "hosts": ["a", ""] }, { "hosts": [""] }] }] })
    ));
}

#[test]
fn a_maps_key_is_never_shown() {
    let case = order(&json!({ "labels": { "hunter2": null } }));
    assert_eq!(accused(&case, NIL_STRING, &["validateLabels"]), ["labels[\"…\"] is null"]);
}

#[test]
fn the_providers_own_block_is_blamed_only_by_name() {
    let case = order(&json!({ "notes": [""] }));
    let schema = json!({ "config_paths": "list string" });
    let settings = Case::new(&schema, &json!({ "config_paths": [""] }));
    let first = |function| {
        let crash = trace(NIL_STRING, &[function]);
        suspects(&crash, &case.request(), &[settings.request()], None)[0].to_string()
    };
    assert_eq!(first("create"), "notes[0] is an empty string");
    assert_eq!(
        first("loadConfigPaths"),
        "config_paths[0] is an empty string in the provider block"
    );
}

#[test]
fn a_null_in_json_is_named_by_its_key_its_attribute_or_the_sdks_stage() {
    let json = r#"[{"environment": [null, {}], "secrets": [{}, null]}, null]"#;
    let case = order(&json!({ "container_definitions": json }));
    let request = Request { type_name: "shop_task_definition", ..case.request() };
    let paths = |functions: &[&str]| {
        let found = suspects(&trace(NIL_POINTER, functions), &request, &[], None);
        found.iter().map(|suspect| suspect.rule_path()).collect::<Vec<_>>()
    };
    assert_eq!(paths(&["sortSecrets"]), ["container_definitions.secrets"]);
    assert_eq!(paths(&["expandContainerDefinitions"]).len(), 3);
    assert!(paths(&["create"]).is_empty());
    let diff = "github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema.schemaMap.diffString";
    assert!(!paths(&["normalise", diff]).is_empty());
}
