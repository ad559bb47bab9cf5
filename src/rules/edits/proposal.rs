//! The two parts of the CLI's planning that an edit has to respect.

use std::sync::Arc;

use crate::rules::compare::equal;
use crate::rules::containers::entries;
use crate::rules::pairing::pair;
use crate::value::{Block, Field, Nesting, Value};

/// The value that the CLI proposes: the configuration, with the prior value of each computed
/// attribute that it leaves unset.
pub fn merge(field: Option<&Field>, mut config: Value, prior: Option<&Value>) -> Value {
    if let Some((field, prior)) = field.zip(prior) {
        merge_into(&mut config, field, prior);
    }
    config
}

fn merge_into(config: &mut Value, field: &Field, prior: &Value) {
    if config.is_null() && field.computed {
        *config = prior.clone();
        return;
    }
    let Some(nested) = field.nested.as_ref().filter(|it| has_computed(&it.block)) else { return };
    let (block, olds) = (&nested.block, prior.elements().unwrap_or_default());
    match (nested.nesting, config) {
        (Nesting::Single | Nesting::Group, config) => merge_object(config, block, prior),
        (Nesting::List, Value::List(items) | Value::Tuple(items)) => {
            items.iter_mut().zip(olds).for_each(|(item, old)| merge_object(item, block, old));
        }
        (Nesting::Map, Value::Map(items)) => {
            for (key, item) in items {
                merge_object(item, block, prior.get(key).unwrap_or(&Value::Null));
            }
        }
        // An element of a set has a prior value only if nothing that is configured has changed.
        (Nesting::Set, Value::Set(items)) => {
            for (index, partner) in pair(items, olds).into_iter().enumerate() {
                let Some(old) = partner.map(|partner| &olds[partner]) else { continue };
                let mut merged = items[index].clone();
                merge_object(&mut merged, block, old);
                if equal(&merged, old) {
                    items[index] = merged;
                }
            }
        }
        _ => {}
    }
}

fn merge_object(config: &mut Value, block: &Block, prior: &Value) {
    let Value::Object(attributes) = config else { return };
    for (name, value) in Arc::make_mut(attributes) {
        if let Some((field, old)) = block.fields.get(name).zip(prior.get(name)) {
            merge_into(value, field, old);
        }
    }
}

fn has_computed(block: &Block) -> bool {
    let is_or_has =
        |it: &Field| it.computed || it.nested.as_ref().is_some_and(|it| has_computed(&it.block));
    block.fields.values().any(is_or_has)
}

/// Whether the CLI takes the prior state as a plan for this configuration, from a provider that it
/// holds to the rules: each block is there, and no attribute is set on one side alone.
pub fn may_keep_prior(block: &Block, prior: &Value, config: &Value) -> bool {
    if prior.is_null() || config.is_null() {
        return prior.is_null() && config.is_null();
    }
    block.fields.iter().all(|(name, field)| {
        let Some((prior, config)) = prior.get(name).zip(config.get(name)) else { return false };
        let Some(nested) = field.nested.as_ref().filter(|nested| nested.is_block) else {
            return prior.is_null() == config.is_null()
                || field.write_only
                || (field.computed && config.is_null());
        };
        let keys = |value| entries(value).into_iter().flatten().map(|(key, _)| key);
        let mut pairs = prior.children().zip(config.children());
        match nested.nesting {
            Nesting::Single | Nesting::Group => may_keep_prior(&nested.block, prior, config),
            _ if prior.children().count() != config.children().count() => false,
            Nesting::Set => true,
            Nesting::List | Nesting::Map => {
                keys(prior).eq(keys(config))
                    && pairs.all(|(old, new)| may_keep_prior(&nested.block, old.1, new.1))
            }
        }
    })
}
