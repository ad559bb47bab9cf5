//! JUnit XML. A new crash fails, a known one is skipped, and an unreadable input is an error.
//!
//! JUnit has several schemas. Only what those of Jenkins and its xUnit plugin both allow is written.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::words::{description, location, run_description};
use crate::triage::Triage;
use crate::triage::escape::one_line;

struct Case {
    class: String,
    name: String,
    result: Option<CaseResult>,
}

struct CaseResult {
    element: &'static str,
    /// The message and the type.
    cause: Option<(String, &'static str)>,
    text: String,
}

pub(super) fn write(triage: &Triage, out: &mut dyn Write) -> io::Result<()> {
    let cases = cases(triage);
    let count = |element| {
        let results = cases.iter().filter_map(|case| case.result.as_ref());
        results.filter(|result| result.element == element).count().to_string()
    };
    let (tests, failures, errors) = (cases.len().to_string(), count("failure"), count("error"));
    let totals = [("tests", &*tests), ("failures", &*failures), ("errors", &*errors)];

    let mut writer = Writer::new_with_indent(&mut *out, b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = writer.create_element("testsuites").with_attribute(("name", "tfbrace triage"));
    suites.with_attributes(totals).write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attribute(("name", "provider crashes"));
        let suite = suite.with_attributes(totals).with_attribute(("skipped", &*count("skipped")));
        suite.write_inner_content(|writer| cases.iter().try_for_each(|case| case.write(writer)))?;
        Ok(())
    })?;
    writeln!(out)
}

fn cases(triage: &Triage) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |class: &str, name: &str, result| {
        cases.push(Case { class: class.to_owned(), name: name.to_owned(), result });
    };
    let skipped = |text| CaseResult { element: "skipped", cause: None, text };
    for group in &triage.groups {
        let mut result = skipped(description(group));
        if group.is_new() {
            result.element = "failure";
            result.cause = Some((group.title(), group.details.trace.class.as_str()));
        }
        // The name holds no line number or version, so that a test's history follows the bug.
        let function = group.top().map_or("", |top| top.short_function());
        let name = format!("{} {function}", group.fingerprint);
        add(group.provider().unwrap_or("unknown"), name.trim_end(), Some(result));
    }
    for run in &triage.runs {
        // The crash decides whether the suite fails, as it decides the exit code.
        add("retry", &location(&run.source), Some(skipped(run_description(run))));
    }
    for problem in &triage.problems {
        let cause = Some((problem.error.clone(), "unreadable"));
        add(
            "input",
            &problem.source,
            Some(CaseResult { element: "error", cause, text: one_line(&problem.error) }),
        );
    }
    // Some CI systems fail a report with no tests in it.
    if triage.groups.is_empty() && triage.problems.is_empty() {
        add("tfbrace", "no crashes", None);
    }
    cases
}

impl Case {
    fn write(&self, writer: &mut Writer<impl Write>) -> io::Result<()> {
        let line = |text: &str| xml(&one_line(text));
        let names = [("name", &*line(&self.name)), ("classname", &*line(&self.class))];
        let case = writer.create_element("testcase").with_attributes(names);
        let Some(result) = &self.result else { return case.write_empty().map(drop) };
        case.write_inner_content(|writer| {
            let mut element = writer.create_element(result.element);
            if let Some((message, kind)) = &result.cause {
                element = element.with_attributes([("message", &*line(message)), ("type", kind)]);
            }
            element.write_text_content(BytesText::new(&xml(&result.text))).map(drop)
        })?;
        Ok(())
    }
}

/// XML has no way to write these two.
fn xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "")
}
