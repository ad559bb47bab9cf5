//! The code blocks of a page of `docs/reference/rules`.

use serde_json::Value;

use crate::support::{Outcome, Project};

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/rules");

pub struct Page(String);

impl Page {
    pub fn open(name: &str) -> Self {
        Self(std::fs::read_to_string(format!("{FOLDER}/{name}.md")).unwrap())
    }

    pub fn blocks(&self, language: &str) -> impl Iterator<Item = &str> {
        let fenced = self.0.split("```").skip(1).step_by(2);
        fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
    }

    /// The block whose first line is a comment with this name.
    pub fn file(&self, name: &str) -> &str {
        self.starting_with(&format!("# {name}\n"))
    }

    pub fn rules_for(&self, source: &str) -> &str {
        self.starting_with(&format!("provider {source:?}"))
    }

    fn starting_with(&self, start: &str) -> &str {
        self.blocks("hcl").find(|block| block.starts_with(start)).expect(start)
    }

    pub fn set_up(&self, project: &Project) {
        project.configure(self.file("main.tf"));
        project.rules(self.file(".tfbrace.hcl"));
    }

    /// Requires each line of one `text` block in the output.
    #[track_caller]
    pub fn shows(&self, index: usize, outcome: Outcome) {
        self.blocks("text").nth(index).unwrap().lines().fold(outcome, Outcome::says);
    }

    /// Requires the object to have what the `json` block has.
    #[track_caller]
    pub fn describes(&self, object: &Value) {
        let shown = serde_json::from_str(self.blocks("json").next().unwrap()).unwrap();
        assert!(is_part(&shown, object), "{shown} is not in {object}");
    }
}

fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), _) => part.iter().all(|(key, part)| is_part(part, &whole[key])),
        (Value::Array(parts), Value::Array(all)) => {
            parts.len() == all.len() && parts.iter().zip(all).all(|(part, it)| is_part(part, it))
        }
        _ => part == whole,
    }
}
