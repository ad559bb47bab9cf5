use std::sync::Arc;

use proptest::prelude::*;

use super::{Secrets, mask_by_form};
use crate::crash::Request;
use crate::value::testing::seeded;
use crate::value::{Block, Field, Schema, Type, Value, msgpack};

const CONSTANTS: &[&str] = &[
    "password",
    "error: ",
    "not found",
    " is not ",
    "cannot use ",
    "unexpected reply: ",
    "login failed for %s: %w",
    "expected %s, got %T",
    "gave up after %ds, at 100%% of the limit\n",
    "%s to %s from %s",
    "%s: cannot be read",
    "can't create a value of type %s, required attribute %q not set",
    "recovered from: %v",
    "the server has gone away",
    "no such passphrase: %s",
];

fn masked(secrets: &Secrets, message: &str) -> String {
    secrets.mask_knowing(message, CONSTANTS.iter().copied(), ["schema.Set"])
}

#[track_caller]
fn assert_masks(secrets: &Secrets, cases: &[(&str, &str)]) {
    for (message, expected) in cases {
        assert_eq!(
            masked(secrets, message),
            if expected.is_empty() { message } else { expected }.to_owned()
        );
    }
}

/// Knows a request that sets `api_key` to the text, in a schema that also has `rules[*].tags`.
fn in_flight(text: &str) -> Secrets {
    let object = Type::Object(Arc::new([("tags".into(), Type::String)].into()));
    let fields = [("api_key", Type::String), ("rules", Type::List(object.into()))];
    let fields = fields.map(|(name, ty)| (name.into(), Field::of(ty)));
    let schema = &Schema::new(0, Block { fields: fields.into() });
    let config = Some(&Value::object([("api_key".into(), Value::from(text))]));
    let secrets = Secrets::default();
    secrets.remember_request(&Request {
        type_name: "a_b",
        schema,
        config,
        planned: None,
        prior: None,
    });
    secrets
}

#[test]
fn only_whole_constants_and_formats_are_shown() {
    assert_masks(
        &Secrets::default(),
        &[
            ("unexpected reply: s.Zx81 !#%", "unexpected reply: ***"),
            ("unexpected reply: [104 117 110]", "unexpected reply: ***"),
            ("unexpected reply:", ""),
            ("login failed for \"a b\": not found", "login failed for \"***\": not found"),
            ("me: login failed for you: denied", "***: login failed for ***: ***"),
            ("/run/key: cannot be read", "***: cannot be read"),
            ("gave up after 30s, at 100% of the limit", ""),
            ("can't create a value of type secret", "can't create a value of type ***"),
            ("cannot use this", "cannot use ***"),
            ("login failed", "***"),
            ("unexpected\u{1b}[2J", "***"),
        ],
    );
}

#[test]
fn a_word_or_a_chance_phrase_of_the_executable_is_not_shown() {
    for secret in [
        "password",
        "error: password",
        "go to bed from work",
        "lost, not found here",
        "war is not peace",
        "string",
    ] {
        let message = format!("unexpected reply: {secret}");
        assert_eq!(masked(&Secrets::default(), &message), "unexpected reply: ***");
        assert_eq!(masked(&Secrets::default(), secret), "***");
    }
}

#[test]
fn types_small_numbers_and_a_schemas_names_are_shown() {
    assert_masks(
        &in_flight("x"),
        &[
            ("expected *schema.Set, got int", ""),
            ("expected 404, got map[string][]interface {}", ""),
            ("expected api_key, got <nil>", ""),
            ("expected tags, got vault.internal", "expected ***, got ***"),
            ("expected 4040, got []string{\"a\"}", "expected ***, got []string{***}"),
            ("expected my-schema.Set, got schema.Set.example", "expected ***, got ***"),
            ("123", "***"),
            (
                r#"can't create a value of type tftypes.Object["tags":tftypes.List[tftypes.String], "mine":tftypes.Bool], required attribute "api_key" not set"#,
                r#"can't create a value of type tftypes.Object["tags":tftypes.List[tftypes.String], "***":tftypes.Bool], required attribute "api_key" not set"#,
            ),
        ],
    );
}

#[test]
fn the_runtimes_messages_are_shown_but_for_a_large_number() {
    assert_masks(
        &in_flight("not string"),
        &[
            ("interface conversion: interface {} is nil, not string", ""),
            ("recovered from: assignment to entry in nil map", ""),
            ("interface conversion: hunter2", "***"),
            (
                "runtime error: index out of range [73519046] with length 3",
                "runtime error: index out of range [***] with length 3",
            ),
        ],
    );
}

#[test]
fn a_value_is_masked_even_if_it_is_also_known_text() {
    for value in ["not found", "expected 1, got 2", "123", "schema.Set", "api_key", "cty.String"] {
        let message = format!("unexpected reply: {value}");
        assert_eq!(masked(&in_flight("x"), &message), message);
        assert_eq!(masked(&in_flight(&value.to_uppercase()), &message), "unexpected reply: ***");
    }
}

#[test]
fn a_phrase_is_remembered_from_any_encoding_and_from_the_environment() {
    let pinned = Secrets::default();
    pinned.pin_environment(&[("PASSPHRASE", "not found")].into_iter().collect());
    let packed = msgpack::encode(&Value::List(vec!["a".into(), "é\nnot found".into()]));
    let remembered = [&packed[..], br#"{"a": "b", "c":"x\nnot found"}"#].map(|bytes| {
        let secrets = Secrets::default();
        secrets.remember_phrases(bytes);
        secrets
    });
    for secrets in remembered.iter().chain([&pinned]) {
        assert_eq!(masked(secrets, "unexpected reply: not found"), "unexpected reply: ***");
    }
}

#[test]
fn memory_is_bounded_and_keeps_neither_repeats_nor_single_words() {
    let secrets = Secrets::default();
    (0..5000).for_each(|n| secrets.remember_phrases(format!(" \"id-{n}\" \"a b\"").as_bytes()));
    assert!(secrets.0.lock().recent.size() < 10);
    (0..5000).for_each(|n| secrets.remember_phrases(format!("a {n:01000}").as_bytes()));
    assert!(secrets.0.lock().recent.size() <= 2 << 20);
}

#[test]
fn a_secret_that_equals_a_constant_is_masked_in_the_place_of_a_value() {
    for secret in ["not found", "the server has gone away"] {
        for form in [
            "login failed for @: not found",
            "login failed for \"@\": not found",
            "unexpected reply: '@'",
            "cannot use @",
            "no such passphrase: @",
        ] {
            let message = form.replace('@', secret);
            assert_eq!(masked(&Secrets::default(), &message), form.replace('@', "***"));
        }
        for message in [format!("cannot use ({secret})"), format!("cannot use key={secret}")] {
            assert_eq!(masked(&Secrets::default(), &message), "cannot use ***");
        }
    }
}

#[test]
fn a_raw_logs_prose_is_shown() {
    for message in [
        "can't use ElementIterator on null value",
        "reflect: call of reflect.Value.Type on zero Value",
        "inconsistent list element types (cty.Object(map[string]cty.Type{}) then cty.String)",
        "unexpected type *schema.Set, wanted []interface {} or int64 for dns_names",
        "API gave HTTP status 503 in GetRawID!",
        "crypto/rand: argument to Int is <= 0",
    ] {
        assert_eq!(mask_by_form(message), message);
    }
}

#[test]
fn a_raw_logs_values_are_masked_with_or_without_quotes() {
    for (message, expected) in [
        ("GET https://me:pw@example.com/v1?sig=abc", "GET https://***@example.com/v1?***"),
        ("POST https://example.com/hook/T0A1/x9Yz", "POST https://example.com/hook/***/***"),
        (r#"can't use "a \"b\"" or 'c'"#, r#"can't use "***" or '***'"#),
        ("renewing s.Zx81kQ gave 403", "renewing *** gave 403"),
        ("bad AKIAIOSFODNNEXAMPLE or kQzXpLmw or hunter2", "bad *** or *** or ***"),
        ("account 123456789012 has no pa$$word", "account *** has no ***"),
        ("no qwertyuiopasdfghjklzx \u{1b}[2J", "no *** [2J"),
        ("dial root:swordfish@tcp(db)", "dial ***@tcp(db)"),
        ("login api_key=sesame token: swordfish", "login api_key=*** token: ***"),
        ("bad password correct horse: try again", "bad password ***: try again"),
        ("no client &{ann swordfish} in map[a:b]", "no client &{***} in map[***]"),
    ] {
        assert_eq!(mask_by_form(message), expected);
        assert_eq!(mask_by_form(expected), expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_secret_is_masked_wherever_it_stands(
        constant in prop::sample::select(CONSTANTS),
        before in "[ -~é\n]{0,8}",
        secret in "[A-Z0-9密]{4,12}",
        after in ".{0,8}",
    ) {
        let value = format!("{before}{secret}{after}");
        let message = constant.replace("%s", &value).replace("%T", &value) + &value;
        prop_assert!(!masked(&Secrets::default(), &message).contains(&secret), "{message}");
    }

    #[test]
    fn no_constant_makes_masking_fail(constant in "[a é%sT\n:]{0,12}", text in "[a é%\n:]{0,24}") {
        let masked = Secrets::default().mask_knowing(&text, [&*constant], []);
        prop_assert!(masked.len() <= 4 * text.len());
    }
}
