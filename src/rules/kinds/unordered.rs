//! `unordered`: treats a list as a set.

use super::edit::{Answer, Edit, JSON_HINT, Place, misfit};
use super::syntax::{RuleKind, has_state};
use crate::rules::compare::completes;
use crate::rules::containers::sequence_like;
use crate::rules::emptiness::is_zero;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::pairing::{pair, pair_by_key, pair_strictly};
use crate::rules::route::{Target, unknown_attribute};
use crate::rules::settings::Settings;
use crate::rules::walk::Replacement;
use crate::value::{Type, Value};

pub const KIND: RuleKind =
    RuleKind { calls: has_state, ..RuleKind::new("unordered", &["on", "when", "quiet", "key"]) };

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    Ok(Unordered { key: settings.texts("key")?.unwrap_or_default() })
}

#[derive(Debug, PartialEq)]
struct Unordered {
    /// The attributes that identify an element. With none, all of them do.
    key: Vec<String>,
}

type Partners = Vec<Option<usize>>;

impl Unordered {
    fn partners(
        &self,
        model: &[Value],
        items: &[Value],
        without_key: fn(&[Value], &[Value]) -> Partners,
    ) -> Partners {
        if self.key.is_empty() {
            return without_key(model, items);
        }
        pair_by_key(&self.keys(model), &self.keys(items))
    }

    fn keys<'v>(&self, items: &'v [Value]) -> Vec<Vec<Option<&'v Value>>> {
        let part = |item: &'v Value, name| item.get(name).filter(|value| !is_zero(value));
        items.iter().map(|item| self.key.iter().map(|name| part(item, name)).collect()).collect()
    }
}

impl Edit for Unordered {
    fn deed(&self) -> &'static str {
        "ignores the order of"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        match (target.ty, self.key.first()) {
            (None, _) | (Some(Type::List(_)), None) => Ok(()),
            (Some(Type::List(element)), Some(_)) => match &**element {
                Type::Object(types) => (self.key.iter())
                    .find(|name| !types.contains_key(name.as_str()))
                    .map_or(Ok(()), |name| Err(unknown_attribute(name, types.keys()))),
                _ => Err(Mistake::new("these elements have no attributes", "remove `key`")),
            },
            (Some(ty @ Type::String), _) => Err(misfit(KIND.name, ty, JSON_HINT)),
            (Some(ty), _) => Err(misfit(KIND.name, ty, "only a list has an order")),
        }
    }

    fn edits(&self, input: Input) -> bool {
        input != Input::Prior
    }

    /// Only a permutation is put in the prior order. Any other change is sent as it was written.
    fn edit(&self, place: &Place) -> Replacement {
        let permuted = || {
            let (items, prior) = (place.value.elements()?, place.prior?.elements()?);
            let partners = self.partners(prior, items, pair_strictly);
            let is_whole = items.len() == prior.len() && partners.iter().all(Option::is_some);
            is_whole.then(|| arrange(place.value, &partners))?
        };
        Ok(permuted())
    }

    fn conform(&self, reply: &Value, model: &Value) -> Option<Value> {
        if completes(reply, model) {
            return None;
        }
        arrange(reply, &self.partners(model.elements()?, reply.elements()?, pair))
    }

    fn restore(&self, answer: &Answer) -> Option<Value> {
        let Answer { reply, before, sent, .. } = *answer;
        // A reply in the order sent is put back exactly, however alike its elements are.
        if before != sent && completes(reply, sent) {
            return arrange(reply, &pair(before.elements()?, sent.elements()?));
        }
        self.conform(reply, before)
    }

    fn first_undecided(&self, config: &Value, prior: &[Value]) -> Option<usize> {
        let items = config.elements().filter(|it| it.len() == prior.len() && it.len() > 1)?;
        let is_known = match self.key[..] {
            [] => config.is_wholly_known(),
            _ => self.keys(items).into_iter().flatten().flatten().all(Value::is_wholly_known),
        };
        (!is_known).then_some(0)
    }
}

/// Puts each element where its partner is. The others fill the gaps, in their order.
fn arrange(list: &Value, partners: &[Option<usize>]) -> Option<Value> {
    let items = list.elements()?;
    let mut is_placed = vec![false; items.len()];
    for partner in partners.iter().flatten() {
        *is_placed.get_mut(*partner)? = true;
    }
    let mut others = (0..items.len()).filter(|index| !is_placed[*index]);
    let mut order: Vec<_> = partners.iter().filter_map(|it| it.or_else(|| others.next())).collect();
    order.extend(others);
    let arranged = || sequence_like(list, order.iter().map(|at| items[*at].clone()).collect());
    (!order.is_sorted()).then(arranged)
}
