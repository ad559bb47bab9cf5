use crate::rules::catalog::{PACK, parse_builtin};
use crate::rules::testing::file;
use crate::rules::{Action, FILE_NAME, Rules, read_text};

const SAMPLE: &str = include_str!("format-v1.hcl");

fn mistake(text: &str) -> String {
    Rules::parse("test.hcl", text)
        .err()
        .unwrap_or_else(|| panic!("accepted: {text:.200}"))
        .to_string()
}

/// All that the rules say, without where they say it.
fn meaning(rules: &Rules) -> Vec<String> {
    let all = rules.written().iter();
    all.map(|it| format!("{} {it} {:?}", it.provider, (&it.on, &it.action, &it.notes))).collect()
}

fn saved(bytes: impl AsRef<[u8]>) -> Result<Rules, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    std::fs::write(&path, bytes).unwrap();
    read_text(&path).and_then(|text| Rules::parse("test.hcl", &text)).map_err(|it| it.to_string())
}

#[test]
fn every_file_of_the_pack_parses_and_is_named_after_its_providers() {
    for (stem, text) in PACK {
        for rule in parse_builtin(stem, text).unwrap_or_else(|error| panic!("{error}")) {
            assert!(stem.ends_with(rule.provider.rsplit('/').next().unwrap()), "{stem}");
            assert!(!matches!(*rule.action, Action::ApiReply(_)), "{stem}");
        }
    }
}

#[test]
fn a_file_of_format_1_is_read() {
    let rules = saved(SAMPLE).unwrap();
    let in_force = |source, version| {
        let rules = rules.for_provider(source, Some(version));
        rules.iter().map(|rule| format!("{}: {rule}", rule.scope)).collect::<Vec<_>>()
    };
    assert_eq!(
        in_force("registry.opentofu.org/example/cloud", "2.0.1"),
        [
            r#"config: api_reply "data.memory""#,
            r#"data "cloud_policy": reject "rule.values""#,
            r#"resource "cloud_machine": drop_empty "rule""#,
            r#"resource "cloud_machine": drop_empty "definition.""#,
            r#"resource "cloud_machine": fill "disk""#,
            r#"resource "cloud_machine": coerce "ports.*""#,
            r#"resource "cloud_machine": unordered "group""#,
            r#"resource "cloud_machine": equivalent "policy""#,
            r#"resource "cloud_machine": skip_unchanged "group""#,
            r#"resource "cloud_machine": serialize"#,
            r#"resource "cloud_machine": advice"#,
            "provider: advice",
        ]
    );
    assert_eq!(in_force("mirror.example.com/example/cloud", "1.2.0").len(), 10);
    assert_eq!(in_force("example/cloud", "2.1.0"), [""; 0]);
    assert_eq!(in_force("other.example.com/example/cloud", "2.0.1"), [""; 0]);
}

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    let clean = meaning(&saved(SAMPLE).unwrap());
    for bytes in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
        SAMPLE.trim_end().into(),
        SAMPLE.replace("  ", "\t").into(),
        SAMPLE.replace("{\n", "{ // why \n\n/* and\nhow */\n").into(),
        SAMPLE.replace("\"]", "\",]").into(),
        SAMPLE.replace("[\"update\"]", "\"Update\"").into(),
        [b"# caf\xe9\n", SAMPLE.as_bytes()].concat(),
    ] {
        assert_eq!(meaning(&saved(bytes).unwrap_or_else(|error| panic!("{error}"))), clean);
    }
    assert!(saved("# nothing yet").unwrap().written().is_empty());
}

#[test]
fn a_file_that_cannot_be_read_as_meant_names_the_cause() {
    let latin = file("fill \"text\" { value = \"caf?\" }").into_bytes();
    for (bytes, cause) in [
        (latin.iter().map(|it| if *it == b'?' { 0xe9 } else { *it }).collect::<Vec<_>>(), "UTF-8"),
        (SAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-8"),
        (file("drop_empty “tags” {}").into(), "plain double quotes"),
        (file("drop_empty\u{a0}\"tags\" {}").into(), "invisible character"),
        (SAMPLE.replace('\n', "\r").into(), "lone CR"),
        (SAMPLE.replace('\n', " \n").into(), "not even a space"),
        (file("\u{1b}[1mserialize {}").into(), "invisible character"),
        (vec![b'\n'; (1 << 20) + 1], "1 MiB"),
    ] {
        let error = saved(bytes).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_hint() {
    for (rule, hint) in [
        (r#"drop_emtpy "tags" {}"#, "did you mean `drop_empty`?"),
        (r#"drop_empty "tags" { alow_empty = true }"#, "did you mean `allow_empty`?"),
        (r#"drop_empty "tags" { on = ["craete"] }"#, "did you mean `create`?"),
        (r#"drop_empty "tags" { quiet = "true" }"#, "without quotes"),
        (r#"drop_empty "rule[0].target" {}"#, "no indexes"),
        (r#"drop_empty "rule..target" {}"#, "joined by dots"),
        ("drop_empty {}", "needs a path"),
        (r#"drop_empty "tags" { versions = "> 2, < 1" }"#, "no version is"),
        (r#"drop_empty "tags" { when = "prior.a == 1" }"#, "without quotes"),
        (r#"drop_empty "tags" { when = plan.a == 1 }"#, "did you mean `planned`?"),
        (r#"drop_empty "tags" { when = lenght(prior.a) > 1 }"#, "did you mean `length`?"),
        (r#"drop_empty "tags" { reason = "\u001b[2J" }"#, "no control characters"),
        (r#"fill "text" {}"#, "needs `value`"),
        (r#"fill "text" { value = var.text }"#, "expected a literal"),
        (r#"fill "text" { value = "${var.text}" }"#, "expected a literal"),
        (r#"skip_unchanged "tags" { on = ["create"] }"#, "`on` value"),
        (r#"api_reply "a" {}"#, "it belongs in `config`"),
    ] {
        let error = mistake(&file(rule));
        assert!(error.contains(hint) && error.contains("test.hcl:3"), "{error}");
    }
    assert!(mistake("format_version = 2\nnew_word {}").contains("upgrade tfbrace"));
    assert!(mistake("provider \"aws\" {}").contains("hashicorp/aws"));
    assert!(!mistake("\u{1b}[2J").contains('\u{1b}'));
}

#[test]
fn rules_that_contradict_each_other_are_refused_unless_they_never_meet() {
    let fill = |value, more| format!("fill \"text\" {{\nvalue = {value}\n{more}\n}}\n");
    assert!(mistake(&file(&(fill(1, "") + &fill(2, "")))).contains("on line 3"));
    let undone = "fill \"rule\" { value = [{}] }\ndrop_empty \"rule\" {}";
    assert!(mistake(&file(undone)).contains("contradicts"));
    for (one, other) in
        [("on = \"create\"", "on = \"update\""), ("versions = \"< 2\"", "versions = \"2\"")]
    {
        Rules::parse("test.hcl", &file(&(fill(1, one) + &fill(2, other)))).unwrap();
    }
}

#[test]
fn keep_state_takes_a_fingerprint_and_cannot_be_quiet() {
    assert!(mistake(&file("keep_state {}")).contains("needs `crash`"));
    assert!(mistake(&file("keep_state { crash = \"0123\" }")).contains("12 hexadecimal digits"));
    assert!(mistake(&file("keep_state { quiet = true }")).contains("unknown setting `quiet`"));
    let for_data = file("keep_state { crash = \"0123456789ab\" }").replace("resource", "data");
    assert!(mistake(&for_data).contains("does not work in data"));
}

#[test]
fn what_is_too_large_or_too_deep_is_refused_in_a_short_message() {
    const MANY: usize = 50_000;
    let labels: String = (0..MANY).map(|n| format!("\"a{n}\" ")).collect();
    for (rule, limit) in [
        (format!("drop_empty {labels} {{}}"), "at most 5000 rules"),
        (format!("drop_empty \"{}\" {{}}", "a.".repeat(MANY)), "at most 64 names"),
        (format!("serialize {{ when = prior{} }}", ".a".repeat(MANY)), "at most 64 steps"),
        (format!("fill \"a\" {{ value = {} }}", "[".repeat(MANY)), "at most 64"),
        (format!("fill \"a\" {{ value = {} }}", "{ a = ".repeat(MANY)), "at most 64"),
        (format!("fill \"a\" {{ value = {} }}", "\"${".repeat(MANY)), "at most 64"),
        ("a {\n".repeat(MANY), "at most 64"),
    ] {
        let error = mistake(&file(&rule));
        assert!(error.contains(limit) && error.len() < 2_000, "{error:.500}");
    }
}
