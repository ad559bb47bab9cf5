//! Turns what a command printed into a snapshot that is the same on every machine.

use std::sync::LazyLock;

use regex::Regex;

use crate::support::{Cli, Outcome, Project, Provider};

/// What differs from run to run, or with the fixture's source, and what stands for it.
static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (r"\d{8}T\d{6}(-\d+)?\.json", "TIME.json"),
        (r"\.go:\d+", ".go:LINE"),
        (r"\b[0-9a-f]{12}\b", "FINGERPRINT0"),
        (r#""(\w+)-[0-9A-Za-z]{8,}""#, r#""$1-ID""#),
        (r"linux_a(md|rm)64", "PLATFORM"),
        // The CLI wraps before a long temporary folder.
        (r",\s+at\s+/ROOT", ", at /ROOT"),
        (r"(?m)[ \t]+$", ""),
    ]
    .map(|(pattern, name)| (Regex::new(pattern).unwrap(), name))
    .into()
});

/// A warning in the CLI's standard output, up to whatever the CLI prints next.
static WARNING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^Warning: .*?(?:^(?:─|Apply complete|Destroy complete|\w+\.\w+: )|\z)")
        .unwrap()
});

pub fn project(config: &str) -> Project {
    Project::new(Cli::terraform(), Provider::faulty(5), config)
}

/// Runs the CLI under tfbrace. Its plan and its progress lines are left out.
#[track_caller]
pub fn guarded(name: &str, project: &Project, arguments: &str) {
    let (command, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let mut outcome = project.guarded(&format!("{command} -no-color {rest}"));
    let warnings = WARNING.find_iter(&outcome.stdout).map(|found| found.as_str());
    outcome.stdout = warnings.map(|it| it.rsplit_once('\n').map_or(it, |it| it.0)).collect();
    keep(name, project, &[outcome]);
}

/// Runs several commands of tfbrace's own, for one snapshot.
#[track_caller]
pub fn commands(name: &str, project: &Project, lines: &[&str]) {
    keep(name, project, &Vec::from_iter(lines.iter().map(|line| project.tfbrace(line))));
}

#[track_caller]
pub fn keep(name: &str, project: &Project, outcomes: &[Outcome]) {
    let text = Vec::from_iter(outcomes.iter().map(Outcome::to_string)).join("\n\n");
    let text = text.replace(project.root().to_str().unwrap(), "/ROOT");
    let steady = |text: String, (pattern, name): &(Regex, &str)| {
        pattern.replace_all(&text, *name).into_owned()
    };
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, VARYING.iter().fold(text, steady));
    });
}
