//! Judges each change of one provider configuration, and raises no false alarm.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::change::Change;
use super::edit::{self, Edit};
use super::runner::{Crashed, Outcome, Run, Runner};
use super::shrink::{Cure, Shrinker};
use super::stand_ins::Outputs;
use crate::crash::{Cause, Proof, Rehearsal, Suspect};
use crate::protocol::Diagnostic;
use crate::provider::{Crash, SealedClient, Unready, Wear};
use crate::rules::Rule;

/// The other kinds of edit cure a wrong plan, which no rehearsal shows.
const KINDS_AGAINST_CRASHES: [&str; 2] = ["drop_empty", "fill"];

/// Of the starts that confirm a failure, most are kept for crashes.
const MOST_ERRORS_CONFIRMED: usize = 4;
/// After those, an error counts unless it has Go's words for a call that the seal refused.
const REFUSED: &str = "operation not permitted";

pub struct Rehearser {
    client: Arc<SealedClient>,
    /// The provider's own configuration has unknown values, so the apply will have another.
    has_unknown_settings: bool,
    /// For each failure that has been tried in a pristine process, whether it came there too.
    confirmed: HashMap<String, bool>,
    errors_confirmed: usize,
    /// The places of the crashes that no edit of the configuration has avoided.
    unexplained: HashSet<String>,
    outputs: Outputs,
}

pub enum Verdict {
    /// With each of the user's rules that edited it, and whether it passes without that one too.
    Passed(Vec<(Arc<Rule>, bool)>),
    /// It would end in these errors, before anything is sent.
    Failed(Vec<Diagnostic>),
    Crashed(Finding),
    /// It could not be tried, or what happened may not happen in the apply.
    Untried,
}

pub struct Finding {
    pub crash: Arc<Crash>,
    /// In the order in which they were met. Empty unless `rehearsal` has a proof.
    pub causes: Vec<Suspect>,
    pub rehearsal: Rehearsal,
}

impl Rehearser {
    pub fn new(client: Arc<SealedClient>, has_unknown_settings: bool) -> Self {
        let (confirmed, errors_confirmed, unexplained, outputs) = Default::default();
        Self { client, has_unknown_settings, confirmed, errors_confirmed, unexplained, outputs }
    }

    /// `rules` are those in force for the change's type.
    pub async fn rehearse(
        &mut self,
        change: &mut Change,
        rules: &[Arc<Rule>],
    ) -> Result<Verdict, Unready> {
        change.choose_stand_ins(&self.outputs);
        let (client, change) = (self.client.clone(), &*change);
        let runner = Runner { client: &client, change, rules, tolerated: Wear::Refused };
        let is_exact = !change.has_stand_ins() && !self.has_unknown_settings;
        let mut run = runner.as_planned().await?;
        // It may have shared an earlier call's lookup, which was just failing.
        if matches!(run.outcome, Outcome::Failed(_)) && !run.was_pristine {
            run = runner.as_planned().await?;
        }
        let Run { outcome, was_pristine, editors, new_state } = run;
        new_state.iter().for_each(|state| self.outputs.note(&change.planned, state));
        let failure = match &outcome {
            Outcome::Passed(_) | Outcome::Idle => {
                return Ok(Verdict::Passed(without_each(runner, editors).await?));
            }
            Outcome::Crashed(crashed) => {
                let mut shrinker = Shrinker::new(runner, crashed);
                if let Some(cure) = shrinker.by_rules().await {
                    return Ok(Verdict::Crashed(cured(change, crashed, cure)));
                }
                crashed.place()
            }
            Outcome::Failed(errors) => errors.iter().map(|error| &*error.summary).collect(),
            Outcome::Undecided => return Ok(Verdict::Untried),
        };
        if !is_exact {
            return Ok(Verdict::Untried);
        }
        let is_real = match (self.confirmed.get(&failure), &outcome) {
            _ if was_pristine => Some(true),
            (Some(is_real), _) => Some(*is_real),
            (None, Outcome::Failed(errors)) if self.errors_confirmed >= MOST_ERRORS_CONFIRMED => {
                Some(!errors.iter().any(|error| error.to_string().contains(REFUSED)))
            }
            (None, outcome) => {
                self.errors_confirmed += usize::from(matches!(outcome, Outcome::Failed(_)));
                fails_in_pristine_process(runner).await?
            }
        };
        self.confirmed.extend(is_real.map(|is_real| (failure, is_real)));
        Ok(match (is_real, outcome) {
            (Some(true), Outcome::Failed(errors)) => Verdict::Failed(errors),
            (Some(true), Outcome::Crashed(it)) => Verdict::Crashed(self.explain(runner, &it).await),
            (Some(false), _) => Verdict::Passed(Vec::new()),
            _ => Verdict::Untried,
        })
    }

    async fn explain(&mut self, runner: Runner<'_>, crashed: &Crashed) -> Finding {
        if !self.unexplained.contains(&crashed.place()) {
            if let Some(cure) = Shrinker::new(runner, crashed).by_settings().await {
                return cured(runner.change, crashed, cure);
            }
            self.unexplained.insert(crashed.place());
        }
        let smallest_part = Shrinker::new(runner, crashed).smallest_part().await;
        let rehearsal = Rehearsal { proof: None, smallest_part };
        Finding { crash: crashed.crash.clone(), causes: Vec::new(), rehearsal }
    }
}

/// The proved causes of a change that is known to crash, with no rule in force.
pub async fn prove(client: &SealedClient, change: &Change) -> Option<Finding> {
    let runner = Runner { client, change, rules: &[], tolerated: Wear::Refused };
    let Outcome::Crashed(crashed) = runner.as_planned().await.ok()?.outcome else { return None };
    let mut shrinker = Shrinker::new(runner, &crashed);
    let cure = match shrinker.by_rules().await {
        Some(cure) => cure,
        None => shrinker.by_settings().await?,
    };
    Some(cured(change, &crashed, cure))
}

/// A provider may remember that an earlier call could not reach its API, and fail on that.
async fn fails_in_pristine_process(runner: Runner<'_>) -> Result<Option<bool>, Unready> {
    Ok(match (Runner { tolerated: Wear::Pristine, ..runner }).as_planned().await?.outcome {
        Outcome::Passed(_) | Outcome::Idle => Some(false),
        Outcome::Failed(_) | Outcome::Crashed(_) => Some(true),
        Outcome::Undecided => None,
    })
}

fn cured(change: &Change, crashed: &Crashed, Cure { edits, reach }: Cure) -> Finding {
    let is_by_rules = edits.iter().all(|edit| edit.rule().is_some());
    let causes = Vec::from_iter(edits.into_iter().flat_map(|Edit { causes, .. }| causes));
    let may_have_meaning = |block: &Suspect| {
        let was_emptied = causes.iter().any(|inner| inner.is_inside(block));
        block.cause == Cause::EmptyBlock && (was_emptied || edit::is_flag(change, block))
    };
    let proof =
        Proof { is_by_rules, reach, hides_meaningful_block: causes.iter().any(may_have_meaning) };
    let rehearsal = Rehearsal { proof: Some(proof), smallest_part: None };
    Finding { crash: crashed.crash.clone(), causes, rehearsal }
}

async fn without_each(
    runner: Runner<'_>,
    editors: Vec<Arc<Rule>>,
) -> Result<Vec<(Arc<Rule>, bool)>, Unready> {
    let is_in_question = |rule: &Arc<Rule>| {
        !rule.origin.is_builtin() && !rule.quiet && KINDS_AGAINST_CRASHES.contains(&rule.kind())
    };
    let mut findings = Vec::new();
    for rule in editors.into_iter().filter(is_in_question) {
        let others =
            Vec::from_iter(runner.rules.iter().filter(|it| !Arc::ptr_eq(it, &rule)).cloned());
        let outcome = Runner { rules: &others, ..runner }.with(&[]).await?;
        findings.push((rule, matches!(outcome, Outcome::Passed(_))));
    }
    Ok(findings)
}
