//! A rule that is not written yet, and its text.

use std::sync::Arc;

use crate::crash::Report;
use crate::rules::{Action, Rule, Rules, Scope};

const BAD_NAME: &str = "The report holds a name that no rule can have.";

/// It has no `versions`: an upgrade that keeps the bug must not turn it off.
#[derive(Clone, Debug)]
pub struct Proposal {
    text: String,
    /// Never empty, and only advice offers several.
    rules: Vec<Arc<Rule>>,
    leaves_empty: bool,
}

/// The constructors' errors say, in a sentence, why there is no rule.
impl Proposal {
    pub(super) fn drop_empty(
        report: &Report,
        scope: &Scope,
        path: &str,
        leaves_empty: bool,
    ) -> Result<Self, String> {
        let rule = drop_empty_text(path, leaves_empty)?;
        Ok(Self { leaves_empty, ..Self::of_rule(report, scope, &rule)? })
    }

    pub(super) fn serialize(report: &Report, scope: &Scope) -> Result<Self, String> {
        Self::of_rule(report, scope, "serialize {}")
    }

    pub(super) fn keep_state(report: &Report, scope: &Scope) -> Result<Self, String> {
        let rule = format!("keep_state {{ crash = \"{}\" }}", report.fingerprint);
        Self::of_rule(report, scope, &rule)
    }

    /// `text` is the `rule` of an `advice` entry.
    pub(super) fn offered(report: &Report, text: &str) -> Result<Self, String> {
        let text = format!("# Crash {}\n{text}\n", plain(&report.fingerprint)?);
        Self::parse(text).map_err(|why| format!("The advice offers one that is not valid:\n{why}"))
    }

    fn of_rule(report: &Report, scope: &Scope, rule: &str) -> Result<Self, String> {
        let (source, crash) = (plain(report.short_source())?, plain(&report.fingerprint)?);
        scope.type_name().map(plain).transpose()?;
        let text = format!(
            "provider \"{source}\" {{\n  {scope} {{\n    # Crash {crash}\n    {rule}\n  }}\n}}\n"
        );
        Self::parse(text).map_err(|_| BAD_NAME.into())
    }

    fn parse(text: String) -> Result<Self, String> {
        let rules = Rules::parse("the rule", &text).map_err(|error| error.to_string())?;
        match rules.written().to_vec() {
            rules if rules.is_empty() => Err("It holds no rule.".into()),
            rules => Ok(Self { text, rules, leaves_empty: false }),
        }
    }

    /// A whole `provider` block.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// Whether the two would be one rule, though for different crashes.
    pub fn repeats(&self, other: &Self) -> bool {
        let is_twin = |a: &Rule, b: &Rule| {
            a.provider == b.provider && a.route == b.route && does_the_work_of(a, b)
        };
        other.rules.iter().all(|theirs| self.rules.iter().any(|ours| is_twin(ours, theirs)))
    }

    pub fn leaves_empty(&self) -> bool {
        self.leaves_empty
    }

    pub fn hides_drift(&self) -> bool {
        self.rules.iter().any(|rule| matches!(*rule.action, Action::KeepState(_)))
    }
}

/// The rule that would be proposed for this path, so that it can be tried first.
pub fn drop_empty_rule(scope: &Scope, path: &str, leaves_empty: bool) -> Option<Arc<Rule>> {
    let rule = drop_empty_text(path, leaves_empty).ok()?;
    Proposal::parse(format!("provider \"any/any\" {{\n{scope} {{\n{rule}\n}}\n}}\n"))
        .ok()?
        .rules
        .pop()
}

fn drop_empty_text(path: &str, leaves_empty: bool) -> Result<String, &'static str> {
    let body = if leaves_empty { "\n      allow_empty = true\n    " } else { "" };
    Ok(format!("drop_empty \"{}\" {{{body}}}", plain(path)?))
}

/// A report may come from anywhere, and none of its text may become syntax.
fn plain(text: &str) -> Result<&str, &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./*+:".contains(&byte);
    if text.bytes().all(is_plain) { Ok(text) } else { Err(BAD_NAME) }
}

/// The user may have put the right key in the place of a proposal's `*`.
pub(super) fn does_the_work_of(rule: &Rule, proposed: &Rule) -> bool {
    let (theirs, ours) = (path(rule), path(proposed));
    let is_same_path = theirs.split('.').count() == ours.split('.').count()
        && theirs.split('.').zip(ours.split('.')).all(|(it, ours)| it == ours || ours == "*");
    let is_same_crash = match (&*rule.action, &*proposed.action) {
        (Action::KeepState(theirs), Action::KeepState(ours)) => theirs.covers(&ours.crash),
        _ => true,
    };
    rule.scope == proposed.scope && rule.kind() == proposed.kind() && is_same_path && is_same_crash
}

pub(super) fn path(rule: &Rule) -> String {
    rule.route.as_ref().map(ToString::to_string).unwrap_or_default()
}
