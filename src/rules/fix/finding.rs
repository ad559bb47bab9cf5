//! What may be behind a recorded crash, and what can be done about each possibility.

use std::collections::BTreeSet;

use super::proposal::Proposal;
use super::remedy::{Remedy, Situation};
use crate::crash::trace::Class;
use crate::crash::{Call, Cause, Kind, Proof, Report, Suspect};
use crate::rules::{KnownCrash, ProviderRules, Rules, Scope};

/// One crash on one shape, however often it was recorded.
pub struct Finding<'a> {
    pub report: &'a Report,
    /// What the rules' `advice` entries say of this crash.
    pub known: Vec<KnownCrash>,
    /// The release that fixed it, if the provider has been upgraded that far since.
    pub fixed_in: Option<String>,
    /// A rehearsal has shown that it takes all the cures, and no more.
    pub proof: Option<Proof>,
    /// Ways to prevent it. Without a proof, more than one means that the evidence does not tell
    /// them apart.
    pub cures: Vec<Possibility<'a>>,
    /// Ways to live with it: a `keep_state` rule for each type whose refresh it fails.
    pub stopgaps: Vec<Possibility<'a>>,
}

pub struct Possibility<'a> {
    pub basis: Basis<'a>,
    pub remedy: Remedy,
}

/// Why a rule is considered.
#[derive(Clone, Copy)]
pub enum Basis<'a> {
    Suspect(&'a Call, &'a Suspect),
    /// Several calls of this one's type were in flight at a concurrent map access.
    Race(&'a Call),
    /// An `advice` entry offers it.
    Advice,
    /// The user has it for this type, though nothing in the request points to it. `is_named` says
    /// that its comment names this very crash.
    EarlierRule {
        is_named: bool,
    },
    Refresh(&'a Call),
}

/// The latest record of each crash on each shape. Both lists are oldest first.
pub fn distinct<'a>(reports: &[&'a Report]) -> Vec<&'a Report> {
    let is_rehearsal = |report: &Report| report.accused().any(|call| call.rehearsal.is_some());
    let crash =
        |report: &'a Report| (&report.fingerprint, report.short_source(), &report.provider.version);
    let shape = |report: &'a Report| {
        let bases = evidence(report).into_iter().chain(refreshes(report).map(Basis::Refresh));
        (crash(report), Vec::from_iter(bases.map(Basis::place)))
    };
    let tried =
        BTreeSet::from_iter(reports.iter().filter(|it| is_rehearsal(it)).map(|it| shape(it)));
    let (mut seen, mut rehearsed_later) = (BTreeSet::new(), BTreeSet::new());
    let is_new = |report: &&'a Report| {
        let subject = (crash(report), Vec::from_iter(report.accused().map(|call| &call.type_name)));
        let shape = shape(report);
        // A guess gives way to a later rehearsal of that crash, and to any of that very shape.
        if is_rehearsal(report) {
            rehearsed_later.insert(subject);
        } else if rehearsed_later.contains(&subject) || tried.contains(&shape) {
            return false;
        }
        seen.insert(shape)
    };
    let mut latest: Vec<_> = reports.iter().rev().copied().filter(is_new).collect();
    latest.reverse();
    latest
}

impl<'a> Finding<'a> {
    /// `version` is that of the provider now in use, which need not be the one that crashed.
    pub fn of(report: &'a Report, rules: &Rules, version: Option<&str>) -> Self {
        let now = Situation::new(report, rules, version);
        let mut known = known_crashes(report, &now.in_force);
        if known.is_empty() {
            let then =
                rules.for_provider(&report.provider.name, report.provider.version.as_deref());
            known = known_crashes(report, &then);
        }
        let fixed_in = known.iter().find_map(|known| now.fix_since_the_crash(&known.notes));
        let proof = report.accused().find_map(|call| call.rehearsal.as_ref()?.proof);
        let mut finding = Self { report, known, fixed_in, proof, cures: vec![], stopgaps: vec![] };
        if finding.fixed_in.is_some() {
            return finding;
        }

        let possibility = |basis: Basis<'a>, proposal| Possibility {
            basis,
            remedy: now.remedy(basis.call().or(report.accused().next()), proposal),
        };
        let possibilities = |bases: Vec<Basis<'a>>| {
            bases.into_iter().map(|basis| possibility(basis, basis.proposal(report))).collect()
        };
        // A rule that is known to work leaves nothing to guess.
        let offer = finding.known.iter().find_map(|known| known.rule.as_deref());
        finding.cures = match offer.filter(|_| proof.is_none()) {
            Some(offer) => vec![possibility(Basis::Advice, Proposal::offered(report, offer))],
            None => possibilities(evidence(report)),
        };
        if finding.cures.iter().all(|possibility| matches!(possibility.remedy, Remedy::None(_))) {
            finding.cures.extend(now.lapsed_cures(report).map(|limit| Possibility {
                basis: Basis::EarlierRule { is_named: limit.block.contains(&report.fingerprint) },
                remedy: Remedy::Lift(limit),
            }));
        }
        finding.stopgaps = possibilities(refreshes(report).map(Basis::Refresh).collect());
        finding
    }
}

pub(super) fn known_crashes(report: &Report, rules: &ProviderRules) -> Vec<KnownCrash> {
    let Some(trace) = &report.trace else { return Vec::new() };
    let type_name = report.accused().find_map(|call| call.type_name.as_deref());
    rules.known_crashes(type_name, trace)
}

/// One entry for each attribute of each type that may be to blame.
fn evidence(report: &Report) -> Vec<Basis<'_>> {
    let is_race = report.trace.as_ref().is_some_and(|t| t.class == Class::ConcurrentMapAccess);
    let has_twin = |call: &Call| {
        let is_twin = |other: &&Call| other.kind == call.kind && other.type_name == call.type_name;
        call.type_name.is_some() && report.calls.iter().filter(is_twin).nth(1).is_some()
    };
    let mut all = Vec::new();
    for call in report.accused() {
        all.extend(call.suspects.iter().map(|suspect| Basis::Suspect(call, suspect)));
        all.extend((is_race && has_twin(call)).then_some(Basis::Race(call)));
    }
    // Of two records of one place, the one that asks for more care counts.
    all.sort_by_key(|basis| !matches!(basis, Basis::Suspect(_, it) if it.leaves_empty));
    let mut seen = BTreeSet::new();
    all.retain(|basis| seen.insert(basis.place()));
    all
}

fn is_beyond_rules(call: &Call) -> bool {
    call.rehearsal.as_ref().is_some_and(|it| !it.proof.is_some_and(|proof| proof.is_by_rules))
}

/// One for each type. The read that completes an import has no prior state to keep.
fn refreshes(report: &Report) -> impl Iterator<Item = &Call> {
    let mut seen = BTreeSet::new();
    (report.accused())
        .filter(|call| call.rpc == "ReadResource" && !call.follows_import)
        .filter(move |call| seen.insert(&call.type_name))
}

impl<'a> Basis<'a> {
    pub fn call(self) -> Option<&'a Call> {
        match self {
            Self::Suspect(call, _) | Self::Race(call) | Self::Refresh(call) => Some(call),
            Self::Advice | Self::EarlierRule { .. } => None,
        }
    }

    fn is_in_provider_block(self) -> bool {
        matches!(self, Self::Suspect(_, suspect) if suspect.in_provider)
    }

    fn place(self) -> impl Ord + use<'a> {
        let call = self.call().filter(|_| !self.is_in_provider_block());
        let path = if let Self::Suspect(_, it) = self { Some(it.rule_path()) } else { None };
        (call.map(|call| (call.kind, &call.type_name)), path)
    }

    fn scope(self) -> Result<Scope, &'static str> {
        match self.call().map(|call| (call.kind, call.type_name.clone())) {
            _ if self.is_in_provider_block() => Ok(Scope::Config),
            Some((Kind::Config, _)) => Ok(Scope::Config),
            Some((Kind::Resource, Some(name))) => Ok(Scope::Resource(name)),
            Some((Kind::Data, Some(name))) => Ok(Scope::Data(name)),
            _ => Err("Rules cover resources, data sources and provider blocks only."),
        }
    }

    /// The error says why there is none.
    fn proposal(self, report: &Report) -> Result<Proposal, String> {
        match self {
            Self::Race(_) => Proposal::serialize(report, &self.scope()?),
            Self::Refresh(_) => Proposal::keep_state(report, &self.scope()?),
            Self::Suspect(call, it) if it.is_droppable() && is_beyond_rules(call) => {
                Err("In a rehearsal, the change did not get through with one.".into())
            }
            Self::Suspect(_, it) if it.is_droppable() => {
                Proposal::drop_empty(report, &self.scope()?, &it.rule_path(), it.leaves_empty)
            }
            Self::Suspect(_, Suspect { cause: Cause::Reordered, .. }) => Err(
                "Another order may get past the crash and still pair the elements wrongly, which \
                 can destroy data."
                    .into(),
            ),
            Self::Suspect(_, it) if it.is_required => Err("The schema requires the block.".into()),
            _ => Err("A rule would have to invent or discard a value.".into()),
        }
    }
}
