//! Tries configurations of one type within a budget, mends those that are refused, and turns each
//! new crash into a finding.

use std::collections::HashMap;
use std::sync::Arc;

use super::case::{Case, Shrunk};
use super::cli_calls::{CliCalls, Phase, TryOutcome, bare_state, full_state};
use super::draft;
use super::findings::{Findings, identity};
use super::learn::{Constants, Lessons, Mender, Pin};
use super::target::Target;
use crate::crash::trace::Class;
use crate::provider::{Crash, CrashKind, SealedClient, Unready, Wear};
use crate::rehearse::{self, many_parts};
use crate::value::{Name, Value};

/// Of the tries that one configuration gets.
const MOST_REPAIRS: usize = 30;
/// Of those that follow an error of the plan or the apply, whose words say less.
const MOST_LATE_REPAIRS: usize = 8;
/// Of the tries in one round that hang.
const MOST_HANGS: usize = 3;
/// A try that ends the process costs a start, and so counts as this many.
const COST_OF_A_DEATH: usize = 20;

/// Why a type gets no more tries for now.
pub enum Halt {
    OutOfTries,
    TooManyHangs,
    Unready(Unready),
}

impl From<Unready> for Halt {
    fn from(why: Unready) -> Self {
        Self::Unready(why)
    }
}

/// What every prober of one scan shares.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub constants: &'a Constants,
    /// Without them, crashes are only outcomes.
    pub findings: Option<&'a Findings>,
    pub until: Phase,
}

pub struct Prober<'a> {
    client: &'a SealedClient,
    pub target: &'a Target,
    pub shared: Shared<'a>,
    pub tries_left: usize,
    hangs: usize,
    /// Every create fails for want of something that a scan cannot give, so that is no obstacle to an update.
    pub are_creates_refused: bool,
    /// By configuration, the plan of a create that may succeed.
    plans: HashMap<Value, Option<Value>>,
}

impl<'a> Prober<'a> {
    pub fn new(
        client: &'a SealedClient,
        target: &'a Target,
        shared: Shared<'a>,
        tries: usize,
    ) -> Self {
        Self {
            client,
            target,
            shared,
            tries_left: tries,
            hangs: 0,
            are_creates_refused: false,
            plans: HashMap::new(),
        }
    }

    /// The configuration that gets furthest, with repairs, and how far.
    pub async fn settle(
        &mut self,
        config: Value,
        pin: Pin<'_>,
        lessons: &mut Lessons,
    ) -> Result<(Value, TryOutcome), Halt> {
        let (root, place) = (self.target.root(), pin.route());
        let mut mender = Mender::new(root, pin, self.shared.constants);
        let outcome = self.probe(&Case::create(&config), place).await?;
        let (mut best, mut late_repairs) = ((config, outcome), 0);
        let mut now = best.clone();
        for _ in 0..MOST_REPAIRS {
            let TryOutcome::Refused(phase, errors) = &now.1 else { break };
            late_repairs += usize::from(best.1.is_valid());
            let config =
                (late_repairs <= MOST_LATE_REPAIRS).then(|| mender.mended(&now.0, errors, lessons));
            let Some(config) = config.flatten() else { break };
            // An error may ask for several things, and stay the same until it has them all.
            let adds =
                draft::set_routes(root, &config).len() > draft::set_routes(root, &now.0).len();
            match self.probe(&Case::create(&config), place).await? {
                // The repairs were idle, or worse. The mender has others.
                TryOutcome::Void => {}
                TryOutcome::Refused(again, same) if again == *phase && same == *errors && !adds => {
                }
                outcome => now = (config, outcome),
            }
            if progress(&now.1) > progress(&best.1) || !best.1.is_valid() {
                best = now.clone();
            }
        }
        if best.1.is_valid() && matches!(pin, Pin::Present(_)) {
            lessons.learn(root, &best.0);
        }
        Ok(best)
    }

    /// `place` is the field whose shape is being tried.
    pub async fn probe(&mut self, case: &Case, place: &[Name]) -> Result<TryOutcome, Halt> {
        self.tries_left = self.tries_left.checked_sub(1).ok_or(Halt::OutOfTries)?;
        let outcome = self.run(case).await?;
        if let (TryOutcome::Crashed(_, crash), Some(findings)) = (&outcome, self.shared.findings)
            && let Some(claim) = findings.claim(crash)
            && let Some(shrunk) = self.shrunk(case.clone(), crash).await?
        {
            findings.confirm_and_save(claim, self.target, shrunk, place).await?;
        }
        if matches!(&outcome, TryOutcome::Crashed(_, it) if !matches!(it.kind, CrashKind::Contained))
        {
            self.tries_left = self.tries_left.saturating_sub(COST_OF_A_DEATH);
        }
        self.hangs += usize::from(matches!(outcome, TryOutcome::Undecided));
        if self.hangs > MOST_HANGS { Err(Halt::TooManyHangs) } else { Ok(outcome) }
    }

    fn calls(&self) -> CliCalls<'a> {
        CliCalls::new(self.client, self.target, Wear::Refused, self.shared.until)
    }

    async fn run(&mut self, case: &Case) -> Result<TryOutcome, Unready> {
        let state = self.state_before(case).await?;
        match (&case.earlier, &state) {
            (Some(_), None) => Ok(TryOutcome::Void),
            _ => self.calls().run(&case.config, state.as_ref()).await,
        }
    }

    async fn state_before(&mut self, case: &Case) -> Result<Option<Value>, Unready> {
        Ok(self.plan_before(case).await?.map(|it| bare_state(&it, &self.target.schema.ty)))
    }

    async fn plan_before(&mut self, case: &Case) -> Result<Option<Value>, Unready> {
        let Some(earlier) = &case.earlier else { return Ok(None) };
        if !self.plans.contains_key(earlier) {
            let mut calls = self.calls();
            let outcome = calls.run(earlier, None).await?;
            let may_succeed =
                outcome.may_succeed() || self.are_creates_refused && outcome.is_past_plan();
            self.plans.insert(earlier.clone(), calls.planned.filter(|_| may_succeed));
        }
        Ok(self.plans[earlier].clone())
    }

    /// Without all that the crash does not need. `None` if a made-up state has caused it.
    async fn shrunk(
        &mut self,
        mut case: Case,
        crash: &Arc<Crash>,
    ) -> Result<Option<Shrunk>, Unready> {
        let root = self.target.root();
        let is_alike = |it: &TryOutcome| matches!(it, TryOutcome::Crashed(_, it) if identity(it) == identity(crash));
        if let Some(planned) = self.plan_before(&case).await? {
            // A real state has all that is computed, and an ID in the provider's own form.
            let is_of_parts = crash
                .trace
                .iter()
                .any(|it| matches!(it.class, Class::IndexOutOfRange | Class::SliceBounds));
            let text = if is_of_parts { &many_parts() } else { "tfbrace" };
            let state = full_state(&planned, &self.target.schema.ty, text);
            if !is_alike(&self.calls().run(&case.config, Some(&state)).await?) {
                return Ok(None);
            }
        }
        let routes = case.configs().flat_map(|config| draft::set_routes(root, config));
        for route in std::collections::BTreeSet::from_iter(routes) {
            let without = |config: &Value| draft::without(root, config, &route);
            let smaller =
                Case { config: without(&case.config), earlier: case.earlier.as_ref().map(without) };
            // An empty block would be a second thing that is wrong with it.
            let outer = &route[..route.len() - 1];
            let is_emptied = |config| draft::holds_empty_block(root, config, outer);
            let empties = smaller
                .configs()
                .zip(case.configs())
                .any(|(new, old)| is_emptied(new) && !is_emptied(old));
            if smaller != case && !empties && is_alike(&self.run(&smaller).await?) {
                case = smaller;
            }
        }
        let (state, mut calls) = (self.state_before(&case).await?, self.calls());
        calls.run(&case.config, state.as_ref()).await?;
        let proof = match &calls.change {
            Some(change) => rehearse::prove(self.client, change).await,
            None => None,
        };
        Ok(Some(Shrunk { case, state, proof }))
    }
}

fn progress(outcome: &TryOutcome) -> Option<(Phase, bool)> {
    match outcome {
        TryOutcome::Void | TryOutcome::Undecided => None,
        TryOutcome::Refused(phase, _) => Some((*phase, false)),
        TryOutcome::ReachedOut(phase) | TryOutcome::Done(phase) | TryOutcome::Crashed(phase, _) => {
            Some((*phase, true))
        }
    }
}
