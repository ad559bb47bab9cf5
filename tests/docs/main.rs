//! The pages that belong to no one command say what is so.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: impl AsRef<Path>) -> String {
    let path = root().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn pages() -> Vec<PathBuf> {
    let docs = walkdir::WalkDir::new(root().join("docs")).into_iter().map(Result::unwrap);
    let docs = docs.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for page in pages() {
        for found in link.captures_iter(&read(&page)) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has =
                |name: &str| read(&target).lines().any(|l| l.starts_with('#') && anchor(l) == name);
            let leads = target.exists() && found.get(2).is_none_or(|name| has(name.as_str()));
            assert!(leads, "{} in {}", &found[0], page.display());
        }
    }
}

#[test]
fn each_promise_names_tests_that_exist() {
    let page = read("docs/promises.md");
    let rows = Vec::from_iter(page.lines().filter(|line| line.contains(".rs` |")));
    assert_eq!(page.matches("\n| File | Tests |\n|---|---|\n| `").count(), 7);
    for row in rows {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        let source = read(Path::new("tests").join(cells[1].trim_matches('`')));
        for name in cells[2].split(", ").map(|name| name.trim_matches('`')) {
            assert!(source.contains(&format!("#[test]\nfn {name}()")), "{name} in {}", cells[1]);
        }
    }
}

#[test]
fn the_readmes_transcripts_are_the_demos() {
    let mut demo = Command::new(root().join("scripts/with-tools"));
    demo.args(["go", "terraform", "--"]).arg(root().join("scripts/demo"));
    let output = demo.arg(env!("CARGO_BIN_EXE_tfbrace")).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");

    // The stock CLI says either, depending on whether it notices the exit or the lost call first.
    let printed = printed.replace("Request cancelled", "Plugin did not respond");
    let varying = Regex::new(r"\d{8}T\d{6}|srv-\w{8}").unwrap();
    let squeezed =
        |text: &str| varying.replace_all(text, "").split_whitespace().collect::<String>();
    let (readme, whole) = (read("README.md"), squeezed(&printed));
    let transcripts =
        readme.split("```console\n").skip(1).flat_map(|rest| rest.split("```").next());
    let lines = Vec::from_iter(transcripts.flat_map(str::lines).filter(|line| *line != "…"));
    assert!(lines.len() > 10);
    for line in lines {
        assert!(whole.contains(&squeezed(line)), "{line:?} is not in:\n{printed}");
    }
}

#[test]
fn every_path_that_the_architecture_names_exists() {
    let page = read("docs/architecture.md");
    for found in Regex::new("`((?:src|tests)/[^`]*)`").unwrap().captures_iter(&page) {
        assert!(root().join(&found[1]).exists(), "{}", &found[1]);
    }
}

#[test]
fn the_first_guide_shows_a_real_error() {
    let (page, real) = (
        read("docs/guides/first-crash.md"),
        read("tests/messages/snapshots/create_with_a_cause.snap"),
    );
    let shown = page.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    shown.split("…\n").for_each(|part| assert!(real.contains(part), "{part}"));
}
