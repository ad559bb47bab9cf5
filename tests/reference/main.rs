//! Reference crashes 1, 3 and 5, on the providers in `fixtures/reference/`. Each has a control run
//! that shows the stock panic. The fixtures are installed under the real providers' names and
//! versions, so the remedies under test are those of the built-in pack.

#[path = "../cli/support/mod.rs"]
mod support;

mod block_added_on_update;
mod disk_group_pairing;
mod number_became_string;

const APPLY: &str = "apply -auto-approve";
const EMPTY_PLAN: &str = "plan -detailed-exitcode";

/// The rule that a built-in file's advice offers, as a user would copy it.
fn offered_rule(file: &str) -> &str {
    let start = file.find("\n        provider ").expect("the advice offers no rule");
    let end = "\n        }\n";
    &file[start..start + file[start..].find(end).unwrap() + end.len()]
}
