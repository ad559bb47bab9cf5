//! What holds for any rules and any values: twice is once, undoing restores, and results fit.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value as Json, json};

use super::*;
use crate::rules::testing::{SCHEMA, UNKNOWN, call, rules, value};
use crate::rules::walk::{dynamic, json::parse_json};
use crate::rules::{Input, Inputs, Stage};
use crate::value::Value;
use crate::value::testing::{any_value, seeded};
use crate::value::{Step, Type, msgpack};

/// No two of them contradict each other.
const RULES: &[&str] = &[
    r#"drop_empty "tags" "zones" "labels" {}"#,
    r#"drop_empty "rule" "rule.target" "listener" "member" "item" "item_map" {}"#,
    r#"drop_empty "rule.values" "member.values" "item_map.values" { allow_empty = true }"#,
    r#"drop_empty "json.list" "anything.list" { allow_empty = true }"#,
    r#"fill "text" "labels.a" "json.name" "anything.name" { value = "a" }"#,
    r#"fill "rule.port" "member.port" "item.port" { value = 1 }"#,
    r#"coerce "json.port" "anything.port" { to = "number" }"#,
    r#"coerce "json.one" "anything.one" { to = "list" }"#,
    r#"unordered "tags" "listener" "member.values" "json.list" "anything.list" {}"#,
    r#"unordered "rule" { key = ["name"] }"#,
    r#"equivalent "text" "tags" "rule.name" "member.name" { as = "case" }"#,
    r#"equivalent "tags" "labels" "rule.values" "anything.list" { as = "empty" }"#,
    r#"equivalent "json" { as = "json" }"#,
    r#"skip_unchanged "number" "zones" "item_map" {}"#,
    r#"skip_unchanged "listener" { any_order = true }"#,
];

fn list<S: Strategy<Value = Json> + 'static>(item: S) -> BoxedStrategy<Json> {
    prop::collection::vec(item, 0..4).prop_map(Json::from).boxed()
}

fn set<S: Strategy<Value = Json> + 'static>(item: S) -> BoxedStrategy<Json> {
    let distinct = |items: Vec<Json>| {
        let is_first = |(at, item): &(usize, &Json)| !items[..*at].contains(item);
        items.iter().enumerate().filter(is_first).map(|(_, item)| item.clone()).collect()
    };
    prop::collection::vec(item, 0..4).prop_map(distinct).boxed()
}

/// Each member may be left out.
fn object(members: Vec<(&'static str, BoxedStrategy<Json>)>) -> BoxedStrategy<Json> {
    let member = |(name, value)| prop::option::of((Just(name), value));
    let members: Vec<_> = members.into_iter().map(member).collect();
    members.prop_map(|members| members.into_iter().flatten().collect()).boxed()
}

/// Few distinct parts, so that empty, equal and equivalent ones are common.
fn configs(may_be_unknown: bool) -> BoxedStrategy<Value> {
    let words = |extra: &[&str]| {
        select(
            [&["", "a", "A", "b"], extra].concat().iter().map(|it| json!(it)).collect::<Vec<_>>(),
        )
        .boxed()
    };
    let word = || words(if may_be_unknown { &[UNKNOWN] } else { &[] });
    let element = || prop_oneof![4 => word(), 1 => Just(Json::Null)];
    let number = || (0..3).prop_map(Json::from).boxed();
    let item = || vec![("name", word()), ("port", number()), ("values", list(element()))];
    let targets = ("target", list(object(vec![("host", word())])));
    let untyped = || {
        let port = select(vec![json!("80"), json!(80), json!(null)]).boxed();
        let name = words(&[]);
        object(vec![
            ("list", list(words(&[]))),
            ("name", name.clone()),
            ("one", name),
            ("port", port),
        ])
    };
    let typed = object(vec![
        ("text", word()),
        ("number", number()),
        ("json", untyped().prop_map(|json| format!("{json:#}").into()).boxed()),
        ("tags", list(element())),
        ("zones", set(element())),
        ("labels", object(vec![("a", word()), ("b", word())])),
        ("rule", list(object([item(), vec![targets]].concat()))),
        ("listener", list(object(vec![("name", word())]))),
        ("member", set(object(item()))),
        ("item", object(item())),
        ("item_map", object(vec![("a", object(item())), ("b", object(item()))])),
    ]);
    let whole = |(typed, untyped): (Json, Json)| {
        let Value::Object(mut all) = value(typed) else { unreachable!() };
        let anything = dynamic::close(parse_json(untyped.to_string().as_bytes()).unwrap());
        Arc::make_mut(&mut all).insert("anything".into(), anything);
        Value::Object(all)
    };
    (typed, untyped()).prop_map(whole).boxed()
}

/// The same value with every list backwards, and some strings in the other letter case.
fn respelled(value: &Value) -> Value {
    match value {
        Value::String(text) if text == "a" => "A".into(),
        Value::List(items) => Value::List(items.iter().rev().map(respelled).collect()),
        Value::Object(all) => Value::object(all.iter().map(|(k, v)| (k.clone(), respelled(v)))),
        other => other.clone(),
    }
}

/// A stage, a prior state and a configuration, which in an update have much in common.
fn calls() -> impl Strategy<Value = (Stage, Value, Value)> {
    let choices = prop::collection::vec(0..3, SCHEMA.block.fields.len());
    let update = |(prior, other, choices): (Value, Value, Vec<i32>)| {
        let sources = [prior.clone(), respelled(&prior), other];
        let mixed = SCHEMA.block.fields.keys().zip(choices).map(|(name, choice)| {
            (name.clone(), sources[choice as usize].get(name).unwrap().clone())
        });
        (prior, Value::object(mixed))
    };
    let updates = |may_be_unknown| {
        (configs(false), configs(may_be_unknown), choices.clone()).prop_map(update)
    };
    prop_oneof![
        configs(true).prop_map(|config| (Stage::Plan, Value::Null, config)),
        configs(false).prop_map(|config| (Stage::Create, Value::Null, config)),
        configs(false).prop_map(|state| (Stage::Read, state, Value::Null)),
        updates(true).prop_map(|(prior, config)| (Stage::Plan, prior, config)),
        updates(false).prop_map(|(prior, config)| (Stage::Update, prior, config)),
    ]
}

fn some_rules(most: usize) -> impl Strategy<Value = String> {
    subsequence(RULES, 1..=most).prop_map(|rules| rules.join("\n"))
}

fn subject(stage: Stage) -> Input {
    if stage == Stage::Read { Input::Prior } else { Input::Planned }
}

/// Where two values of the schema differ, which is short enough to read.
fn differences(left: &Value, right: &Value) -> Vec<String> {
    let [left, right] = [left, right].map(Value::canonical);
    let pairs = left.children().zip(right.children()).filter(|(left, right)| left != right);
    pairs.map(|(left, right)| format!("{left:?} is not {:?}", right.1)).collect()
}

/// Such a case does not count, and another takes its place.
fn refused() -> Result<(), TestCaseError> {
    Err(TestCaseError::reject("the call is refused"))
}

/// Each value that is not empty, with the names that lead to it.
fn leaves(value: &Value, names: &str) -> Vec<String> {
    let below = |(step, child)| match step {
        Step::Attribute(name) => leaves(child, &format!("{names}.{name}")),
        Step::Key(key) => leaves(child, &format!("{names}.{key}")),
        Step::Index(_) | Step::Member(_) => leaves(child, names),
    };
    let mut all: Vec<_> = match value.inner() {
        Value::String(text) if names == ".json" => {
            leaves(&parse_json(text.as_bytes()).unwrap(), "json")
        }
        Value::String(text) if text.is_empty() => Vec::new(),
        leaf @ (Value::String(_) | Value::Number(_) | Value::Unknown(_)) => {
            vec![format!("{names}={leaf:?}")]
        }
        _ => value.children().flat_map(below).collect(),
    };
    all.sort();
    all
}

fn fits(value: &Value) -> bool {
    msgpack::decode(&msgpack::encode(value), &SCHEMA.ty).as_ref() == Ok(value)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_rule_applied_twice_equals_the_rule_applied_once(
        text in some_rules(1), (stage, prior, config) in calls(),
    ) {
        let rules = rules(&text);
        let Ok(once) = call(&rules, stage, &prior, &config) else { return refused() };
        let twice = CallEdits::begin(&rules, &SCHEMA, stage, once.sent().clone()).unwrap();
        for input in Input::ALL {
            prop_assert_eq!(differences(twice.sent().get(input), once.sent().get(input)), [""; 0]);
        }
    }

    #[test]
    fn undoing_restores_what_the_cli_sent(text in some_rules(5), (stage, prior, config) in calls()) {
        let rules = rules(&text);
        let Ok(edits) = call(&rules, stage, &prior, &config) else { return refused() };
        let echo = edits.sent().get(subject(stage));
        let restored = edits.finish(echo, ReplyContext::default()).value;
        let mut restored = restored.unwrap_or_else(|| echo.clone());
        // A plan may leave open what the provider computes.
        if let Value::Object(all) = &mut restored && let Some(Value::List(all)) = Arc::make_mut(all).get_mut("listener") {
            for listener in all {
                let Value::Object(listener) = listener else { continue };
                Arc::make_mut(listener).entry("arn".into()).and_modify(|arn| if arn.is_unknown() { *arn = Value::Null });
            }
        }
        prop_assert_eq!(differences(&restored, edits.original().get(subject(stage))), [""; 0]);
    }

    #[test]
    fn hiding_and_reordering_lose_and_invent_no_value(
        text in some_rules(8), (stage, prior, config) in calls(),
    ) {
        let mut rules = rules(&text);
        rules.retain(|rule| ["drop_empty", "unordered"].contains(&rule.kind()));
        let Ok(edits) = call(&rules, stage, &prior, &config) else { return refused() };
        for input in Input::ALL {
            let [sent, original] = [edits.sent(), edits.original()].map(|it| it.get(input));
            prop_assert_eq!(leaves(sent, ""), leaves(original, ""));
        }
    }

    #[test]
    fn results_fit_the_schema_whatever_the_provider_answers(
        text in some_rules(RULES.len()), (stage, prior, config) in calls(),
        reply in configs(true), is_error: bool, is_legacy: bool,
    ) {
        let rules = rules(&text);
        let values = Inputs::new(prior, config.clone(), config).for_legacy_sdk(is_legacy);
        let Ok(edits) = CallEdits::begin(&rules, &SCHEMA, stage, values) else { return refused() };
        prop_assert!(Input::ALL.iter().all(|input| fits(edits.sent().get(*input))));
        let context = ReplyContext { is_error, is_legacy, is_first_plan: true };
        prop_assert!(edits.finish(&reply, context).value.iter().all(fits));
    }

    #[test]
    fn a_dynamic_value_keeps_its_types_through_a_walk(value in any_value(&Type::Dynamic)) {
        prop_assert_eq!(dynamic::close(dynamic::open(&value)), value);
    }
}
