use serde_json::json;

use crate::rules::testing::{SCHEMA, UNKNOWN, call, file, rules, value};
use crate::rules::{Rules, Stage};
use crate::value::Value;

fn holds(condition: &str) -> Result<bool, String> {
    let prior = value(json!({"number": 5, "zones": ["a", "b"], "text": " Old "}));
    let config = value(json!({
        "number": 2,
        "text": UNKNOWN,
        "tags": ["x", UNKNOWN],
        "zones": ["b", "a"],
        "labels": {"k": "v"},
        "rule": [{"name": "r", "values": ["1", "2"]}, {}],
    }));
    let rules = rules(&format!("serialize {{ when = {condition} }}"));
    let edits = call(&rules, Stage::Update, &prior, &config).map_err(|it| it.to_string())?;
    Ok(!edits.queues().is_empty())
}

#[test]
fn conditions_mean_what_they_do_in_terraform() {
    for condition in [
        "planned.number < prior.number",
        "1 + 2 * 3 == 7 && 7 % 4 - 1 == 2 && 1 / 4 == 0.25 && -1 < 0",
        "10 - 3 - 2 == 5 && 0.1 + 0.2 == 0.3",
        "true || false && false",
        "9007199254740993 != 9007199254740992",
        "prior.zones == planned.zones",
        r#"config.labels.k == "v" && config.labels["other"] == null"#,
        "config.rule[5].name == null && length(config.item.values) == 0",
        r#"config.rule[*].name == ["r", null]"#,
        r#"flatten([for it in config.rule : it.values if !empty(it)]) == ["1", "2"]"#,
        r#"lower(trimspace(prior.text)) == "old" && matches(prior.text, "^ O")"#,
        r#"startswith("abc", "a") && endswith("abc", "c") && strcontains("abc", "b")"#,
        r#"setsubtract(prior.zones, ["a"]) == toset(["b", "b"]) && keys(config.labels) == ["k"]"#,
        r#"length(setintersection(prior.zones, distinct(["a", "a", "c"]))) == 1"#,
        r#"contains(config.tags, "x") && anytrue([config.text == "", true]) && alltrue([])"#,
        "config.number > 1 ? true : false",
    ] {
        assert_eq!(holds(condition), Ok(true), "{condition}");
        assert_eq!(holds(&format!("!({condition})")), Ok(false), "{condition}");
    }
}

#[test]
fn what_depends_on_an_unknown_value_holds_neither_way() {
    for condition in [
        r#"config.text == """#,
        "config.text == null",
        "empty(config.text)",
        r#"contains(config.tags, "")"#,
        r#"length([for tag in config.tags : tag if tag != ""]) == 2"#,
        "config.item.port > 0",
    ] {
        assert_eq!(holds(condition), Ok(false), "{condition}");
        assert_eq!(holds(&format!("!({condition})")), Ok(false), "{condition}");
    }
}

#[test]
fn a_failure_names_the_rule_and_no_value() {
    for condition in
        ["prior.text > 1", "1 / 0 == 1", "prior.text", "length(1) == 1", "1e9999 + 1 > 0"]
    {
        let refusal =
            match Rules::parse("test.hcl", &file(&format!("serialize {{ when = {condition} }}"))) {
                Ok(_) => holds(condition).unwrap_err(),
                Err(error) => error.to_string(),
            };
        assert!(refusal.contains("test.hcl:3") && !refusal.contains("Old"), "{refusal}");
    }
}

#[test]
fn the_deepest_conditions_are_judged_and_deeper_ones_refused() {
    let shapes: [fn(usize) -> String; 5] = [
        |n| format!("{}true{}", "(".repeat(n), ")".repeat(n)),
        |n| format!("{}true", "!!".repeat(n / 4)),
        |n| format!("{}true{}", "alltrue([".repeat(n / 2), "])".repeat(n / 2)),
        |n| format!("{}true", "false ? false : ".repeat(n)),
        |n| format!("{}true", "true && ".repeat(2 * n)),
    ];
    for shape in shapes {
        assert_eq!(holds(&shape(60)), Ok(true));
        let deeper = file(&format!("serialize {{ when = {} }}", shape(20_000)));
        assert!(Rules::parse("test.hcl", &deeper).unwrap_err().to_string().contains("at most"));
    }
}

#[test]
fn a_value_that_is_used_as_what_it_is_not_is_found() {
    let mismatch = |condition: &str| {
        let rules = rules(&format!("serialize {{ when = {condition} }}"));
        let found = rules[0].when.as_ref().unwrap().check(&SCHEMA.ty, None).unwrap();
        found.map(|error| error.to_string())
    };
    for (condition, message) in [
        (r#"config.tags != """#, "a list of strings is never equal to a string"),
        (r#"config.number == "80""#, "a number is never equal to a string"),
        (r#"contains(config.rule, "")"#, "an object is never equal to a string"),
        (r#"contains(config.text, "a")"#, "`contains` takes a collection"),
        (r#"contains([1, 2], lower(config.text))"#, "a number is never equal to a string"),
        (r#"config.rule[*].name == "a""#, "a list of strings is never"),
        (r#"anytrue([for it in config.rule : it.values == ""])"#, "a list of strings is never"),
        (r#"startswith(config.tags, "a")"#, "`startswith` takes a string"),
        ("config.zones > 1", "`>` takes numbers"),
        ("config.text", "neither true nor false"),
        ("alltrue(config.tags)", "neither true nor false"),
        ("length(config.number) == 1", "`length` takes a string or a collection"),
        (r#"config.text[0] == "a""#, "has no elements"),
    ] {
        assert!(mismatch(condition).is_some_and(|it| it.contains(message)), "{condition}");
    }
    for condition in [
        "config.tags == null || config.rule == [] || config.labels == {}",
        r#"config.tags == config.zones && config.anything == "" && config.text > 1"#,
        r#"contains(config.labels, "v") && contains(keys(config.item), "port")"#,
        r#"contains([1, "a"], config.text) && (true ? 1 : "a") == "a""#,
    ] {
        assert_eq!(mismatch(condition), None, "{condition}");
    }
}

#[test]
fn an_unknown_function_gets_the_list_of_the_known_ones() {
    for name in ["regex", "lenght"] {
        let text = file(&format!("serialize {{ when = {name}(1) }}"));
        let error = Rules::parse("test.hcl", &text).unwrap_err().to_string();
        assert!(error.contains("length, lower, matches"), "{error}");
    }
}

#[test]
fn patterns_are_bounded_together() {
    let parse = |count, pattern: fn(usize) -> String| {
        let rule = |n| format!("serialize {{ when = matches(config.text, {:?}) }}\n", pattern(n));
        Rules::parse("test.hcl", &file(&String::from_iter((0..count).map(rule))))
    };
    assert!(parse(100, |n| format!(r"\w{{150}}{n}")).unwrap_err().to_string().contains("32 MiB"));
    assert!(parse(1, |_| r"\w".repeat(100_000)).unwrap_err().to_string().contains("4 KiB"));
    parse(10, |n| format!(r"\w{{150}}{n}")).unwrap();
    parse(100, |_| r"\w{150}".into()).unwrap();
    parse(1_000, |n| format!(r"^[a-z0-9-]{{1,63}}\.zone{n}$")).unwrap();
}

#[test]
fn the_work_of_one_call_is_bounded() {
    let config = value(json!({"tags": Vec::from_iter((0..300).map(|n| n.to_string()))}));
    let nested = |depth, innermost: &str| {
        let wrap = |inner, n| format!("anytrue([for x{n} in config.tags : {inner}])");
        let rules =
            rules(&format!("serialize {{ when = {} }}", (0..depth).fold(innermost.into(), wrap)));
        call(&rules, Stage::Create, &Value::Null, &config).map(drop).map_err(|it| it.to_string())
    };
    assert_eq!(nested(2, "x0 == x1"), Ok(()));
    assert!(nested(4, "x0 == x3").unwrap_err().contains("too many steps"));
    assert!(nested(2, "length([config.tags]) == 0").unwrap_err().contains("too many steps"));
}
