//! The way in: conditions, refusals and edits.

use std::sync::Arc;

use super::{Exchange, Pass, Refusal, Role, Values, WHOLE_VALUE, proposal};
use crate::rules::condition::Facts;
use crate::rules::kinds::{Action, Edit, Place};
use crate::rules::route::Target;
use crate::rules::rule::{Rule, Scope, Stage};
use crate::rules::walk::{Others, Outcome, Walk};
use crate::value::{Path, Value};

impl<'a> Exchange<'a> {
    pub(super) fn apply(&mut self, rule: &'a Arc<Rule>, target: Target<'a>) -> Result<(), Refusal> {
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
        match Role::ALL.map(|role| self.original.get(role)) {
            [prior, Value::Null, Value::Null] => [prior, prior, prior, value],
            [prior, Value::Null, config] => [prior, config, config, value],
            [prior, planned, config] => [prior, planned, config, value],
        }
    }

    fn holds(&self, rule: &Arc<Rule>) -> Result<bool, Refusal> {
        judge(rule, self.variables(&Value::Null), self.original.get(Role::Config))
            .map_err(|reason| Refusal::new(rule, Path::default(), reason))
    }

    /// Whether this is a refresh of a resource whose apply the rule may have edited. For any other
    /// resource, undoing would hide drift.
    fn finds_earlier_edits(&self, rule: &Rule, edit: &dyn Edit) -> bool {
        let (state, null) = (self.original.get(Role::Prior), &Value::Null);
        let held = |prior| judge(rule, [prior, state, state, null], state) == Ok(true);
        self.stage == Stage::Read
            && matches!(rule.scope, Scope::Resource(_))
            // A condition on a change can no longer be told, but what was hidden is in the state.
            && (held(state) || (edit.edits(Role::Prior) && held(null)))
    }

    fn reject(&self, rule: &'a Arc<Rule>, message: &str) -> Result<(), Refusal> {
        let subject = self.original.get(self.subject(&rule.scope));
        if subject.is_null() {
            return Ok(());
        }
        let config = [Some(self.original.get(Role::Config))];
        let outcome = self.walk(rule).rewrite(subject, config, |value, [config]| {
            let holds = judge(rule, self.variables(value), config.unwrap_or(&Value::Null))?;
            if holds { Err(message.to_owned()) } else { Ok(None) }
        });
        outcome.map(drop).map_err(|(path, reason)| Refusal::new(rule, path, reason))
    }

    fn edit(
        &mut self,
        rule: &'a Arc<Rule>,
        edit: &'a dyn Edit,
        target: Target<'a>,
        is_applied: bool,
    ) -> Result<(), Refusal> {
        let (before, walk) = (self.sent.clone(), self.walk(rule));
        let (mut after, mut first, is_legacy) = (before.clone(), None, before.is_legacy);
        // The configuration goes first, because the CLI points into it.
        for role in [Role::Config, Role::Prior, Role::Planned] {
            // A proposal follows from the other two. Edited by itself, it would keep computed
            // values at the indexes that their elements had before.
            let is_derived =
                role == Role::Planned && self.stage == Stage::Plan && edit.edits(Role::Config);
            let is_needless =
                is_derived && Role::ALL.iter().all(|role| after.shares(&before, *role));
            if !is_applied || !edit.edits(role) || before.get(role).is_null() || is_needless {
                continue;
            }
            let rewritten = walk.rewrite(before.get(role), others(&before, role), |value, all| {
                let mut all: Others<3> = all;
                all[role as usize] = Some(value);
                let [prior, planned, config] = all;
                let place = Place { target, role, value, prior, planned, config, is_legacy };
                if is_derived { derive(edit, &place) } else { edit.edit(&place) }
            });
            let rewritten = match rewritten {
                // A state that cannot be edited must still be able to move on to a better one.
                Err(_) if role == Role::Prior && self.stage != Stage::Upgrade => continue,
                outcome => outcome.map_err(|(path, reason)| Refusal::new(rule, path, reason))?,
            };
            if let Some(value) = rewritten.value {
                after = after.with(role, value);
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
        Ok(is_named && judge(self, [state, state, state, &Value::Null], state)?)
    }
}

/// `config` is the configuration's part in what is judged.
fn judge(rule: &Rule, variables: [&Value; 4], config: &Value) -> Result<bool, String> {
    let Some(when) = &rule.when else { return Ok(true) };
    when.holds(&Facts { variables, unknown_is_unset: config.is_wholly_known() })
}

fn others(values: &Values, own: Role) -> Others<'_, 3> {
    Role::ALL.map(|role| (role != own).then(|| values.get(role)))
}

/// What the CLI would have proposed here, had it sent the edited configuration and prior state.
fn derive(edit: &dyn Edit, place: &Place) -> Outcome {
    let edited = |role, value: Option<&Value>| match value.filter(|_| edit.edits(role)) {
        Some(value) => edit.edit(&Place { role, value, ..*place }),
        None => Ok(None),
    };
    let (config, prior) = (edited(Role::Config, place.config)?, edited(Role::Prior, place.prior)?);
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
