//! Text from a log stays text in every format.

use quick_xml::events::Event;
use serde_json::json;

use crate::samples::{REPORT, crashed_apply, trace};
use crate::{Scratch, assert_has, retry};

const MESSAGE: &str = "<img src=x> ]]> & @team [a](b) ``` ::stop-commands::x ##[error]y {0} %0A \u{7}\u{202e}\u{ffff}";
pub const ARGUMENTS: &str = "logs missing";

/// A new crash with a hostile message and file name, a known one, and a run that is unsafe to retry.
pub fn mixed() -> Scratch {
    let name = "logs/a,b: [<`x`>]\n::error::%.log";
    let scratch = Scratch::with(name, crashed_apply(&trace(MESSAGE, "expandItems", 7)));
    scratch.write("logs/report.json", REPORT);
    scratch.write("logs/run.json", retry::lost_create(r###"mall_lift.a["<b>${x}##[x]"]"###));
    scratch.write(".tfbrace-known-crashes", include_str!("known-v1.txt"));
    scratch
}

fn print(format: &str) -> String {
    mixed().triage(&format!("{ARGUMENTS} --format {format}")).failed().stdout
}

#[test]
fn text_has_nothing_that_a_terminal_or_a_runner_obeys() {
    let text = mixed().triage(ARGUMENTS).failed().says("<img src=x> ]]> & @team").text();
    assert!(!text.contains(['\u{7}', '\u{1b}', '\u{202e}']) && !text.contains("##["), "{text}");
    assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
}

#[test]
fn markdown_has_foreign_text_in_code_only() {
    let markdown = print("markdown");
    let (mut outside, mut rest) = (String::new(), markdown.as_str());
    // A span or a fence ends at the next run of as many backticks.
    let runs = regex::Regex::new("`+").unwrap();
    while let Some(open) = runs.find(rest) {
        outside += &rest[..open.start()];
        let close = runs.find_iter(rest).skip(1).find(|run| run.len() == open.len()).unwrap();
        rest = &rest[close.end()..];
    }
    outside += rest;
    assert!(markdown.contains("<img src=x>") && outside.contains("### Known"), "{markdown}");
    assert!(!outside.contains(['<', '@', '[']), "{outside}");
}

#[test]
fn github_has_one_command_a_line_and_a_summary() {
    let scratch = mixed();
    scratch.write("summary.md", "earlier\n");
    let command = scratch.shell(&format!("tfbrace triage {ARGUMENTS} --format github"));
    let printed = command.env("GITHUB_STEP_SUMMARY", "summary.md").finish().failed().stdout;
    let commands = printed.lines().filter(|line| line.trim_start().starts_with("::"));
    let levels: Vec<_> = commands.map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(
        levels,
        ["::error", "::error", "::notice", "::warning", "::warning", "::warning", "::error"]
    );
    assert!(printed.contains("%250A") && !printed.contains("##["), "{printed}");
    assert_eq!(scratch.read("summary.md"), format!("earlier\n{}", print("markdown")));
}

#[test]
fn junit_has_only_its_own_elements() {
    let xml = print("junit");
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut elements = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()));
                elements.push(tag.name().0.escape_ascii().to_string());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    elements.retain(|name| !name.starts_with("test"));
    assert_eq!(
        elements,
        ["failure", "failure", "skipped", "skipped", "skipped", "skipped", "error"]
    );
    assert!(xml.contains(r#"tests="7" failures="2" errors="1""#), "{xml}");
    assert!(!xml.contains(['\u{7}', '\u{ffff}']), "{xml}");
}

#[test]
fn sarif_has_a_result_for_each_new_group_and_no_link() {
    let text = print("sarif");
    let run = &serde_json::from_str::<serde_json::Value>(&text).unwrap()["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 2);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    let known =
        run["invocations"][0]["toolExecutionNotifications"].as_array().unwrap().last().unwrap();
    assert!(known["message"]["text"].as_str().unwrap().starts_with("Crash 3f9a1c07b2de"));
    assert!(!text.contains("](") && text.contains("{{0}}"), "{text}");
}

#[test]
fn its_own_json_is_not_taken_for_a_report() {
    let scratch = Scratch::with("logs/ok.log", "Apply complete!\n");
    scratch.triage("logs --format json > out.json").passed();
    let output = scratch.triage(". --format json").passed().json();
    assert_has(&output, json!({"format_version": 1, "groups": [], "safe_to_retry": null}));
}
