//! The editor on text alone. `tests/install` has the real CLIs read what it writes.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::install::edit::{self, Entries, Methods, MirrorMethod};
use crate::workspace::config::document::Document;
use crate::workspace::config::syntax;

const FOLDER: &str = "/data/tfbrace/guarded/acme+thing";

const SAMPLES: &[&str] = &[
    "",
    "\n",
    "# only a comment",
    "plugin_cache_dir = \"${HOME}/a\\\\b\" // note\r\ndisable_checkpoint = true\r\n",
    "credentials \"example.com\" { token = <<-T\n}\n  T\n},\n/* provider_installation {} */",
    "provider_installation{direct{}}",
    "provider_installation { # note\n\tdirect { exclude = [\"a/b\",] }\n}\n",
    "provider_installation {\r\n dev_overrides { \"acme/thing\" = \"x\" }, // mine\r\n direct {}\r\n}",
    "provider_installation { dev_overrides {} /* a\nb */ }",
    "{}",
    "{\n  \"disable_checkpoint\": true\n}\n",
    r#"{"provider_installation": [{}]}"#,
    r#"{"provider_installation": {"dev_overrides": {"acme/thing": "x"} , "direct": [{}]}}"#,
    r#"{"provider_installation": [{"dev_overrides": [{"a/b": "x"}]}], "n": [-1.5, null]}"#,
];

fn add(text: &str) -> Result<Document, syntax::SyntaxError> {
    let entries = Entries::from([("acme/thing".into(), FOLDER.into())]);
    let (path, target) = ("/data/tfbrace/implied-mirrors/a".into(), "/a\n\"".into());
    let mirrors = vec![MirrorMethod { path, target, include: vec!["example.com/a/b".into()] }];
    let methods = Methods { mirrors, exclude: vec!["example.com/a/b".into()] };
    Ok(edit::add(&Document::parse(text.into())?, &entries, &methods)?.0)
}

fn remove(text: String) -> String {
    edit::remove(&Document::parse(text).unwrap()).unwrap().text
}

#[test]
fn ours_is_the_last_override_and_removing_it_restores_every_byte() {
    for sample in SAMPLES {
        let edited = add(sample).unwrap();
        assert_eq!(edited.overrides().last(), Some(("acme/thing", FOLDER)), "{}", edited.text);
        if edited.is_json() {
            serde_json::from_str::<serde_json::Value>(&edited.text).unwrap();
        }
        if sample.contains("\r\n") {
            assert!(!edited.text.replace("\r\n", "").contains('\n'), "{:?}", edited.text);
        }
        assert_eq!(remove(edited.text), *sample);
    }
}

#[test]
fn what_the_user_added_later_survives() {
    let text = add("a = 1\n").unwrap().text;
    assert_eq!(remove(format!("b = 2\n{text}c = 3\n")), "b = 2\na = 1\nc = 3\n");

    let with_override =
        remove(text.replace("dev_overrides {", "dev_overrides {\n \"my/own\" = \"x\""));
    let document = Document::parse(with_override).unwrap();
    assert_eq!(Vec::from_iter(document.overrides()), [("my/own", "x")]);
    assert_eq!(document.methods().last().unwrap().name, "direct");

    let with_method = remove(text.replace("direct {", "network_mirror { url = \"u\" }\n direct {"));
    assert!(with_method.contains("network_mirror") && !with_method.contains(FOLDER));
}

#[test]
fn reformatted_json_is_still_valid_without_the_overrides() {
    let edited = add(r#"{"provider_installation": {"a": [{}]}, "b": 1}"#).unwrap();
    let sorted: serde_json::Value = serde_json::from_str(&edited.text).unwrap();
    let bare: serde_json::Value = remove(format!("{sorted:#}")).parse().unwrap();
    assert_eq!(bare, serde_json::json!({"provider_installation": {"a": [{}]}, "b": 1}));
}

#[test]
fn a_mistake_is_named_by_its_line_and_never_quoted() {
    for (text, line) in [
        ("a = 1\ntoken = hunter2\n", 2),
        ("a = 1\n\ntoken = \"hunter2\nb = 2", 3),
        ("\nb {\n token = \"hunter2\"\n", 2),
        ("a = \"C:\\hunter2\"", 1),
        ("a = 1\n}\n", 2),
        ("/* hunter2", 1),
        ("{\n\"a\": 1\n\"hunter2\": 2}", 3),
        ("\nprovider_installation = {}", 2),
        (&format!("a = {}", "[".repeat(100_000)), 1),
    ] {
        let error = add(text).err().unwrap();
        assert_eq!(error.line, line, "{error}");
        assert!(!error.to_string().contains("hunter2"));
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_that_parses_comes_back(
        sample in prop::sample::select(SAMPLES),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3_usize, r##"[\n\r ,{}"#/*$\\é]{0,2}"##), 1..3),
    ) {
        let mut chars = Vec::from_iter(sample.chars());
        for (at, length, new) in edits {
            let at = at.index(chars.len() + 1);
            chars.splice(at..chars.len().min(at + length), new.chars());
        }
        let text = String::from_iter(chars);
        if let Ok(edited) = add(&text) {
            prop_assert_eq!(remove(edited.text), text);
        }
    }

    #[test]
    fn any_path_can_be_written(path in "\\PC*|[${}\"\\\\\n]*") {
        for form in ["a = @", "{\"a\": @}"] {
            let root = syntax::parse(&form.replace('@', &syntax::quote(&path))).unwrap();
            prop_assert_eq!(root.items()[0].value.text(), Some(&*path));
        }
    }
}
