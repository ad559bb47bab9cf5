//! Recognises a plan whose only change is the order of a list.

use std::collections::HashSet;

use crate::rules::containers::entries;
use crate::rules::emptiness::is_zero;
use crate::value::{Block, Path, Schema, Value};

/// The first list that is in another order, if nothing else has changed.
pub fn reordered_list(
    schema: &Schema,
    prior: &Value,
    planned: &Value,
    config: &Value,
) -> Option<Path> {
    // Most updates change a small part of a large value.
    let changed = |value| {
        let all = entries(value).into_iter().flatten();
        let changed = all.filter(|(name, _)| prior.get(name) != planned.get(name));
        Value::object(changed.map(|(name, part)| (name.into(), part.clone())))
    };
    let [prior, planned, config] = &[prior, planned, config].map(changed);
    let mut configured = HashSet::new();
    note_configured(config, &mut Vec::new(), &mut configured);
    let normal = |value, is_sorted| {
        Normal { configured: &configured, is_sorted }.of(
            value,
            Some(&schema.block),
            &mut Vec::new(),
        )
    };
    if normal(prior, true) != normal(planned, true) {
        return None;
    }
    let (mut old, mut new) = (&normal(prior, false), &normal(planned, false));
    let mut path = Path::default();
    loop {
        let mut pairs = old.children().zip(new.children());
        let ((step, old_part), (_, new_part)) = pairs.find(|(old, new)| old.1 != new.1)?;
        if matches!(old, Value::List(_)) && sorted(old_part) != sorted(new_part) {
            return Some(path);
        }
        path.push(step);
        (old, new) = (old_part, new_part);
    }
}

type Names<'v> = Vec<&'v str>;

/// Notes each chain of names under which the configuration sets something.
fn note_configured<'v>(value: &'v Value, names: &mut Names<'v>, found: &mut HashSet<Names<'v>>) {
    if !value.is_null() && !found.contains(names) {
        found.insert(names.clone());
    }
    if let Value::Object(attributes) = value.inner() {
        for (name, value) in attributes.iter() {
            names.push(name);
            note_configured(value, names, found);
            names.pop();
        }
    } else {
        value.children().for_each(|(_, child)| note_configured(child, names, found));
    }
}

/// A form of a value without what the provider alone decides. The CLI keeps that at its index when
/// elements move, or makes it unknown.
struct Normal<'a> {
    configured: &'a HashSet<Names<'a>>,
    is_sorted: bool,
}

impl<'a> Normal<'a> {
    fn of(&self, value: &'a Value, block: Option<&Block>, names: &mut Names<'a>) -> Value {
        match value.inner() {
            // SDKv2 swaps null and zero values as elements move. At the top, a swap is a change.
            value if names.len() > 1 && is_zero(value) => Value::Null,
            Value::Object(attributes) => {
                let attributes = attributes.iter().map(|(name, value)| {
                    names.push(name);
                    let field = block.and_then(|block| block.fields.get(name));
                    let normal = if field.is_some_and(|it| it.computed)
                        && !self.configured.contains(names)
                    {
                        Value::Null
                    } else {
                        self.of(value, field.and_then(|it| Some(&it.nested.as_ref()?.block)), names)
                    };
                    names.pop();
                    (name.clone(), normal)
                });
                Value::object(attributes)
            }
            value if let Some(all) = entries(value) => {
                Value::Map(all.map(|(key, it)| (key.into(), self.of(it, block, names))).collect())
            }
            value if let Some(items) = value.elements() => {
                let mut items: Vec<_> = items.iter().map(|it| self.of(it, block, names)).collect();
                let is_set = matches!(value, Value::Set(_));
                if is_set {
                    items.sort_by_cached_key(sorted);
                } else if self.is_sorted {
                    items.sort();
                }
                if is_set { Value::Set(items) } else { Value::List(items) }
            }
            value => value.clone(),
        }
    }
}

fn sorted(value: &Value) -> Value {
    Normal { configured: &HashSet::new(), is_sorted: true }.of(value, None, &mut Vec::new())
}
