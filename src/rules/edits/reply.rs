//! The way back: undoes the edits in a reply.

use super::call::{CallEdits, Pass};
use super::messages::RuleEffect;
use super::proposal;
use super::undecided::Undecided;
use crate::rules::compare::{alike, completes, equal};
use crate::rules::inputs::{Input, Inputs};
use crate::rules::kinds::Answer;
use crate::rules::scope::Stage;
use crate::rules::walk::Rewritten;
use crate::value::{Path, Value};

/// What is known about a reply besides its value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplyContext {
    pub is_error: bool,
    /// The provider is excused from the CLI's checks, as SDKv2 is.
    pub is_legacy: bool,
    /// This plan is not the one that an apply repeats, which must keep the shape of the first.
    pub is_first_plan: bool,
}

#[derive(Default)]
pub struct Restored {
    /// `None` if the CLI gets the reply as it is.
    pub value: Option<Value>,
    pub changes: Vec<RuleEffect>,
}

impl Restored {
    fn take(&mut self, pass: &Pass, rewritten: Rewritten) {
        self.value = rewritten.value.or(self.value.take());
        self.changes
            .extend(rewritten.first.map(|path| RuleEffect { rule: pass.rule.clone(), path }));
    }
}

impl CallEdits<'_> {
    /// Turns the state or plan that the provider answered with into the one for the CLI.
    pub fn finish(&self, reply: &Value, context: ReplyContext) -> Restored {
        let mut restored = Restored::default();
        // With the reply's lists in the order sent, each edit finds its places where it left them.
        for pass in self.passes.iter().filter(|_| self.passes.len() > 1) {
            let rewritten = self.conform(pass, restored.value.as_ref().unwrap_or(reply));
            restored.take(pass, rewritten);
        }
        let [prior, _, config] = Input::ALL.map(|input| self.original.get(input));
        // Where only the rules made a difference, the plan is empty. If the state holds something
        // that they hide, or has to, it follows the configuration instead, by an idle update.
        if self.stage == Stage::Plan
            && context.is_first_plan
            && self.sent.shares(&self.original, Input::Prior)
            && !self.passes.iter().any(|pass| pass.first.is_some() && pass.edit.is_kept_in_state())
            && equal(restored.value.as_ref().unwrap_or(reply), prior)
            && (context.is_legacy || proposal::may_keep_prior(&self.schema.block, prior, config))
        {
            return restored;
        }
        for pass in self.passes.iter().rev() {
            let rewritten = self.restore(pass, restored.value.as_ref().unwrap_or(reply), context);
            restored.take(pass, rewritten);
        }
        if self.stage == Stage::Plan && !config.is_wholly_known() {
            for pass in &self.passes {
                let rewritten =
                    self.mark_unknown(pass, restored.value.as_ref().unwrap_or(reply), context);
                restored.take(pass, rewritten);
            }
        }
        restored
    }

    /// The part of a path in `requires_replace` that means to the CLI what the whole meant to the
    /// provider. The CLI replaces only if it finds a change there, and the edits move elements.
    pub fn replacement_path(&self, path: &Path, reply: &Value, restored: &Value) -> Option<Path> {
        let differ = |prior: &Value, planned: &Value, path: &Path| {
            let [old, new] = [prior, planned].map(|value| value.at(path).unwrap_or(&Value::Null));
            !new.is_wholly_known() || !equal(old, new)
        };
        let prior = self.original.get(Input::Prior);
        let is_changed = |path: &Path| differ(prior, restored, path);
        if !differ(self.sent.get(Input::Prior), reply, path) {
            let is_reachable = prior.at(path).or(restored.at(path)).is_some();
            let is_out_of_reach = reply.at(path).is_none();
            return (!is_changed(path) && (is_reachable || is_out_of_reach)).then(|| path.clone());
        }
        let prefixes =
            (1..=path.steps().len()).rev().map(|n| path.steps()[..n].iter().cloned().collect());
        prefixes.into_iter().find(is_changed).or_else(|| Some(path.clone()))
    }

    /// At plan the configuration is the model, since the proposal mixes it with the prior state.
    fn config_at_plan<'v>(&self, values: &'v Inputs) -> Option<&'v Value> {
        (self.stage == Stage::Plan).then(|| values.get(Input::Config))
    }

    fn conform(&self, pass: &Pass, reply: &Value) -> Rewritten {
        let subject = self.sent.get(self.subject(&pass.rule.scope));
        let models = [self.config_at_plan(&self.sent), Some(subject)];
        let rewritten = pass.walk.rewrite(reply, models, |reply, [config, subject]| {
            let model = config.filter(|config| !pass.target.is_absent(config)).or(subject);
            Ok(model.and_then(|model| pass.edit.conform(reply, model)))
        });
        rewritten.unwrap_or_default()
    }

    fn mark_unknown(&self, pass: &Pass, planned: &Value, context: ReplyContext) -> Rewritten {
        let models = [Input::Config, Input::Prior].map(|input| Some(self.original.get(input)));
        let rewritten = pass.walk.rewrite(planned, models, |planned, [config, prior]| {
            let olds = prior.and_then(Value::elements).unwrap_or_default();
            let (block, is_legacy) = (pass.target.block(), context.is_legacy);
            let undecided = Undecided { block, is_legacy, has_prior: !olds.is_empty() };
            Ok(config.and_then(|config| {
                let from = pass.edit.first_undecided(config, olds)?;
                Some(undecided.mark_unknown(planned.clone(), config, from))
            }))
        });
        rewritten.unwrap_or_default()
    }

    fn restore(&self, pass: &Pass, reply: &Value, context: ReplyContext) -> Rewritten {
        let Pass { before, after, target, .. } = pass;
        let subject = self.subject(&pass.rule.scope);
        let is_update = self.stage == Stage::Update;
        let models = [
            self.config_at_plan(before),
            Some(before.get(subject)),
            is_update.then(|| before.get(Input::Prior)),
            self.config_at_plan(after),
            Some(after.get(subject)),
            is_update.then(|| after.get(Input::Prior)),
        ];
        // A refresh undoes what the apply before it made of the planned value.
        let subject = if pass.is_applied { subject } else { Input::Planned };
        let rewritten = pass.walk.rewrite(reply, models, |reply, models| {
            let [config, ours, prior, sent_config, sent, sent_prior] = models;
            let (input, model) = if is_echo(reply, sent_prior, sent, context) {
                (Input::Prior, prior.zip(sent_prior))
            } else if config.is_some_and(|config| !target.is_absent(config)) {
                (subject, config.zip(sent_config))
            } else {
                (subject, ours.zip(sent))
            };
            Ok(model.and_then(|(before, sent)| {
                pass.edit.restore(&Answer {
                    stage: self.stage,
                    target: *target,
                    input,
                    reply,
                    before,
                    sent,
                })
            }))
        });
        rewritten.unwrap_or_default()
    }
}

/// Whether an update answered with the prior value that it was sent, as a failed one may.
fn is_echo(
    reply: &Value,
    prior: Option<&Value>,
    planned: Option<&Value>,
    context: ReplyContext,
) -> bool {
    let Some(prior) = prior else { return false };
    let is_as_planned = planned.is_some_and(|planned| completes(reply, planned));
    if context.is_error {
        alike(reply, prior) || (completes(reply, prior) && !is_as_planned)
    } else {
        !is_as_planned && alike(reply, prior)
    }
}
