//! The examples of `docs/reference/rules`. Those of `serialize` and the guards run in their own files.

use serde_json::json;
use tfbrace::internals::rules::Rules;

use crate::api_reply::misspell_the_number;
use crate::page::{FOLDER, Page};
use crate::subject::{OBJECT, Subject};

fn example(name: &str, it: Subject) -> (Page, Subject) {
    let page = Page::open(name);
    page.set_up(&it);
    (page, it)
}

#[test]
fn every_rule_file_in_the_manual_is_valid() {
    let mut rules = 0;
    for file in std::fs::read_dir(FOLDER).unwrap() {
        let path = file.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        for text in Page::open(name).blocks("hcl").filter(|it| !it.starts_with("# main.tf")) {
            rules += Rules::parse(name, text).unwrap_or_else(|it| panic!("{it}")).written().len();
        }
    }
    assert!(rules > 10);
}

#[test]
fn drop_empty_fill_and_coerce() {
    for name in ["drop_empty", "fill", "coerce"] {
        let (page, it) = example(name, Subject::sdk(""));
        it.settle().says(&format!("tfbrace applies {name}"));
        page.describes(&it.api.object(OBJECT).unwrap());
    }
}

#[test]
fn unordered() {
    let (page, it) = example("unordered", Subject::sdk(""));
    it.api.normalise(|object| {
        object["rule"].as_array_mut().unwrap().sort_by_key(|rule| rule["name"].to_string());
    });
    it.stock("apply -auto-approve").passed();
    it.stock("plan -detailed-exitcode").exits(2);
    it.is_settled();
    page.describes(&it.api.object(OBJECT).unwrap());
}

#[test]
fn equivalent() {
    let (page, it) = example("equivalent", Subject::framework(""));
    it.api.normalise(|object| {
        object["text"] = json!(object["text"].as_str().unwrap().to_uppercase());
        object["notes"] = json!(null);
    });
    it.settle();
    page.describes(&it.api.object(OBJECT).unwrap());
}

#[test]
fn skip_unchanged() {
    let (page, it) = example("skip_unchanged", Subject::sdk(""));
    it.configure(&page.file("main.tf").replace("new", "old"));
    it.guarded("apply -auto-approve").passed();
    page.set_up(&it);
    it.guarded("apply -auto-approve").passed();
    page.describes(&it.api.object(OBJECT).unwrap());
}

#[test]
fn reject() {
    let (page, it) = example("reject", Subject::sdk(""));
    page.shows(0, it.guarded("plan").failed());
}

#[test]
fn api_reply() {
    let (_, it) = example("api_reply", Subject::sdk(""));
    misspell_the_number(&it.api);
    it.settle();
}

#[test]
fn advice() {
    let (page, it) = example("advice", Subject::sdk(""));
    page.shows(0, it.guarded("apply -auto-approve").explained_a_crash());
}
