//! The way in: conditions, refusals and edits.

use std::sync::Arc;

use super::call::{CallEdits, Pass};
use super::messages::RuleRefusal;
use super::proposal;
use crate::rules::condition::{Budget, Facts};
use crate::rules::inputs::{Input, Inputs};
use crate::rules::kinds::{Action, Edit, Place};
use crate::rules::route::{Target, WHOLE_VALUE};
use crate::rules::rule::Rule;
use crate::rules::scope::{Scope, Stage};
use crate::rules::walk::{Others, Replacement, Walk};
use crate::value::{Path, Schema, Value};

impl<'a> CallEdits<'a> {
    /// Applies one type's rules, in the order given. Either every edit is made, or the call is
    /// refused.
    pub fn begin(
        rules: &'a [Arc<Rule>],
        schema: &'a Schema,
        stage: Stage,
        values: Inputs,
    ) -> Result<Self, RuleRefusal> {
        let (original, sent) = (values.clone(), values);
        let (passes, queues, relays, budget) = Default::default();
        let mut edits = Self { schema, stage, original, sent, passes, queues, relays, budget };
        for rule in rules.iter().filter(|rule| rule.concerns(stage)) {
            match rule.bind(schema) {
                Ok(target) => edits.apply(rule, target)?,
                // The user cannot mend the pack, and without it the call may well pass.
                Err(error) if rule.origin.is_builtin() => tracing::warn!("{error}"),
                Err(error) => return Err(RuleRefusal::of_mistake(rule, &error)),
            }
        }
        Ok(edits)
    }

    fn apply(&mut self, rule: &'a Arc<Rule>, target: Target<'a>) -> Result<(), RuleRefusal> {
        let is_on = rule.on.contains(&self.stage);
        match &*rule.action {
            Action::Reject(reject) if is_on => self.reject(rule, &reject.message)?,
            Action::Serialize(_) if is_on && self.holds(rule)? => self.queues.push(rule),
            Action::ApiReply(_) if is_on && self.holds(rule)? => self.relays.push(rule),
            Action::Edit(editor) => {
                let is_applied = is_on && self.holds(rule)?;
                if is_applied || self.finds_earlier_edits(rule, &*editor.0) {
                    self.edit(rule, &*editor.0, target, is_applied)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn walk(&self, rule: &'a Rule) -> Walk<'a> {
        Walk {
            route: rule.route.as_ref().unwrap_or(&WHOLE_VALUE),
            ty: (self.stage != Stage::Upgrade).then_some(&self.schema.ty),
            is_elementwise: rule.edit().is_some_and(Edit::is_elementwise),
        }
    }

    /// Conditions see the CLI's values, so that no rule's outcome depends on another's. What a call
    /// has stands in for what it lacks, so that a condition picks the same resources in every call.
    fn variables<'v>(&'v self, value: &'v Value) -> [&'v Value; 4] {
        match Input::ALL.map(|input| self.original.get(input)) {
            [prior, Value::Null, Value::Null] => [prior, prior, prior, value],
            [prior, Value::Null, config] => [prior, config, config, value],
            [prior, planned, config] => [prior, planned, config, value],
        }
    }

    fn holds(&self, rule: &Arc<Rule>) -> Result<bool, RuleRefusal> {
        judge(rule, self.variables(&Value::Null), self.original.get(Input::Config), &self.budget)
            .map_err(|reason| RuleRefusal::new(rule, Path::default(), reason))
    }

    /// Whether this is a refresh of a resource whose apply the rule may have edited. For any other
    /// resource, undoing would hide drift.
    fn finds_earlier_edits(&self, rule: &Rule, edit: &dyn Edit) -> bool {
        let (state, null) = (self.original.get(Input::Prior), &Value::Null);
        let held =
            |prior| judge(rule, [prior, state, state, null], state, &self.budget) == Ok(true);
        self.stage == Stage::Read
            && matches!(rule.scope, Scope::Resource(_))
            // A condition on a change can no longer be told, but what was hidden is in the state.
            && (held(state) || (edit.edits(Input::Prior) && held(null)))
    }

    fn reject(&self, rule: &'a Arc<Rule>, message: &str) -> Result<(), RuleRefusal> {
        let subject = self.original.get(self.subject(&rule.scope));
        if subject.is_null() {
            return Ok(());
        }
        let config = [Some(self.original.get(Input::Config))];
        let outcome = self.walk(rule).rewrite(subject, config, |value, [config]| {
            let holds =
                judge(rule, self.variables(value), config.unwrap_or(&Value::Null), &self.budget)?;
            if holds { Err(message.to_owned()) } else { Ok(None) }
        });
        outcome.map(drop).map_err(|(path, reason)| RuleRefusal::new(rule, path, reason))
    }

    fn edit(
        &mut self,
        rule: &'a Arc<Rule>,
        edit: &'a dyn Edit,
        target: Target<'a>,
        is_applied: bool,
    ) -> Result<(), RuleRefusal> {
        let (before, walk) = (self.sent.clone(), self.walk(rule));
        let (mut after, mut first, is_legacy) = (before.clone(), None, before.is_legacy);
        // The configuration goes first, because the CLI points into it.
        for input in [Input::Config, Input::Prior, Input::Planned] {
            // A proposal follows from the other two. Edited by itself, it would keep computed
            // values at the indexes that their elements had before.
            let is_derived =
                input == Input::Planned && self.stage == Stage::Plan && edit.edits(Input::Config);
            let is_needless =
                is_derived && Input::ALL.iter().all(|input| after.shares(&before, *input));
            if !is_applied || !edit.edits(input) || before.get(input).is_null() || is_needless {
                continue;
            }
            let rewritten =
                walk.rewrite(before.get(input), others(&before, input), |value, all| {
                    let mut all: Others<3> = all;
                    all[input as usize] = Some(value);
                    let [prior, planned, config] = all;
                    let place = Place { target, input, value, prior, planned, config, is_legacy };
                    if is_derived { derive(edit, &place) } else { edit.edit(&place) }
                });
            let rewritten = match rewritten {
                // A state that cannot be edited must still be able to move on to a better one.
                Err(_) if input == Input::Prior && self.stage != Stage::Upgrade => continue,
                outcome => {
                    outcome.map_err(|(path, reason)| RuleRefusal::new(rule, path, reason))?
                }
            };
            if let Some(value) = rewritten.value {
                after = after.with(input, value);
                first = first.or(rewritten.first);
            }
        }
        self.sent = after.clone();
        self.passes.push(Pass { rule, edit, walk, target, before, after, is_applied, first });
        Ok(())
    }
}

impl Rule {
    /// Whether the rule lets this state stand, now that its refresh has hit that crash.
    pub fn keeps(&self, state: &Value, fingerprint: &str) -> Result<bool, String> {
        let is_named = matches!(&*self.action, Action::KeepState(it) if it.covers(fingerprint));
        Ok(is_named && judge(self, [state, state, state, &Value::Null], state, &Budget::default())?)
    }
}

/// `config` is the configuration's part in what is judged.
fn judge(
    rule: &Rule,
    variables: [&Value; 4],
    config: &Value,
    budget: &Budget,
) -> Result<bool, String> {
    let Some(when) = &rule.when else { return Ok(true) };
    when.holds(&Facts { variables, unknown_is_unset: config.is_wholly_known(), budget })
}

fn others(values: &Inputs, own: Input) -> Others<'_, 3> {
    Input::ALL.map(|input| (input != own).then(|| values.get(input)))
}

/// What the CLI would have proposed here, had it sent the edited configuration and prior state.
fn derive(edit: &dyn Edit, place: &Place) -> Replacement {
    let edited = |input, value: Option<&Value>| match value.filter(|_| edit.edits(input)) {
        Some(value) => edit.edit(&Place { input, value, ..*place }),
        None => Ok(None),
    };
    let (config, prior) =
        (edited(Input::Config, place.config)?, edited(Input::Prior, place.prior)?);
    let is_from_prior = place.prior == Some(place.value) && place.config.is_none_or(Value::is_null);
    let field = place.target.field.filter(|_| !edit.is_elementwise());
    let is_computed = place.config.is_none() || field.is_some_and(|field| field.computed);
    Ok(match (config, place.config) {
        (Some(config), _) => Some(proposal::merge(field, config, prior.as_ref().or(place.prior))),
        _ if is_from_prior && is_computed => prior,
        (None, Some(config)) if prior.is_some() && !config.is_null() => {
            Some(proposal::merge(field, config.clone(), prior.as_ref()))
        }
        _ => None,
    })
}
