//! `drop_empty`: hides empty blocks, and null or `""` elements.

use super::edit::{Answer, Edit, JSON_HINT, Place, misfit};
use super::syntax::RuleKind;
use crate::rules::containers::{entries, entries_like, sequence_like};
use crate::rules::emptiness::{is_empty, is_empty_if};
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::route::{Target, element_type};
use crate::rules::scope::Stage;
use crate::rules::settings::Settings;
use crate::rules::walk::Replacement;
use crate::value::{Nesting, Type, Value};

pub const KIND: RuleKind = RuleKind {
    // A block may be empty only once the blocks inside it are gone.
    is_inside_out: true,
    ..RuleKind::new("drop_empty", &["on", "when", "quiet", "allow_empty", "only_new"])
};

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    Ok(DropEmpty {
        allow_empty: settings.flag("allow_empty")?,
        only_new: settings.flag("only_new")?,
    })
}

const LEFT_EMPTY: &str = "Every value here is null or \"\", so none would be left, and to many APIs \
    an empty list means \"everything\". Correct the configuration or, if the provider should get an \
    empty list, add `allow_empty = true` to the rule.";

#[derive(Debug, PartialEq)]
struct DropEmpty {
    allow_empty: bool,
    /// Edit a list only where SDKv2 would read one of its elements as nil.
    only_new: bool,
}

impl DropEmpty {
    /// Whether the provider may get this collection with nothing left in it.
    fn may_empty(&self, collection: &Value, target: Target) -> bool {
        self.allow_empty || holds_blocks(collection, target)
    }
}

impl Edit for DropEmpty {
    fn deed(&self) -> &'static str {
        "hides what is empty in"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        let nesting = target.field.and_then(|field| Some(field.nested.as_ref()?.nesting));
        match target.ty {
            Some(ty) if self.only_new && !matches!(ty, Type::List(_)) => {
                Err(misfit("only_new", ty, "only a list has places that can be new"))
            }
            Some(ty) if nesting == Some(Nesting::Group) => {
                Err(misfit(KIND.name, ty, "the provider requires this block to be there"))
            }
            None | Some(Type::List(_) | Type::Set(_) | Type::Map(_) | Type::Object(_)) => Ok(()),
            Some(ty @ Type::String) => Err(misfit(
                KIND.name,
                ty,
                &format!("name the list or the block that holds it; {JSON_HINT}"),
            )),
            Some(ty) => Err(misfit(KIND.name, ty, "name a block, a list, a set or a map")),
        }
    }

    /// Otherwise the stock CLI's next plan would send the provider what crashes it.
    fn is_kept_in_state(&self) -> bool {
        true
    }

    fn edit(&self, place: &Place) -> Replacement {
        let Place { value, target, .. } = *place;
        let unknown_is_unset = place.unknown_is_unset();
        let is_hidden = |item: &Value| is_hidden(item, value, unknown_is_unset);
        if is_single(target) {
            return Ok(is_empty_if(value, unknown_is_unset).then_some(Value::Null));
        }
        let hidden = value.children().filter(|(_, item)| is_hidden(item)).count();
        if hidden == 0 || (self.only_new && !has_new_empty_element(place)) {
            return Ok(None);
        }
        if value.children().count() == hidden {
            // A state that holds such a list must still be able to move on to a better one.
            if !self.may_empty(value, target) {
                return if place.input == Input::Prior { Ok(None) } else { Err(LEFT_EMPTY.into()) };
            }
            // SDKv2 lets some attributes be written as blocks. With no block they are null, and an
            // empty list would be an order to remove what is there.
            let is_attribute = target.field.is_some_and(|it| it.nested.is_none() && it.optional);
            if is_attribute && holds_blocks(value, target) {
                return Ok(Some(Value::Null));
            }
        }
        Ok(Some(match value.elements() {
            Some(items) => {
                sequence_like(value, items.iter().filter(|it| !is_hidden(it)).cloned().collect())
            }
            None => {
                let kept = entries(value).into_iter().flatten().filter(|(_, it)| !is_hidden(it));
                entries_like(value, kept.map(|(key, item)| (key, item.clone())))
            }
        }))
    }

    fn restore(&self, answer: &Answer) -> Option<Value> {
        let Answer { reply, before, .. } = *answer;
        let unknown_is_unset = answer.stage != Stage::Plan;
        let is_hidden = |item: &Value| is_hidden(item, before, unknown_is_unset);
        if self.only_new && !was_hidden(answer) {
            return None;
        }
        // The provider may compute what it did not get, but a plan has to hold what is configured.
        let is_all_hidden = || before.children().all(|(_, item)| is_hidden(item));
        // With `only_new` so has the state, since no edit hides the difference from the next plan.
        let may_compute = answer.target.field.is_some_and(|field| field.computed);
        if self.only_new && may_compute && answer.stage != Stage::Read && is_all_hidden() {
            let items = before.elements()?.iter().map(|item| as_if_read(item, answer.target));
            return Some(sequence_like(before, items.collect()));
        }
        let is_computed = reply.is_unknown() && (is_single(answer.target) || is_all_hidden());
        let reply = if is_computed { &Value::Null } else { reply };
        if is_single(answer.target) {
            let was_hidden = !before.is_null() && is_empty_if(before, unknown_is_unset);
            return (was_hidden && is_empty(reply)).then(|| before.without_unknowns());
        }
        if reply.is_unknown() || !before.children().any(|(_, item)| is_hidden(item)) {
            return None;
        }
        // With no value left beside them, the hidden ones could not be hidden again.
        let has_lost_all = reply.children().all(|(_, item)| is_hidden(item));
        if answer.stage == Stage::Read && has_lost_all && !self.may_empty(before, answer.target) {
            return None;
        }
        let Some(items) = before.elements() else {
            let hidden =
                entries(before)?.filter(|(key, it)| is_hidden(it) && reply.get(key).is_none());
            let reported = entries(reply).into_iter().flatten().map(|(key, it)| (key, it.clone()));
            let all = hidden.map(|(key, item)| (key, item.without_unknowns())).chain(reported);
            return (reply.is_null() || entries(reply).is_some())
                .then(|| entries_like(before, all));
        };
        let reported = if reply.is_null() { &[] } else { reply.elements()? };
        let reported: Vec<_> = reported.iter().filter(|it| !is_empty(it)).collect();
        // What the provider reports beyond what it was sent is real, and takes a hidden one's place.
        let mut room = items.len().saturating_sub(reported.len());
        let mut reported = reported.into_iter().cloned();
        let mut restored = Vec::with_capacity(items.len());
        for item in items {
            if room > 0 && is_hidden(item) {
                room -= 1;
                restored.push(item.without_unknowns());
            } else {
                restored.extend(reported.next());
            }
        }
        restored.extend(reported);
        Some(sequence_like(before, restored))
    }

    fn first_undecided(&self, config: &Value, _prior: &[Value]) -> Option<usize> {
        let blocks = config.elements().unwrap_or(std::slice::from_ref(config));
        blocks.iter().position(|block| is_empty_if(block, true) && !is_empty(block))
    }
}

/// SDKv2 reads an empty element as nil only if the prior state has no value at its index. Otherwise
/// the provider gets `""`, or a block of zero values, and copes. An empty block that it has not
/// read from the API is one that tfbrace has put back, and is still new to the provider.
fn has_new_empty_element(place: &Place) -> bool {
    let olds = place.prior.and_then(Value::elements).unwrap_or_default();
    let is_put_back = |old: &Value| is_empty(old) && *old != as_if_read(old, place.target);
    let wanted =
        [place.planned, place.config, place.prior].into_iter().flatten().find(|it| !it.is_null());
    let unknown_is_unset = place.config.is_none_or(Value::is_wholly_known);
    let mut items = wanted.and_then(Value::elements).unwrap_or_default().iter().enumerate();
    items.any(|(index, item)| {
        is_empty_if(item, unknown_is_unset) && olds.get(index).is_none_or(is_put_back)
    })
}

/// An empty block as SDKv2 records one that it has read from the API, with `""` for each string.
fn as_if_read(block: &Value, target: Target) -> Value {
    match (block.without_unknowns(), target.ty.and_then(element_type)) {
        (Value::Object(all), Some(Type::Object(types))) => {
            Value::object(all.iter().map(|(name, it)| {
                let is_string = types.get(name) == Some(&Type::String);
                (name.clone(), if is_string { "".into() } else { it.clone() })
            }))
        }
        (other, _) => other,
    }
}

/// A refresh is not edited, but shows an earlier edit by the empty elements that the API lacks.
fn was_hidden(answer: &Answer) -> bool {
    let empties = |list: &Value| list.children().filter(|(_, item)| is_empty(item)).count();
    match answer.stage {
        Stage::Read => empties(answer.reply) < empties(answer.before),
        _ => answer.before != answer.sent,
    }
}

fn holds_blocks(collection: &Value, target: Target) -> bool {
    match target.ty.and_then(element_type) {
        Some(element) => matches!(element, Type::Object(_)),
        None => collection.children().all(|(_, item)| matches!(item.inner(), Value::Object(_))),
    }
}

fn is_single(target: Target) -> bool {
    matches!(target.ty, Some(Type::Object(_)))
}

/// In an untyped object, a member such as `emptyDir = {}` says something by its name.
fn is_hidden(item: &Value, parent: &Value, unknown_is_unset: bool) -> bool {
    let is_member = matches!((parent.inner(), item.inner()), (Value::Object(_), Value::Object(_)));
    !is_member && is_empty_if(item, unknown_is_unset)
}
