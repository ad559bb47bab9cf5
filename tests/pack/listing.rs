//! What every entry must say of itself, and the page that lists the entries.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tfbrace::internals::rules::{Action, Rule, Rules, parse_version};

const PAGE: &str = include_str!("../../docs/reference/builtin-rules.md");

fn entries() -> Vec<Arc<Rule>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/rules/builtin");
    let parse = |path: &Path| {
        let rules = Rules::parse(&path.to_string_lossy(), &fs::read_to_string(path).unwrap());
        rules.unwrap_or_else(|error| panic!("{error}")).written().to_vec()
    };
    fs::read_dir(folder).unwrap().flat_map(|file| parse(&file.unwrap().path())).collect()
}

#[test]
fn every_entry_gives_its_versions_its_source_and_its_reason() {
    for entry in entries() {
        let (notes, origin) = (&entry.notes, &entry.origin);
        let covers = |version| entry.versions.contains(&parse_version(version).unwrap());
        assert!(!covers("0.0.0") && !covers("999.0.0"), "{origin}: the versions are open-ended");
        assert!(!notes.fixed_in.as_deref().is_some_and(covers), "{origin}: it covers its fix");
        assert!(notes.upstream.is_some(), "{origin}: no `upstream`");
        let is_advice = matches!(*entry.action, Action::Advice(_));
        assert!(is_advice || notes.reason.is_some(), "{origin}: no `reason`");
    }
}

#[test]
fn advice_for_a_crash_gives_its_cause_and_offers_only_valid_rules_for_any_version() {
    for entry in entries() {
        let Action::Advice(advice) = &*entry.action else { continue };
        let origin = &entry.origin;
        assert!(advice.cause.is_some() || advice.is_for_error(), "{origin}: no `cause`");
        assert!(!advice.message.contains("provider \""), "{origin}: a rule belongs in `rule`");
        let words = advice.message.to_lowercase();
        let replaces = ["replac", "taint"].iter().any(|word| words.contains(word));
        assert!(!replaces || words.contains("destroy"), "{origin}: say that it destroys");
        if let Some(text) = &advice.rule {
            let offer = Rules::parse("rule", text).unwrap_or_else(|error| panic!("{error}"));
            assert!(offer.written().iter().all(|rule| rule.versions.is_any()), "{origin}");
        }
    }
}

#[test]
fn the_page_lists_every_entry() {
    for entry in entries() {
        let link = format!("({})", entry.notes.upstream.as_deref().unwrap_or_default());
        // Advice for every type belongs to the entry that prevents the same crash.
        let is_companion = entry.scope.type_name().is_none() && entry.kind() == "advice";
        let is_its_row = |row: &str| row.contains(&link) && row.contains(entry.kind());
        assert!(is_companion || PAGE.lines().any(is_its_row), "{}: not listed", entry.origin);
    }
}

#[test]
fn the_entry_in_the_contributing_guide_is_a_real_one() {
    let guide = include_str!("../../CONTRIBUTING.md");
    let example = guide.split("```hcl\n").nth(1).unwrap().split("```").next().unwrap();
    Rules::parse("CONTRIBUTING.md", example).unwrap();
    let file = include_str!("../../src/rules/builtin/hashicorp-consul.hcl");
    assert_eq!(example.lines().find(|line| !file.contains(line)), None);
}
