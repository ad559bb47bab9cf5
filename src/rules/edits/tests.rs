//! Edits that would be wrong. `tests/rules` shows the right ones, with real CLIs and providers.

use serde_json::{Value as Json, json};

use super::*;
use crate::rules::testing::{SCHEMA, UNKNOWN, call, rules, value};
use crate::rules::{Input, Inputs, Stage};
use crate::value::Value;

/// The planned value that the provider gets in a create, or the refusal.
fn created(rule: &str, config: Json) -> Result<Value, String> {
    let rules = rules(rule);
    let edits = call(&rules, Stage::Create, &Value::Null, &value(config));
    edits.map(|it| it.sent().get(Input::Planned).clone()).map_err(|it| it.to_string())
}

/// The state after a refresh in which the provider reports `remote`.
fn refreshed(rule: &str, state: Json, remote: Json) -> Value {
    let (rules, remote) = (rules(rule), value(remote));
    let edits = call(&rules, Stage::Read, &value(state), &Value::Null).unwrap();
    edits.finish(&remote, ReplyContext::default()).value.unwrap_or(remote)
}

fn edited_json(rule: &str, text: &str) -> Result<String, String> {
    let sent = created(rule, json!({"json": text}))?;
    Ok(sent.get("json").unwrap().as_str().unwrap().to_owned())
}

#[test]
fn zero_false_and_unknown_are_not_empty() {
    let config = json!({
        "tags": [UNKNOWN, " "],
        "rule": [{"port": 0}, {"name": UNKNOWN}, {"values": [""]}, {"target": [{}]}],
        "json": r#"[0, false, [], {"emptyDir": {}}]"#,
    });
    let sent = created(r#"drop_empty "tags" "rule" "json." {}"#, config.clone());
    assert_eq!(sent, Ok(value(config)));
}

#[test]
fn a_computed_attribute_left_unset_is_empty_and_comes_back_as_null() {
    let rules = rules(r#"drop_empty "listener" {}"#);
    let config = value(json!({"listener": [{}]}));
    let planned = value(json!({"listener": [{"arn": UNKNOWN}]}));
    let values = Inputs::new(Value::Null, planned, config.clone());
    let edits = CallEdits::begin(&rules, &SCHEMA, Stage::Create, values).unwrap();
    let sent = edits.sent().get(Input::Planned);
    assert_eq!(*sent, value(json!({})));
    assert_eq!(edits.finish(sent, ReplyContext::default()).value, Some(config));
}

#[test]
fn no_collection_of_values_is_emptied_unasked() {
    let rule = r#"drop_empty "tags" "zones" "labels" "rule.values" "json." {}"#;
    for config in [
        json!({"tags": ["", null]}),
        json!({"zones": [""]}),
        json!({"labels": {"a": ""}}),
        json!({"rule": [{"values": ["", "x"]}, {"values": [""]}]}),
        json!({"json": "[null, {}]"}),
    ] {
        assert!(created(rule, config).unwrap_err().contains("allow_empty"));
    }
}

#[test]
fn a_list_that_the_api_has_emptied_is_empty_in_the_state() {
    let state =
        refreshed(r#"drop_empty "tags" {}"#, json!({"tags": ["", "x"]}), json!({"tags": []}));
    assert_eq!(state, value(json!({"tags": []})));
}

#[test]
fn two_elements_of_a_set_never_become_one() {
    let rule = r#"fill "member.port" { value = 1 }"#;
    let twins = json!({"member": [{"name": "a"}, {"name": "a", "port": 1}]});
    assert!(created(rule, twins.clone()).unwrap_err().contains("would become one"));
    assert!(call(&rules(rule), Stage::Delete, &value(twins), &Value::Null).is_ok());
}

#[test]
fn json_keeps_its_keys_in_order_and_its_numbers_exact() {
    let text = r#"{"z": [null, {"y": 1.10, "x": 123456789012345678901234567890}], "a": "\"é"}"#;
    assert_eq!(
        edited_json(r#"drop_empty "json.z" {}"#, text).unwrap(),
        r#"{"z":[{"y":1.10,"x":123456789012345678901234567890}],"a":"\"é"}"#
    );
    let (one, many) = (r#"{"k":{"z":1,"a":2}}"#, r#"{"k":[{"z":1,"a":2}]}"#);
    assert_eq!(edited_json(r#"coerce "json.k" { to = "list" }"#, one).unwrap(), many);
    assert_eq!(edited_json(r#"coerce "json.k" { to = "single" }"#, many).unwrap(), one);
    assert_eq!(
        edited_json(r#"fill "json.k.m" { value = { b = [] } }"#, one).unwrap(),
        r#"{"k":{"z":1,"a":2,"m":{"b":[]}}}"#
    );
}

#[test]
fn json_with_a_key_twice_is_refused_and_other_text_is_left_alone() {
    let rule = r#"drop_empty "json.a" {}"#;
    assert!(
        edited_json(rule, r#"{"a": [null, 1], "b": 1, "b": 2}"#).unwrap_err().contains("twice")
    );
    for text in ["", "a: [null, 1]", r#"{"a": [null, 1]} x"#, &"[".repeat(100_000)] {
        assert_eq!(edited_json(rule, text).unwrap(), text);
    }
}

#[test]
fn texts_inside_texts_cannot_overflow_the_stack() {
    let nested = (0..40).fold("null".to_owned(), |text, _| {
        let escaped = text.replace('\\', "\\u005c").replace('"', "\\u0022");
        format!("{}\"{escaped}\"{}", "[".repeat(120), "]".repeat(120))
    });
    assert!(edited_json(r#"drop_empty "json.a" {}"#, &nested).unwrap_err().contains("levels deep"));
}

#[test]
fn a_coercion_that_would_lose_something_is_refused() {
    for (to, text) in [
        ("number", r#""007""#),
        ("number", r#""1.0""#),
        ("number", r#""1e3""#),
        ("number", r#"" 1""#),
        ("number", r#""""#),
        ("bool", r#""yes""#),
        ("bool", "2"),
        ("string", "{}"),
        ("single", "[1, 2]"),
        ("single", "[null]"),
    ] {
        let refusal = edited_json(&format!("coerce \"json.\" {{ to = {to:?} }}"), text);
        assert!(refusal.unwrap_err().contains("without losing"), "{text} to {to}");
    }
}

#[test]
fn a_refresh_is_undone_only_where_the_rule_can_have_applied() {
    let rule = "fill \"text\" {\nvalue = \"x\"\non = [\"create\"]\nwhen = config.number == 1\n}";
    for (number, text) in [(1, json!(null)), (2, json!("x"))] {
        let state =
            refreshed(rule, json!({"number": number}), json!({"number": number, "text": "x"}));
        assert_eq!(state, value(json!({"number": number, "text": text})));
    }
    let rule = "drop_empty \"rule\" {\non = [\"update\"]\nwhen = length(prior.rule) == 0\n}";
    assert_eq!(refreshed(rule, json!({"rule": [{}]}), json!({})), value(json!({"rule": [{}]})));
}

#[test]
fn only_a_permutation_is_reordered() {
    let (rules, prior) = (rules(r#"unordered "tags" {}"#), value(json!({"tags": ["a", "b", "a"]})));
    for tags in [json!(["b", "a"]), json!(["b", "a", "b"]), json!(["b", "a", "c"])] {
        let config = value(json!({"tags": tags}));
        let edits = call(&rules, Stage::Update, &prior, &config).unwrap();
        assert_eq!(edits.sent(), edits.original());
    }
    let respelled = value(json!({"tags": ["B", "a", "a"]}));
    assert!(!call(&rules, Stage::Update, &prior, &respelled).unwrap().is_idle_update());
}

#[test]
fn a_skipped_key_leaves_its_map() {
    let rules = rules(r#"skip_unchanged "labels.a" "json.a" {}"#);
    let state = |b| value(json!({"labels": {"a": "1", "b": b}, "json": r#"{"a":1,"b":2}"#}));
    let edits = call(&rules, Stage::Update, &state("old"), &state("new")).unwrap();
    let sent = edits.sent().get(Input::Planned);
    assert_eq!(*sent, value(json!({"labels": {"b": "new"}, "json": r#"{"b":2}"#})));
    assert_eq!(edits.finish(sent, ReplyContext::default()).value, Some(state("new")));
}

#[test]
fn a_rule_that_does_not_fit_the_schema_fails_the_call_with_its_line_and_a_hint() {
    for (rule, hint) in [
        (r#"drop_empty "rule.tagret" {}"#, "did you mean `target`?"),
        (r#"drop_empty "text" {}"#, "end the path with a dot"),
        (r#"drop_empty "number.x" {}"#, "end the path at `number`"),
        (r#"drop_empty "varying" {}"#, "vary in type"),
        (r#"fill "number" { value = "many" }"#, "expected number"),
        (r#"fill "rule" { value = [{ prot = 1 }] }"#, "did you mean `port`?"),
        (r#"coerce "text" { to = "number" }"#, "the schema fixes this type"),
        (r#"unordered "zones" {}"#, "only a list has an order"),
        (r#"unordered "rule" { key = ["nmae"] }"#, "did you mean `name`?"),
        (r#"equivalent "rule" { as = "empty" }"#, "did you mean `drop_empty`?"),
        (r#"equivalent "number" { as = "case" }"#, "name a string"),
        (r#"skip_unchanged "member.name" {}"#, "name the set itself"),
        (r#"skip_unchanged "password" {}"#, "write-only"),
        (r#"serialize { when = config.txet == "" }"#, "did you mean `text`?"),
        (r#"serialize { when = config.rule.name == "" }"#, "`[*].name`"),
    ] {
        let (rules, state) = (rules(rule), value(json!({})));
        let refusal = call(&rules, Stage::Update, &state, &state).err().expect(rule).to_string();
        assert!(refusal.contains(hint) && refusal.contains("test.hcl:3"), "{refusal}");
    }
}
