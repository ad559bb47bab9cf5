//! Keeps a plan true when an edit depends on a value that is known only at apply.
//!
//! The CLI plans again at apply, and fails if a known value has changed. A block that is then hidden
//! loses its defaults, and one that moves gets the computed values of another prior block.

use std::sync::Arc;

use crate::value::{Block, Field, Nesting, Value};

pub struct Undecided<'a> {
    pub block: Option<&'a Block>,
    /// SDKv2 has defaults that its schema does not show, and the CLI lets it plan any value.
    pub is_legacy: bool,
    pub has_prior: bool,
}

impl Undecided<'_> {
    /// Makes unknown what the provider chose for one block, or for a list's blocks from this index.
    pub fn mark_unknown(&self, mut planned: Value, config: &Value, from: usize) -> Value {
        match (&mut planned, config) {
            (Value::List(items), Value::List(configs)) => {
                for (item, config) in items.iter_mut().zip(configs).skip(from) {
                    if self.has_prior || !config.is_wholly_known() {
                        self.mark_block_unknown(item, config, self.block);
                    }
                }
            }
            (planned, config) => self.mark_block_unknown(planned, config, self.block),
        }
        planned
    }

    fn mark_block_unknown(&self, planned: &mut Value, config: &Value, block: Option<&Block>) {
        let Value::Object(attributes) = planned else { return };
        for (name, value) in Arc::make_mut(attributes) {
            let Some(config) = config.get(name) else { continue };
            let field = block.and_then(|block| block.fields.get(name));
            let may_change = config.is_null() && (self.has_prior || !value.is_null());
            match (field.and_then(|field| field.nested.as_ref()), value) {
                (_, value) if may_change && self.is_chosen(field) => *value = Value::unknown(),
                (Some(nested), Value::List(items)) => {
                    for (item, config) in items.iter_mut().zip(config.elements().unwrap_or(&[])) {
                        self.mark_block_unknown(item, config, Some(&nested.block));
                    }
                }
                (Some(nested), value) if nested.nesting == Nesting::Single => {
                    self.mark_block_unknown(value, config, Some(&nested.block));
                }
                _ => {}
            }
        }
    }

    /// Whether the provider may plan a value where the configuration has none.
    fn is_chosen(&self, field: Option<&Field>) -> bool {
        field.map_or(self.is_legacy, |field| {
            field.computed || (self.is_legacy && !field.is_block() && !field.write_only)
        })
    }
}
