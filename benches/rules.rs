//! What a rule costs on a large value, and how that grows with the number of elements.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use tfbrace::internals::environment::Environment;
use tfbrace::internals::protocol::{Call, Message, Reply, Rpc, Slot, Version};
use tfbrace::internals::proxy::{ApplyRules, SharedRules};
use tfbrace::internals::proxy::{Concern, Next};
use tfbrace::internals::rules::{CallEdits, Input, Inputs, ReplyContext, Rules, Scope, Stage};
use tfbrace::internals::value::{Block, Field, Schema, Type, Value, json::from_json, msgpack};

const ROUNDS: usize = 9;
/// About 1 MB.
const ELEMENTS: usize = 4_000;

struct Case {
    rule: &'static str,
    /// `list`, `set` or `json`: the one attribute that holds the elements.
    attribute: &'static str,
    /// How the prior state's elements differ from the configuration's.
    age: fn(&mut [Json]),
}

const CASES: &[Case] = &[
    Case { rule: r#"drop_empty "list" {}"#, attribute: "list", age: |_| {} },
    Case { rule: r#"drop_empty "set" {}"#, attribute: "set", age: |all| all.reverse() },
    Case { rule: r#"drop_empty "set.values" {}"#, attribute: "set", age: |all| all.reverse() },
    Case { rule: r#"fill "list.port" { value = 1 }"#, attribute: "list", age: |_| {} },
    Case {
        rule: r#"unordered "list" { key = ["name"] }"#,
        attribute: "list",
        age: |all| all.reverse(),
    },
    Case { rule: r#"unordered "list" {}"#, attribute: "list", age: |all| all.reverse() },
    Case { rule: r#"equivalent "set.name" { as = "case" }"#, attribute: "set", age: capitalise },
    Case { rule: r#"skip_unchanged "list" {}"#, attribute: "list", age: |_| {} },
    Case {
        rule: "reject \"list.values\" {\nwhen = contains(value, \"x\")\nmessage = \"no\"\n}",
        attribute: "list",
        age: |_| {},
    },
    Case { rule: r#"drop_empty "json." {}"#, attribute: "json", age: |_| {} },
];

fn capitalise(elements: &mut [Json]) {
    elements.reverse();
    for name in elements.iter_mut().filter_map(|element| element.get_mut("name")) {
        *name = name.as_str().map(str::to_uppercase).into();
    }
}

fn schema() -> Schema {
    let element = json!(["object", {"name": "string", "note": "string", "port": "number", "values": ["list", "string"]}]);
    let types = [
        ("list", json!(["list", element])),
        ("set", json!(["set", element])),
        ("json", json!("string")),
        ("text", json!("string")),
    ];
    let field = |ty| Field { optional: true, ..Field::of(Type::from_json(&ty).unwrap()) };
    Schema::new(0, Block { fields: types.map(|(name, ty)| (name.into(), field(ty))).into() })
}

/// One element is empty, and one in a hundred has an empty value and no port.
fn elements(count: usize) -> Vec<Json> {
    let element = |n: usize| {
        let (port, last) = if n.is_multiple_of(100) { (None, "") } else { (Some(n), "b") };
        json!({"name": format!("element-{n}"), "note": format!("{n:0>210}"), "port": port, "values": ["a", last]})
    };
    (0..count).map(element).chain([json!({})]).collect()
}

fn state(schema: &Schema, attribute: &str, elements: Vec<Json>, text: &str) -> Value {
    let elements = Json::from(elements);
    let held = if attribute == "json" { elements.to_string().into() } else { elements };
    from_json(&json!({attribute: held, "text": text}), &schema.ty).unwrap()
}

fn rules(rule: &str) -> tfbrace::internals::rules::ProviderRules {
    let file = format!("provider \"a/b\" {{\nresource \"b_c\" {{\n{rule}\n}}\n}}");
    Rules::parse("bench.hcl", &file).unwrap().for_provider("a/b", None)
}

fn median(mut run: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        run();
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(time).collect();
    times.sort();
    times[ROUNDS / 2].as_secs_f64() * 1000.0
}

/// Milliseconds to edit an update's three values and undo that in its reply, and to decode the
/// three, which any look at them takes.
fn measure(case: &Case, schema: &Schema, count: usize) -> (f64, f64) {
    let mut old = elements(count);
    (case.age)(&mut old);
    let prior = state(schema, case.attribute, old, "old");
    let config = state(schema, case.attribute, elements(count), "new");
    let encoded = [&prior, &config, &config].map(msgpack::encode);
    let values = Inputs::new(prior, config.clone(), config);
    let rules = rules(case.rule);
    let rules = rules.for_scope(&Scope::Resource("b_c".into()));
    let editing = median(|| {
        let edits = CallEdits::begin(rules, schema, Stage::Update, values.clone()).unwrap();
        assert_eq!(edits.changes().count(), usize::from(edits.has_edits()));
        black_box(edits.finish(edits.sent().get(Input::Planned), ReplyContext::default()));
    });
    let decode = |bytes: &Vec<u8>| msgpack::decode(bytes, &schema.ty).unwrap();
    (editing, median(|| drop(black_box(encoded.each_ref().map(decode)))))
}

/// Milliseconds that the rules' layer takes for a refresh of this type.
fn layer(schema: &Schema, type_name: &str) -> f64 {
    let shared = Arc::new(SharedRules::new(rules(CASES[0].rule), &Default::default()));
    let layer = ApplyRules::new(shared, Environment::default(), ".".into());
    let mut call = Call::new(Rpc::ReadResource, Version::V5);
    call.message = call.message.append(1, type_name);
    call.set_value(Slot::Prior, &state(schema, "list", elements(ELEMENTS), ""));
    call.schema = Some(Arc::new(schema.clone()));
    let provider = Next::from_fn(|call: Call| async move {
        Reply::ok(call.method, Message::default().append(1, call.field(Slot::Prior).unwrap()))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    median(|| drop(black_box(runtime.block_on(layer.handle(call.clone(), &provider)))))
}

fn main() {
    let schema = schema();
    let bytes = msgpack::encode(&state(&schema, "list", elements(ELEMENTS), "")).len();
    println!("An update of {ELEMENTS} blocks ({:.2} MB), edited and undone:", bytes as f64 / 1e6);
    for case in CASES {
        let (editing, decoding) = measure(case, &schema, ELEMENTS);
        let (tenth, _) = measure(case, &schema, ELEMENTS / 10);
        println!(
            "  {:<42} {editing:7.2} ms, {:5.1} times a tenth of them; decoding takes {decoding:.2} ms",
            case.rule.lines().next().unwrap(),
            editing / tenth,
        );
    }
    println!(
        "A refresh of them through the layer: {:.2} ms with a rule, {:.2} ms with one for another type",
        layer(&schema, "b_c"),
        layer(&schema, "b_other"),
    );
}
