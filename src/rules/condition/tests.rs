use serde_json::json;

use crate::rules::testing::{UNKNOWN, call, file, rules, value};
use crate::rules::{Rules, Stage};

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
