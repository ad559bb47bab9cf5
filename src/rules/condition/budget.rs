//! The bound on the work that conditions do in one call.

use std::sync::atomic::{AtomicUsize, Ordering};

use regex_automata::meta::Regex;

use crate::value::Value;

/// The unit is the work of looking at one value. This many take about half a second.
const UNITS: usize = 100_000_000;
const PER_STEP: usize = 5;
/// A copy also takes memory, which this holds to two million values.
const PER_COPY: usize = 50;
const TEXT_BYTES_PER_VALUE: usize = 32;
/// A search may be in every state of its pattern at once.
const PATTERN_BYTES_PER_UNIT: usize = 16 << 10;

#[derive(Default)]
pub struct Budget {
    spent: AtomicUsize,
}

impl Budget {
    pub(super) fn step(&self) -> Result<(), String> {
        self.spend(PER_STEP)
    }

    pub(super) fn scan(&self, value: &Value) -> Result<(), String> {
        self.spend(size(value, true))
    }

    pub(super) fn copy(&self, value: &Value) -> Result<(), String> {
        self.spend(size(value, false).saturating_mul(PER_COPY))
    }

    pub(super) fn search(&self, pattern: &Regex, text: &str) -> Result<(), String> {
        let per_byte = PER_STEP + pattern.memory_usage() / PATTERN_BYTES_PER_UNIT;
        self.spend(text.len().saturating_mul(per_byte))
    }

    fn spend(&self, units: usize) -> Result<(), String> {
        let spent = self.spent.load(Ordering::Relaxed).saturating_add(units);
        self.spent.store(spent, Ordering::Relaxed);
        if spent > UNITS {
            return Err("it takes too many steps for values of this size. Each nested `for` \
                multiplies them, so give the rule a longer path instead"
                .into());
        }
        Ok(())
    }
}

/// A copy of an object shares its attributes.
fn size(value: &Value, enters_objects: bool) -> usize {
    let inner = |value| size(value, enters_objects);
    1 + match value.inner() {
        Value::String(text) => text.len() / TEXT_BYTES_PER_VALUE,
        Value::List(items) | Value::Set(items) | Value::Tuple(items) => {
            items.iter().map(inner).sum()
        }
        Value::Map(entries) => entries.values().map(inner).sum(),
        Value::Object(attributes) if enters_objects => attributes.values().map(inner).sum(),
        _ => 0,
    }
}
