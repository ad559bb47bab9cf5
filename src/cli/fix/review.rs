//! Shows one crash with its remedies, and gathers those that the user accepts.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use super::module::Module;
use super::terminal::{ask, confirm, indent, remark};
use super::words::{cause, effect, introduce, needs_no_rule};
use crate::crash::{Proof, Reach, Report, list_causes};
use crate::rules::fix::{Basis, FileChange, Finding, Possibility, Proposal, Remedy, VersionLimit};
use crate::rules::parse_version;

/// What the user has agreed to beforehand.
#[derive(clap::Args)]
pub struct Consent {
    /// Ask nothing. Rules that are in doubt, leave a list of values empty or hide drift are left out
    #[arg(long, short)]
    pub yes: bool,
    /// Accept rules that leave a list of values empty, which many APIs read as "everything", or
    /// that hide a block which may mean something by being there
    #[arg(long)]
    allow_empty: bool,
    /// Accept `keep_state` rules, which keep the prior state when a refresh crashes, and so hide drift
    #[arg(long)]
    allow_stale: bool,
}

/// What has been accepted, by rule file.
pub type AcceptedChanges = BTreeMap<PathBuf, FileChange>;

pub struct Review<'a> {
    pub module: &'a Module,
    pub consent: &'a Consent,
    pub changes: &'a mut AcceptedChanges,
}

const CHOOSE: &str = "Run `tfbrace fix` without --yes to choose it.";

/// A risk that has to be accepted by itself.
struct Risk {
    warning: &'static str,
    question: &'static str,
    option: &'static str,
    is_accepted: fn(&Consent) -> bool,
}

const EMPTY_LIST: Risk = Risk {
    warning: "That leaves a list of values empty. To many APIs, an empty list means \"everything\".",
    question: "May the list be left empty?",
    option: "Pass --allow-empty if an empty list is what you mean.",
    is_accepted: |consent| consent.allow_empty,
};

const HIDDEN_BLOCK: Risk = Risk {
    warning: "That hides a block which may mean something by being there, as `allow {}` does.",
    question: "May the block be hidden?",
    option: "Pass --allow-empty if the block may go.",
    is_accepted: |consent| consent.allow_empty,
};

const HIDDEN_DRIFT: Risk = Risk {
    warning: "That hides drift: plans will not show what is changed or deleted outside this \
              configuration. Each command warns of each such resource.",
    question: "May drift be hidden?",
    option: "Pass --allow-stale to accept that.",
    is_accepted: |consent| consent.allow_stale,
};

impl Review<'_> {
    pub fn crash(&mut self, report: &Report) -> io::Result<()> {
        let version = self.module.version_in_use(report);
        let finding = self.finding(report, version.as_deref())?;
        if let Some(fix) = &finding.fixed_in {
            let version = version.unwrap_or_default();
            remark(&format!("The lock file now selects {version}. {}", needs_no_rule(fix)));
            return Ok(());
        }
        if let Some(version) = version.filter(|it| Some(it) != report.provider.version.as_ref()) {
            remark(&format!("The lock file now selects {version}, which may have the same bug."));
        }
        if let Some(proof) = finding.proof {
            return self.proved(&finding, proof);
        }
        introduce(&finding);

        let mut is_settled = false;
        for possibility in &finding.cures {
            is_settled |= self.possibility(possibility, finding.cures.len() == 1)?;
        }
        // Only the next run tells whether a guess is right. If it is, `keep_state` never acts.
        let is_guess =
            finding.cures.iter().any(|possibility| matches!(possibility.basis, Basis::Suspect(..)));
        if !is_settled || (is_guess && self.consent.allow_stale) {
            for possibility in &finding.stopgaps {
                self.possibility(possibility, true)?;
            }
        }
        Ok(())
    }

    /// The rules were tried together, so either all of them are written or none.
    fn proved(&mut self, finding: &Finding<'_>, proof: Proof) -> io::Result<()> {
        let Some(call) = finding.report.accused().next() else { return Ok(()) };
        let subject = call.type_name.as_deref().unwrap_or_default();
        remark(&format!("Cause: in {subject}, {}.", list_causes(&call.suspects)));
        let why_none = finding.cures.iter().find_map(|possibility| match &possibility.remedy {
            Remedy::None(why) => Some(&**why),
            _ => None,
        });
        if let Some(why) = why_none.or((!proof.is_by_rules).then_some("")) {
            remark(&format!("No rule is proposed, so edit the configuration. {why}"));
            return Ok(());
        }
        let mut new = Vec::new();
        for possibility in &finding.cures {
            match &possibility.remedy {
                Remedy::Propose(proposal) if !self.has_accepted(proposal) => {
                    new.push((possibility, proposal))
                }
                Remedy::Propose(_) => remark("A rule above covers it."),
                _ => _ = self.remedy(possibility, true)?,
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let text = Vec::from_iter(new.iter().map(|(_, proposal)| proposal.text())).join("\n");
        remark(&format!("This works around it:\n\n{}\n\n", indent(&text)));
        let untried =
            if proof.reach == Reach::End { "" } else { " What the API makes of it was not tried." };
        remark(&format!("In a rehearsal with it, the change {}.{untried}", proof.reach.words()));

        let doubt =
            new.iter().any(|(possibility, _)| lacks_key(possibility.basis)).then_some(CHOOSE);
        let risk = match new.iter().any(|(_, proposal)| proposal.leaves_empty()) {
            true => Some(&EMPTY_LIST),
            false => proof.hides_meaningful_block.then_some(&HIDDEN_BLOCK),
        };
        if self.agrees("Write this?", doubt, risk)? {
            new.into_iter().for_each(|(_, proposal)| self.accept(proposal));
        }
        Ok(())
    }

    fn has_accepted(&self, new: &Proposal) -> bool {
        let mut accepted =
            self.changes.get(&self.module.rule_file).into_iter().flat_map(|it| &it.added);
        accepted.any(|rule| rule.repeats(new) && (rule.leaves_empty() || !new.leaves_empty()))
    }

    /// It takes the place of the same rule without `allow_empty`.
    fn accept(&mut self, new: &Proposal) {
        let added = &mut self.changes.entry(self.module.rule_file.clone()).or_default().added;
        added.retain(|earlier| !new.repeats(earlier));
        added.push(new.clone());
    }

    /// Asks for the provider's version, if the rule that advice offers depends on it.
    fn finding<'r>(&self, report: &'r Report, version: Option<&str>) -> io::Result<Finding<'r>> {
        let finding = Finding::of(report, &self.module.rules, version);
        if !finding.known.iter().any(|known| known.needs_version) {
            return Ok(finding);
        }
        remark(
            "The rule for this crash depends on the provider's version, which the report lacks.",
        );
        if self.consent.yes {
            remark("Run `tfbrace fix` without --yes to give it.");
            return Ok(finding);
        }
        let answer = ask("Which version is it, such as 1.2.3?")?;
        if parse_version(&answer).is_none() {
            remark("That is not a version.");
            return Ok(finding);
        }
        Ok(Finding::of(report, &self.module.rules, Some(&answer)))
    }

    /// Returns whether the crash should now be gone.
    fn possibility(&mut self, possibility: &Possibility<'_>, is_certain: bool) -> io::Result<bool> {
        remark(&cause(possibility.basis));
        self.remedy(possibility, is_certain)
    }

    fn remedy(&mut self, possibility: &Possibility<'_>, is_certain: bool) -> io::Result<bool> {
        let (text, is_settled) = match &possibility.remedy {
            Remedy::Covered(rule) => (format!("{rule} covers it already."), false),
            Remedy::FixedIn(fix) => (needs_no_rule(fix), true),
            Remedy::None(why) => (format!("No rule is proposed. {why}"), false),
            Remedy::Lift(limit) => return self.lift(limit, possibility.basis),
            Remedy::Propose(proposal) => {
                return self.propose(proposal, possibility.basis, is_certain);
            }
        };
        remark(&text);
        Ok(is_settled)
    }

    /// The user has chosen this rule before, so other suspects cast no doubt on it.
    fn lift(&mut self, limit: &VersionLimit, basis: Basis<'_>) -> io::Result<bool> {
        let mut lifted = self.changes.values().flat_map(|change| &change.lifted);
        if lifted.any(|other| other.rule == limit.rule) {
            remark("A rule above covers it.");
            return Ok(true);
        }
        let VersionLimit { rule, versions, file, .. } = limit;
        remark(&format!("{rule} is off, because it is limited to {versions}."));
        let doubt = matches!(basis, Basis::EarlierRule { is_named: false }).then_some(CHOOSE);
        let risk = matches!(basis, Basis::Refresh(_)).then_some(&HIDDEN_DRIFT);
        let is_accepted = self.agrees("Remove that limit?", doubt, risk)?;
        if is_accepted {
            self.changes.entry(file.clone()).or_default().lifted.push(limit.clone());
        }
        Ok(is_accepted)
    }

    fn propose(&mut self, new: &Proposal, basis: Basis<'_>, is_certain: bool) -> io::Result<bool> {
        if self.has_accepted(new) {
            remark("A rule above covers it.");
            return Ok(true);
        }
        remark(&format!("A rule can work around it:\n\n{}\n\n", indent(new.text())));
        effect(basis).iter().for_each(|effect| remark(effect));

        let doubt = (lacks_key(basis) || !is_certain).then_some(CHOOSE);
        let risk = match new.hides_drift() {
            true => Some(&HIDDEN_DRIFT),
            false => new.leaves_empty().then_some(&EMPTY_LIST),
        };
        let is_accepted = self.agrees("Write this rule?", doubt, risk)?;
        if is_accepted {
            self.accept(new);
        }
        Ok(is_accepted)
    }

    fn agrees(&self, question: &str, doubt: Option<&str>, risk: Option<&Risk>) -> io::Result<bool> {
        risk.iter().for_each(|risk| remark(risk.warning));
        let open_risk = risk.filter(|risk| !(risk.is_accepted)(self.consent));
        if !self.consent.yes {
            return Ok(confirm(question)? && open_risk.map_or(Ok(true), |it| confirm(it.question))?);
        }
        let objection = doubt.or(open_risk.map(|risk| risk.option));
        objection.iter().for_each(|objection| remark(&format!("Left out. {objection}")));
        Ok(objection.is_none())
    }
}

/// Says so, if the rule has a `*` in the place of a JSON key.
fn lacks_key(basis: Basis<'_>) -> bool {
    let lacks_key = matches!(basis, Basis::Suspect(_, it) if it.rule_path().contains('*'));
    if lacks_key {
        remark(
            "Reports hold no JSON keys, so `*` reaches every key. Put the right one in its place.",
        );
    }
    lacks_key
}
