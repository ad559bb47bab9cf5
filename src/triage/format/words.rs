//! What the formats for people all say.

use crate::crash::Outcome;
use crate::rules::Prevention;
use crate::triage::escape::one_line;
use crate::triage::occurrence::{LogPosition, RootModule};
use crate::triage::retry::Resource;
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
    if !triage.unfinished.is_empty() {
        text += &format!(
            " {} in the middle of a create, with no error. Crashes are printed on standard error: save it too, with `2>&1`.",
            plural(triage.unfinished.len(), "log ends", "logs end")
        );
    }
    text
}

pub(super) fn verdict(run: &Run) -> String {
    let count = |is: fn(&Resource) -> bool| {
        run.resources.iter().filter(|it| is(it)).map(|it| it.count).sum()
    };
    let mut text = match count(Resource::may_be_orphan) {
        _ if run.is_safe_to_retry() => "A retry is safe: no create was lost.".to_owned(),
        0 => {
            "A retry may not be safe: the log does not show what became of every change.".to_owned()
        }
        orphans => format!(
            "A retry is not safe: {} may exist outside the state. {}",
            plural(orphans, "object", "objects"),
            match count(Resource::crashed_in_read) {
                0 => "Import or delete what exists first.",
                all if all == orphans =>
                    "The crash was in the read that ends a create, and adding an object to the state runs that same read. Delete the object by hand, or cure the crash first.",
                _ =>
                    "Import or delete what exists first. An object whose read crashed cannot be adopted: delete it by hand, or cure the crash first.",
            }
        ),
    };
    if let tainted @ 1.. = count(Resource::is_tainted) {
        text += &format!(
            " A retry destroys {} and creates it again. To keep one that is complete, `untaint` it first.",
            if tainted == 1 { "the tainted object" } else { "each tainted object" }
        );
    }
    text
}

/// Such as `envs/prod (workspace blue)`.
pub(super) fn root_module(root: &RootModule) -> String {
    let workspace = root.workspace.as_ref().map(|name| format!(" (workspace {name})"));
    format!("{}{}", root.directory, workspace.unwrap_or_default())
}

pub(super) fn location(source: &LogPosition) -> String {
    format!("{}:{}", source.name, source.line)
}

/// Its values are sentences.
const CAUSE: &str = "Likely cause";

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
        values.join(if self.label == CAUSE { "; " } else { ", " }) + &more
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
    add(CAUSE, true, &mut group.causes().map(|it| it.trim_end_matches('.').to_owned()));
    add("Calls", true, &mut details.rpcs.iter().cloned());
    add("Resources", true, &mut resources.iter().cloned());
    add("Directory", true, &mut details.root_modules.iter().map(root_module));
    let mut lines = group.locations.iter().map(|it| format!("{}:{}", it.file, it.line));
    add(if group.is_location_in_doubt { "At one of" } else { "At" }, true, &mut lines);
    add("Seen in", true, &mut group.sources.iter().map(location));
    add("Known", true, &mut group.reason.clone().into_iter());
    add("Note", false, &mut group.note().map(str::to_owned).into_iter());
    if let Some(advice) = &group.advice {
        add("Upstream", false, &mut advice.upstream.clone().into_iter());
        add("Fixed in", false, &mut advice.fixed_in.clone().into_iter());
        add("Workaround", false, &mut [advice.next.clone()].into_iter());
        let prevention = advice.prevention.map(|prevention| match prevention {
            Prevention::Cured => "`tfbrace run` alone cures this crash. It needs no rule of yours.",
            Prevention::Refused => "`tfbrace run` refuses a plan to create such an object, so the crash orphans nothing.",
        });
        add("With tfbrace", false, &mut prevention.map(str::to_owned).into_iter());
    }
    facts
}

/// A group's facts as plain lines.
pub(super) fn description(group: &Group) -> String {
    let lines =
        facts(group).into_iter().map(|fact| format!("{}: {}\n", fact.label, fact.joined(one_line)));
    let rule = rule(group).map(|rule| format!("\n\n{RULE_INTRODUCTION}\n\n{rule}"));
    format!("{}Count: {}{}", lines.collect::<String>(), group.count, rule.unwrap_or_default())
}

pub(super) const RULE_INTRODUCTION: &str = "This rule in .tfbrace.hcl gets past the crash:";

/// The rule that the built-in pack offers, over several lines.
pub(super) fn rule(group: &Group) -> Option<&str> {
    Some(group.advice.as_ref()?.rule.as_deref()?.trim_end())
}

/// A run's verdict, directory, resources and imports as plain lines.
pub(super) fn run_description(run: &Run) -> String {
    let root = run
        .root_module
        .as_ref()
        .map(|root| format!("Directory: {}\n", one_line(&root_module(root))));
    let imports: String = imports(run).map(|block| format!("\n{block}")).collect();
    format!("{}\n{}{}{imports}", verdict(run), root.unwrap_or_default(), resources(run))
}

/// A line for each resource.
pub(super) fn resources(run: &Run) -> String {
    let line = |resource: &Resource| {
        let state = match resource.state {
            Outcome::NeverSent => "never sent",
            Outcome::Unchanged => "unchanged",
            Outcome::Recorded if resource.is_tainted() => "recorded as tainted",
            Outcome::Recorded => "recorded under its new ID",
            _ if resource.crashed_in_read() => "created, and not in the state; its read crashed",
            Outcome::Created => "created, and not in the state",
            Outcome::MaybeCreated => "perhaps created, and not in the state",
            Outcome::MaybeChanged => "perhaps changed; the next plan shows",
            Outcome::Unknown => "may have had effects",
        };
        let times =
            if resource.count > 1 { format!(", {} times", resource.count) } else { String::new() };
        let (involvement, action) =
            (resource.involvement.as_str(), resource.action.as_deref().unwrap_or("-"));
        one_line(&format!("{involvement:<8} {action:<7} {}  ({state}{times})", resource.label()))
            + "\n"
    };
    run.resources.iter().map(line).collect()
}

pub(super) fn imports(run: &Run) -> impl Iterator<Item = String> {
    run.resources.iter().filter_map(Resource::import).map(|block| block.replace("##", r"#\u0023"))
}

/// Whether the run needs someone's care before it is repeated.
pub(super) fn needs_care(run: &Run) -> bool {
    !run.is_safe_to_retry() || run.resources.iter().any(Resource::is_tainted)
}
