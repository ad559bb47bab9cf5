//! Weighs a proposed rule against the rules that there are.

use semver::Version;

use super::proposal::{Proposal, does_the_work_of, path};
use super::version_limit::VersionLimit;
use crate::crash::{Call, Report};
use crate::protocol::Operation;
use crate::rules::{Action, Notes, ProviderRules, Rule, Rules, Stage, parse_version};

#[derive(Debug)]
pub enum Remedy {
    Propose(Proposal),
    /// The user has this rule, but its `versions` leave out the version in use.
    Lift(VersionLimit),
    /// This rule, with its origin, is in force already.
    Covered(String),
    /// The user's own rule names this release as the fix, and the provider has reached it since.
    FixedIn(String),
    /// Why no rule is proposed, as a sentence.
    None(String),
}

/// The provider that crashed, as it is now used.
pub(super) struct Situation<'a> {
    pub in_force: ProviderRules,
    turned_off: Vec<&'a Rule>,
    crashed_version: Option<Version>,
    version: Option<Version>,
}

impl<'a> Situation<'a> {
    pub fn new(report: &Report, rules: &'a Rules, version: Option<&str>) -> Self {
        let in_force = rules.for_provider(&report.provider.name, version);
        let version = version.and_then(parse_version);
        let turned_off = (rules.written().iter().map(AsRef::as_ref))
            .filter(|rule: &&Rule| rule.is_for(&report.provider.name))
            .filter(|rule| !rule.covers(version.as_ref()))
            .collect();
        let crashed_version = report.provider.version.as_deref().and_then(parse_version);
        Self { in_force, turned_off, crashed_version, version }
    }

    /// The notes' `fixed_in`, if it lies between the crash and now. A crash in that release or a
    /// later one shows that it was no fix.
    pub fn fix_since_the_crash(&self, notes: &Notes) -> Option<String> {
        let fix = parse_version(notes.fixed_in.as_deref()?)?;
        let (then, now) = (self.crashed_version.as_ref()?, self.version.as_ref()?);
        notes.fixed_in.clone().filter(|_| *then < fix && fix <= *now)
    }

    /// The limits that turn off the user's cures for the calls that crashed.
    pub fn lapsed_cures(&self, report: &Report) -> impl Iterator<Item = VersionLimit> {
        let is_cure = |rule: &Rule| {
            matches!(*rule.action, Action::Edit(_) | Action::Serialize(_) | Action::ApiReply(_))
        };
        let is_near = move |rule: &Rule| {
            let mut types = report.accused().map(|call| call.type_name.as_deref());
            rule.scope.type_name().is_none_or(|name| types.any(|it| it == Some(name)))
        };
        let rules = self.in_force.lapsed().iter().filter(move |it| is_cure(it) && is_near(it));
        rules.filter_map(|rule| VersionLimit::of(rule))
    }

    pub fn remedy(&self, call: Option<&Call>, proposal: Result<Proposal, String>) -> Remedy {
        let proposal = match proposal {
            Ok(proposal) => proposal,
            Err(why) => return Remedy::None(why),
        };
        let named = |rule: &Rule| match rule.origin.is_builtin() {
            true => format!("The built-in `{rule}`"),
            false => format!("`{rule}` ({})", rule.origin),
        };
        // A rule that `on` keeps from the call that crashed is of no help.
        let stage = call.and_then(stage);
        let serves = |rule: &Rule, proposed: &Rule| {
            let misses = |stage| proposed.on.contains(&stage) && !rule.on.contains(&stage);
            does_the_work_of(rule, proposed) && !stage.is_some_and(misses)
        };
        let in_force = || self.in_force.iter();
        let cover = |proposed| in_force().find(|rule| serves(rule, proposed));
        let covers: Option<Vec<_>> = proposal.rules().iter().map(|it| cover(it)).collect();
        if let Some([rule, ..]) = covers.as_deref() {
            return Remedy::Covered(named(rule));
        }
        let is_in_the_way = |rule: &Rule| proposal.rules().iter().any(|it| refuses(rule, it));
        if let Some(rule) = in_force().find(|rule| is_in_the_way(rule)) {
            let way_out = rule.origin.is_builtin().then_some(" `ignore_builtin` turns it off.");
            let way_out = way_out.unwrap_or_default();
            return Remedy::None(format!(
                "{} refuses this shape on purpose.{way_out}",
                named(rule)
            ));
        }

        let [proposed] = proposal.rules() else { return Remedy::Propose(proposal) };
        let mut earlier = self.turned_off.iter().rev().filter(|rule| serves(rule, proposed));
        if let Some(fix) = earlier.clone().find_map(|rule| self.fix_since_the_crash(&rule.notes)) {
            return Remedy::FixedIn(fix);
        }
        match earlier.find_map(|rule| VersionLimit::of(rule)) {
            Some(limit) => Remedy::Lift(limit),
            None => Remedy::Propose(proposal),
        }
    }
}

/// Whether `rule` is a `reject` on the same path as `proposed`, or on one above or below it.
fn refuses(rule: &Rule, proposed: &Rule) -> bool {
    let (theirs, ours) = (path(rule), path(proposed));
    let mut pairs = theirs.split_terminator('.').zip(ours.split_terminator('.')).peekable();
    matches!(*rule.action, Action::Reject(_))
        && rule.scope == proposed.scope
        && pairs.peek().is_some()
        && pairs.all(|(theirs, ours)| theirs == ours)
}

fn stage(call: &Call) -> Option<Stage> {
    Some(match (&*call.rpc, call.operation) {
        ("ApplyResourceChange", Some(Operation::Create)) => Stage::Create,
        ("ApplyResourceChange", Some(Operation::Update)) => Stage::Update,
        ("ApplyResourceChange", Some(Operation::Delete)) => Stage::Delete,
        ("PlanResourceChange", _) => Stage::Plan,
        ("ReadResource" | "ReadDataSource", _) => Stage::Read,
        ("ConfigureProvider", _) => Stage::Configure,
        (rpc, _) if rpc.starts_with("Validate") => Stage::Validate,
        _ => return None,
    })
}
