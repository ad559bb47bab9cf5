//! One schema with every kind of nesting, and short ways to write its values and rules.

use std::sync::{Arc, LazyLock};

use serde_json::Value as Json;

use super::{CallEdits, Inputs, Rule, RuleRefusal, Rules, Scope, Stage};
use crate::value::testing::{block, nested_block, optional, ty};
use crate::value::{Block, Field, Nested, Nesting, Schema, Type, Value};

/// In the JSON form of a value.
pub const UNKNOWN: &str = "(unknown)";

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let text = || optional(Type::String);
    let texts = |kind| optional(ty(&format!(r#"["{kind}","string"]"#)));
    let item =
        || block([("name", text()), ("port", optional(Type::Number)), ("values", texts("list"))]);
    let attribute = |nesting| {
        let nested = Nested { is_block: false, nesting, block: item(), min_items: 0, max_items: 0 };
        Field { optional: true, ..Field::nesting(nested) }
    };
    let mut rule = item();
    rule.fields.insert("target".into(), nested_block(Nesting::List, block([("host", text())])));
    let arn = Field { computed: true, ..Field::of(Type::String) };
    let varying = block([("anything", optional(Type::Dynamic))]);
    Schema::new(
        0,
        block([
            ("text", text()),
            ("json", text()),
            ("number", optional(Type::Number)),
            ("password", Field { write_only: true, ..text() }),
            ("anything", optional(Type::Dynamic)),
            ("tags", texts("list")),
            ("zones", texts("set")),
            ("labels", texts("map")),
            ("rule", nested_block(Nesting::List, rule)),
            ("listener", nested_block(Nesting::List, block([("name", text()), ("arn", arn)]))),
            ("member", nested_block(Nesting::Set, item())),
            ("varying", nested_block(Nesting::List, varying)),
            ("item", attribute(Nesting::Single)),
            ("item_map", attribute(Nesting::Map)),
        ]),
    )
});

/// A value of [`SCHEMA`]. What is left out is absent.
pub fn value(json: Json) -> Value {
    typed(&json, &SCHEMA.ty, Some(&SCHEMA.block))
}

fn typed(json: &Json, ty: &Type, block: Option<&Block>) -> Value {
    let all = |items: &[Json], ty| items.iter().map(|item| typed(item, ty, block)).collect();
    match (json, ty, block) {
        _ if json == UNKNOWN => Value::unknown(),
        (Json::Array(items), Type::List(ty), _) => Value::List(all(items, ty)),
        (Json::Array(items), Type::Set(ty), _) => Value::Set(all(items, ty)),
        (Json::Object(map), Type::Map(ty), _) => {
            Value::Map(map.iter().map(|(key, it)| (key.clone(), typed(it, ty, block))).collect())
        }
        (Json::Object(map), _, Some(block)) => {
            assert!(map.keys().all(|name| block.fields.contains_key(name.as_str())), "{json}");
            let attribute = |name: &str, field: &Field| match map.get(name) {
                Some(json) => typed(json, &field.ty, field.nested.as_ref().map(|it| &it.block)),
                None => field.absent_value(),
            };
            Value::object(block.fields.iter().map(|(k, f)| (k.clone(), attribute(k, f))))
        }
        _ => crate::value::json::from_json(json, ty).unwrap(),
    }
}

/// A file with these rules for one resource type, from its line 3.
pub fn file(rules: &str) -> String {
    format!("provider \"a/b\" {{\nresource \"b_c\" {{\n{rules}\n}}\n}}\n")
}

/// In the order in which they apply.
pub fn rules(text: &str) -> Vec<Arc<Rule>> {
    let rules = Rules::parse("test.hcl", &file(text)).unwrap_or_else(|error| panic!("{error}"));
    rules.for_provider("a/b", None).for_scope(&Scope::Resource("b_c".into())).to_vec()
}

/// A call that brings the configuration as its planned value too.
pub fn call<'r>(
    rules: &'r [Arc<Rule>],
    stage: Stage,
    prior: &Value,
    config: &Value,
) -> Result<CallEdits<'r>, RuleRefusal> {
    let values = Inputs::new(prior.clone(), config.clone(), config.clone());
    CallEdits::begin(rules, &SCHEMA, stage, values)
}
