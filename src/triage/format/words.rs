//! What the formats for people all say.

use crate::triage::escape::one_line;
use crate::triage::occurrence::Source;
use crate::triage::{Group, Run, Triage};

/// The items of a list that a person is shown.
const SHOWN: usize = 5;

pub(super) fn plural(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The verdict in a sentence.
pub(super) fn headline(triage: &Triage) -> String {
    let files = plural(triage.files_read, "file", "files");
    let mut text = match triage.groups.len() {
        0 => format!("No crashes in {files}."),
        bugs => {
            let crashes =
                plural(triage.groups.iter().map(|group| group.count).sum(), "crash", "crashes");
            let new = triage.new_groups().count();
            let groups = plural(bugs, "group", "groups");
            format!("{crashes} in {files}: {groups}, {new} new and {} known.", bugs - new)
        }
    };
    if !triage.problems.is_empty() {
        text +=
            &format!(" {} could not be read.", plural(triage.problems.len(), "input", "inputs"));
    }
    text
}

pub(super) fn verdict(run: &Run) -> String {
    match run.imports().count() {
        _ if run.safe_to_retry => "A retry is safe: no create was lost.".to_owned(),
        0 => {
            "A retry may not be safe: the log does not show what became of every change.".to_owned()
        }
        orphans => format!(
            "A retry is not safe: {} may exist outside the state. Import or delete what exists first.",
            plural(orphans, "object", "objects")
        ),
    }
}

pub(super) fn location(source: &Source) -> String {
    format!("{}:{}", source.name, source.line)
}

/// A labelled line about a group.
pub(super) struct Fact {
    pub label: &'static str,
    values: Vec<String>,
    /// So many more values are not shown.
    more: usize,
    /// It comes from a log or a user, and not from tfbrace.
    pub is_foreign: bool,
}

impl Fact {
    pub(super) fn joined(&self, dress: impl Fn(&str) -> String) -> String {
        let values: Vec<String> = self.values.iter().map(|value| dress(value)).collect();
        let more = if self.more > 0 { format!(" and {} more", self.more) } else { String::new() };
        values.join(", ") + &more
    }
}

pub(super) fn facts(group: &Group) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |label, is_foreign, all: &mut dyn Iterator<Item = String>| {
        let values: Vec<String> = all.take(SHOWN).collect();
        if !values.is_empty() {
            facts.push(Fact { label, values, more: all.count(), is_foreign });
        }
    };
    let details = &group.details;
    let resources =
        if details.addresses.is_empty() { &details.resources } else { &details.addresses };
    add("Message", true, &mut [group.message().to_owned()].into_iter());
    add("In", true, &mut group.place().into_iter());
    add("Calls", true, &mut details.rpcs.iter().cloned());
    add("Resources", true, &mut resources.iter().cloned());
    add("Seen in", true, &mut group.sources.iter().map(location));
    add("Known", true, &mut group.reason.clone().into_iter());
    add("Note", false, &mut group.note().map(str::to_owned).into_iter());
    if let Some(advice) = &group.advice {
        add("Upstream", false, &mut advice.upstream.clone().into_iter());
        add("Fixed in", false, &mut advice.fixed_in.clone().into_iter());
        add("Workaround", false, &mut [advice.workaround.clone()].into_iter());
    }
    facts
}

/// A group's facts as plain lines.
pub(super) fn description(group: &Group) -> String {
    let lines =
        facts(group).into_iter().map(|fact| format!("{}: {}\n", fact.label, fact.joined(one_line)));
    format!("{}Count: {}", lines.collect::<String>(), group.count)
}

/// A run's resources and imports as plain lines.
pub(super) fn run_description(run: &Run) -> String {
    let resources = run.resources.iter().map(|resource| {
        let action = resource.action.as_deref().unwrap_or("-");
        one_line(&format!("{:<8} {action:<7} {}", resource.outcome.as_str(), resource.address))
            + "\n"
    });
    let imports = run.imports().map(|block| format!("\n{}", block.replace("##", r"#\u0023")));
    resources.chain(imports).collect()
}
