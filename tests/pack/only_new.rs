//! `drop_empty` with `only_new`, which keeps the pack's edits away from updates that would work.

use serde_json::Value;

use crate::support::{Cli, Project, Provider};

const APPLY: &str = "apply -auto-approve";
const RULES: &str = r#"provider "fixtures/faulty" {
  resource "faulty_nested" {
    drop_empty "tags" "rule" "settings" {
      on       = ["create", "update"]
      only_new = true
    }
  }
}"#;

/// One `rule` block for each name, and an empty one for `""`.
fn nested(text: &str, tags: &[&str], names: &[&str]) -> String {
    let block = |name: &&str| match *name {
        "" => "rule {}\n".to_owned(),
        name => format!("rule {{ name = {name:?} }}\n"),
    };
    let blocks: String = names.iter().map(block).collect();
    format!(
        "resource faulty_nested a {{\nname = \"a\"\ntext = {text:?}\ntags = {tags:?}\n{blocks}}}"
    )
}

fn project(cli: Cli) -> Project {
    let project = Project::new(cli, Provider::faulty(5), "");
    project.rules(RULES);
    project
}

fn remote(project: &Project) -> Value {
    project.api.objects().into_values().next().unwrap()
}

#[test]
fn an_element_that_an_update_empties_reaches_the_provider() {
    for cli in Cli::both() {
        let [guarded, stock] = [(); 2].map(|()| project(cli.clone()));
        for config in [
            nested("1", &["a", "b"], &["x", "y"]),
            nested("1", &["a", ""], &["x", ""]),
            nested("2", &["a", ""], &["x", ""]),
            nested("2", &[""], &[""]),
        ] {
            guarded.configure(&config);
            stock.configure(&config);
            stock.stock(APPLY).passed();
            guarded.guarded(APPLY).passed().never_says("drop_empty");
            assert_eq!(remote(&guarded), remote(&stock));
        }
    }
}

#[test]
fn an_empty_element_that_is_new_is_hidden() {
    for cli in Cli::both() {
        let project = project(cli);
        project.configure(&nested("1", &["a"], &["x"]));
        project.stock(APPLY).passed();
        let before = remote(&project);
        let with_settings = |config: String| config.replace("text =", "settings {}\ntext =");
        project.configure(&with_settings(nested("1", &["a", ""], &["x", ""])));
        project.stock(APPLY).failed().says("(*GRPCProvider).ApplyResourceChange");

        // In the second update the state has the empty `settings`, but the API still has not.
        for (text, tags, names) in [("2", &["a", ""][..], &["x", ""][..]), ("3", &["a"], &["x"])] {
            project.configure(&with_settings(nested(text, tags, names)));
            project.guarded(APPLY).passed().says("drop_empty");
            for list in ["tags", "rule", "settings"] {
                assert_eq!(remote(&project)[list], before[list], "{list}");
            }
            project.guarded("plan -detailed-exitcode").passed();
        }
    }
}
