//! The transcripts in `docs/guides/fix.md` are what the commands print.

use crate::support::Cli;
use crate::{APPLY, shop};

#[test]
fn the_manuals_transcripts_are_real() {
    let project = shop(Cli::terraform(), r#"hosts = ["a", ""]"#);
    project.guarded(APPLY).failed();
    let manual = include_str!("../../docs/guides/fix.md");
    let examples: Vec<_> = manual.split("```console\n$ tfbrace ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (command, rest) = example.split_once('\n').unwrap();
        assert_eq!(project.tfbrace(command).passed().stdout, rest.split("```").next().unwrap());
    }
}
