//! Rules that cannot both hold.

use std::collections::HashMap;
use std::sync::Arc;

use super::error::RuleError;
use super::kinds::Action;
use super::rule::Rule;
use crate::crash::short_source;

/// Finds two rules of one file that ask for different things in the same call.
pub(super) fn check(rules: &[Arc<Rule>]) -> Result<(), RuleError> {
    let mut places: HashMap<_, Vec<&Rule>> = HashMap::new();
    for rule in rules.iter().filter(|rule| rule.when.is_none() && rule.edit().is_some()) {
        let place = (short_source(&rule.provider), &rule.scope, &rule.route);
        let earlier = places.entry(place).or_default();
        let clash = earlier.iter().find(|earlier| {
            contradict(earlier, rule) && earlier.versions.and(&rule.versions).is_satisfiable()
        });
        if let Some(clash) = clash {
            return Err(rule.origin.error(
                format!("`{rule}` contradicts `{clash}` on line {}", clash.origin.line()),
                "remove one, or keep them apart with `on`, `when` or `versions`",
            ));
        }
        earlier.push(rule);
    }
    Ok(())
}

/// Whether a rule of a nearer file turns this one off, or takes its place.
pub(super) fn overrides(nearer: &Rule, rule: &Rule) -> bool {
    let same_file = Arc::ptr_eq(&nearer.origin.source, &rule.origin.source);
    let covers = nearer.when.is_none() && rule.on.iter().all(|stage| nearer.on.contains(stage));
    let is_ignored = matches!(*nearer.action, Action::IgnoreBuiltin)
        && rule.origin.is_builtin()
        && (nearer.route.is_none() || nearer.route == rule.route);
    is_ignored
        || !same_file
            && nearer.route == rule.route
            && (contradict(nearer, rule) || (covers && edits_alike(nearer, rule) == Some(true)))
}

/// Whether `other` does for its versions what `rule` does for others.
pub(super) fn succeeds(other: &Rule, rule: &Rule) -> bool {
    let is_as_wide = other.when.is_none() || other.when_text() == rule.when_text();
    let is_same_fault = match (&*other.action, &*rule.action) {
        (Action::KeepState(theirs), Action::KeepState(ours)) => theirs.covers(&ours.crash),
        _ => other.kind() == rule.kind() && other.route == rule.route,
    };
    is_same_fault && is_as_wide && rule.on.iter().all(|stage| other.on.contains(stage))
}

fn contradict(one: &Rule, other: &Rule) -> bool {
    let (Some(first), Some(second)) = (one.edit(), other.edit()) else { return false };
    one.on.iter().any(|stage| other.on.contains(stage))
        && ((!one.kind.is_repeatable && edits_alike(one, other) == Some(false))
            || first.undoes(other.kind())
            || second.undoes(one.kind()))
}

/// Whether two edits of one kind have the same settings.
fn edits_alike(one: &Rule, other: &Rule) -> Option<bool> {
    let (first, second) = (one.edit()?, other.edit()?);
    (one.kind() == other.kind()).then(|| first.equals(second))
}
