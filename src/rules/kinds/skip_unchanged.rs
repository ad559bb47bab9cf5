//! `skip_unchanged`: hides an attribute from an update that does not change it.

use super::edit::{Answer, Edit, Place, misfit};
use super::syntax::RuleKind;
use crate::rules::compare::equal;
use crate::rules::emptiness::is_zero;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::pairing::pair;
use crate::rules::route::Target;
use crate::rules::scope::Stage;
use crate::rules::settings::Settings;
use crate::rules::walk::{MISSING, Replacement};
use crate::value::{Field, Type, Value};

pub const KIND: RuleKind = RuleKind {
    calls: |stage, _| stage == Stage::Update,
    ..RuleKind::new("skip_unchanged", &["on", "when", "quiet", "any_order"])
};

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    Ok(SkipUnchanged { any_order: settings.flag("any_order")? })
}

#[derive(Debug, PartialEq)]
struct SkipUnchanged {
    any_order: bool,
}

impl SkipUnchanged {
    fn is_unchanged(&self, prior: &Value, planned: &Value) -> bool {
        match prior.elements().zip(planned.elements()) {
            Some((old, new)) if self.any_order => {
                let same =
                    |(item, at): (_, Option<usize>)| at.is_some_and(|at| equal(item, &new[at]));
                old.len() == new.len() && old.iter().zip(pair(old, new)).all(same)
            }
            _ => equal(prior, planned),
        }
    }
}

impl Edit for SkipUnchanged {
    fn deed(&self) -> &'static str {
        "leaves out the unchanged"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        match target.ty {
            _ if target.is_in_set => Err(Mistake::new(
                "`skip_unchanged` cannot reach into a set, whose elements are known by their values",
                "name the set itself",
            )),
            _ if target.field.is_some_and(has_write_only) => Err(Mistake::new(
                "`skip_unchanged` cannot tell whether a write-only attribute has changed",
                "name attributes that the state holds",
            )),
            Some(ty) if self.any_order && !matches!(ty, Type::List(_) | Type::Set(_)) => {
                Err(misfit("any_order", ty, "only a list has an order"))
            }
            _ => Ok(()),
        }
    }

    /// Every value is judged by the same two, so it is hidden from all of them or from none.
    fn edit(&self, place: &Place) -> Replacement {
        let is_hidden = !place.target.is_absent(place.value)
            && place.prior.zip(place.planned).is_some_and(|(old, new)| self.is_unchanged(old, new));
        Ok(is_hidden.then(|| nothing(place)))
    }

    /// The provider may have read the attribute again, and then its word stands.
    fn restore(&self, answer: &Answer) -> Option<Value> {
        let Answer { reply, before, sent, .. } = *answer;
        let is_reordered = self.any_order && self.is_unchanged(reply, before);
        let is_unread = is_zero(reply) || answer.target.is_absent(reply);
        (before != sent && (is_unread || is_reordered)).then(|| before.clone())
    }
}

/// What stands in for a hidden value.
fn nothing(place: &Place) -> Value {
    let Place { target, input, is_legacy, .. } = *place;
    match target.field {
        None if target.is_key || target.ty.is_none() => MISSING.clone(),
        // SDKv2 would put its default in place of a null, and apply that as a change.
        Some(field) if is_legacy && input != Input::Config && !field.computed => match field.ty {
            Type::String => "".into(),
            Type::Number => 0.into(),
            Type::Bool => Value::Bool(false),
            Type::Map(_) => Value::Map([].into()),
            _ => target.absent(),
        },
        _ => target.absent(),
    }
}

fn has_write_only(field: &Field) -> bool {
    field.write_only || field.nested.iter().any(|it| it.block.fields.values().any(has_write_only))
}
