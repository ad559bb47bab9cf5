//! The examples in `docs/guides/triage.md`. A line with `…` stands for any lines.

use crate::{Scratch, blocks, crash};

#[test]
fn the_examples_print_what_they_show() {
    let scratch = Scratch::with("logs/monday.log", crash());
    scratch.write("logs/tuesday.log", crash());
    let transcript = format!("\n{}", blocks("docs/guides/triage.md", "console").concat());
    let examples: Vec<_> = transcript.split("\n$ ").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap();
        let pattern = regex::escape(shown.trim_end()).replace('…', ".*");
        let outcome = scratch.shell(command).finish();
        let fits =
            regex::Regex::new(&format!("(?s)^{pattern}\n$")).unwrap().is_match(&outcome.stdout);
        outcome.check(fits, shown);
    }
}
