//! Takes one variant of a change through the calls that an apply would make, rules included.

use std::sync::Arc;

use super::change::{Change, proposal};
use super::edit::Edit;
use crate::crash::Reach;
use crate::protocol::{Call, Diagnostic, Reply, Slot, plan};
use crate::provider::{Crash, SealedClient, Trial, Unready, Wear};
use crate::rules::{CallEdits, Input, Inputs, ReplyContext, Rule, Stage, in_order};
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub client: &'a SealedClient,
    pub change: &'a Change,
    /// Those in force for the change's type.
    pub rules: &'a [Arc<Rule>],
    pub tolerated: Wear,
}

#[derive(Default)]
pub enum Outcome {
    Passed(Reach),
    /// Nothing is left for the provider to do.
    Idle,
    /// The provider, or a rule, gave an ordinary error.
    Failed(Vec<Diagnostic>),
    Crashed(Crashed),
    #[default]
    Undecided,
}

#[derive(Clone)]
pub struct Crashed {
    pub crash: Arc<Crash>,
    /// What the provider got.
    pub sent: Inputs,
}

#[derive(Default)]
pub struct Run {
    pub outcome: Outcome,
    /// No earlier call's failure can have shaped the outcome.
    pub was_pristine: bool,
    /// The rules that edited the request to apply.
    pub editors: Vec<Arc<Rule>>,
    /// If the change ran to its end.
    pub new_state: Option<Value>,
}

/// Ends a run before its last call.
enum Early {
    Outcome(Outcome),
    Unready(Unready),
}

impl Runner<'_> {
    /// The change as it was planned.
    pub async fn as_planned(&self) -> Result<Run, Unready> {
        let mut run = Run::default();
        let Change { config, planned, reply, .. } = self.change;
        let outcome = match self.change.needs_plan() {
            true => self.plan_and_apply(config, self.rules, &mut run).await,
            false => self.apply(planned.clone(), config, reply, self.rules, &mut run).await,
        };
        finish(outcome, run)
    }

    /// The change from its start, with these edits.
    pub async fn with(&self, edits: &[Edit]) -> Result<Outcome, Unready> {
        let mut run = Run::default();
        let config = edits.iter().fold(self.change.config.clone(), |it, edit| edit.applied_to(it));
        let rules = in_order(self.rules.iter().chain(edits.iter().filter_map(Edit::rule)).cloned());
        let outcome = async {
            // A stand-in is there to get past the crash, and need not be valid.
            if *self.change.config.inner() == config && !self.change.has_stand_ins() {
                self.validate(&config, &rules, &mut run).await?;
            }
            self.plan_and_apply(&config, &rules, &mut run).await
        };
        let outcome = outcome.await;
        Ok(finish(outcome, run)?.outcome)
    }

    async fn validate(
        &self,
        config: &Value,
        rules: &[Arc<Rule>],
        run: &mut Run,
    ) -> Result<(), Early> {
        let values = Inputs::default().with(Input::Config, config.clone());
        let edits = self.edit(rules, Stage::Validate, values)?;
        self.send(&self.change.validate_call(edits.sent()), edits.sent(), run).await.map(drop)
    }

    async fn plan_and_apply(
        &self,
        config: &Value,
        rules: &[Arc<Rule>],
        run: &mut Run,
    ) -> Result<Outcome, Early> {
        let change = self.change;
        let edits = self.edit(
            rules,
            Stage::Plan,
            change.inputs(proposal(&change.schema.block, config, &change.prior), config),
        )?;
        let call = change.plan_call(edits.sent());
        let Some(reply) = self.send(&call, edits.sent(), run).await? else {
            return self
                .apply(change.adapted_plan(config), config, &change.reply, rules, run)
                .await;
        };
        let answer = reply.value(Slot::Planned, &change.schema.ty).and_then(Result::ok);
        let answer = answer.ok_or(Early::Outcome(Outcome::Undecided))?;
        // That is another change, which would begin with a delete.
        if change.is_update() && plan::replaces(&reply, edits.sent().get(Input::Prior), &answer) {
            return Ok(Outcome::Undecided);
        }
        let context = ReplyContext { is_legacy: plan::is_legacy(&reply), ..Default::default() };
        let planned = edits.finish(&answer, context).value.unwrap_or(answer);
        self.apply(planned, config, &reply, rules, run).await
    }

    async fn apply(
        &self,
        planned: Value,
        config: &Value,
        plan: &Reply,
        rules: &[Arc<Rule>],
        run: &mut Run,
    ) -> Result<Outcome, Early> {
        let change = self.change;
        let is_unchanged = planned.canonical() == change.prior.canonical();
        let edits = self.edit(rules, change.stage(), change.inputs(planned, config))?;
        if is_unchanged || edits.is_idle_update() {
            return Ok(Outcome::Idle);
        }
        run.editors = edits.changes().map(|effect| effect.rule).collect();
        let reply = self.send(&change.apply_call(edits.sent(), plan), edits.sent(), run).await?;
        run.new_state =
            reply.as_ref().and_then(|it| it.value(Slot::State, &change.schema.ty)?.ok());
        Ok(Outcome::Passed(if reply.is_some() { Reach::End } else { Reach::Api }))
    }

    fn edit<'r>(
        &'r self,
        rules: &'r [Arc<Rule>],
        stage: Stage,
        values: Inputs,
    ) -> Result<CallEdits<'r>, Early> {
        CallEdits::begin(rules, &self.change.schema, stage, values)
            .map_err(|refusal| Early::Outcome(Outcome::Failed(vec![refusal.diagnostic()])))
    }

    /// `None` if the call reached out.
    async fn send(
        &self,
        call: &Call,
        sent: &Inputs,
        run: &mut Run,
    ) -> Result<Option<Reply>, Early> {
        let tried = self.client.try_call(call, self.tolerated).await.map_err(Early::Unready)?;
        run.was_pristine = tried.was_pristine;
        Err(Early::Outcome(match tried.trial {
            Trial::ReachedOut => return Ok(None),
            Trial::Answered(reply) if !reply.is_error() => return Ok(Some(reply)),
            Trial::Answered(reply) => Outcome::Failed(reply.errors()),
            Trial::Crashed(crash) => Outcome::Crashed(Crashed { crash, sent: sent.clone() }),
            Trial::Rested | Trial::Undecided => Outcome::Undecided,
        }))
    }
}

fn finish(outcome: Result<Outcome, Early>, run: Run) -> Result<Run, Unready> {
    match outcome {
        Ok(outcome) | Err(Early::Outcome(outcome)) => Ok(Run { outcome, ..run }),
        Err(Early::Unready(Unready::TooManyStarts)) => {
            Ok(Run { outcome: Outcome::Undecided, ..run })
        }
        Err(Early::Unready(why)) => Err(why),
    }
}

impl Crashed {
    /// Where it happened. Unlike a fingerprint, this tells two callers of one function apart.
    pub fn place(&self) -> String {
        let frames = self.crash.trace.iter().flat_map(|trace| &trace.frames);
        frames.map(|frame| format!("{}:{}\n", frame.function, frame.line)).collect()
    }
}
