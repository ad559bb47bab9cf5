//! What has been learnt about one type's attributes, and the smallest blocks that follow from it.

use std::collections::{HashMap, HashSet};

use super::guesses;
use crate::scan::draft::{self, Route};
use crate::value::{Block, Field, Name, Type, Value};

/// Of the blocks that a schema asks for. A provider that asks for more is not served.
const MOST_MEMBERS: u64 = 16;

/// An attribute is known by its last two names, so a lesson holds wherever its block recurs.
#[derive(Default)]
pub struct Lessons {
    values: HashMap<Route, Value>,
    choices: HashMap<Route, Vec<Value>>,
    /// No guess was taken for these.
    hopeless: HashSet<Route>,
}

fn key(route: &[Name]) -> &[Name] {
    &route[route.len().saturating_sub(2)..]
}

impl Lessons {
    /// Keeps the values of a configuration that has passed validation.
    pub fn learn(&mut self, root: &Block, config: &Value) {
        for route in draft::set_routes(root, config) {
            if draft::field_at(root, &route).is_some_and(|field| field.nested.is_none()) {
                let value = draft::get(root, config, &route).cloned().unwrap_or_default();
                self.values.insert(key(&route).into(), value);
            }
        }
    }

    pub(super) fn note_choices(&mut self, route: &[Name], choices: Vec<Value>) {
        self.choices.entry(key(route).into()).or_insert(choices);
    }

    /// Other values that a validator has named.
    pub fn choices(&self, route: &[Name]) -> &[Value] {
        self.choices.get(key(route)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn give_up(&mut self, route: &[Name]) {
        self.hopeless.insert(key(route).into());
    }

    pub fn is_hopeless(&self, route: &[Name]) -> bool {
        self.hopeless.contains(key(route)) && !self.values.contains_key(key(route))
    }

    /// A value for a field that is to be set. A block gets as little as it can, but is not empty.
    pub fn value(&self, route: &[Name], field: &Field) -> Value {
        let Some(nested) = &field.nested else {
            let first = || guesses::first(route.last().map_or("", |name| name), &field.ty);
            let known = self.values.get(key(route)).filter(|it| has_type(it, &field.ty));
            return known.cloned().unwrap_or_else(first);
        };
        let mut member = self.least(route, &nested.block);
        let plain = draft::settable(&nested.block).filter(|(name, field)| {
            field.nested.is_none()
                && !field.write_only
                && !self.is_hopeless(&draft::join(route, name))
        });
        let ease = |(_, field): &(_, &Field)| {
            [Type::Bool, Type::String, Type::Number].map(|it| field.ty != it)
        };
        if let Some((name, field)) =
            plain.min_by_key(ease).filter(|_| member == nested.block.empty_value())
        {
            let value = self.value(&draft::join(route, name), field);
            member = draft::with(&nested.block, &member, std::slice::from_ref(name), &value);
        }
        let count = nested.min_items.clamp(1, MOST_MEMBERS) as usize;
        draft::collection(&field.ty, draft::several(&member, count))
    }

    /// The block with only what is required.
    pub fn least(&self, route: &[Name], block: &Block) -> Value {
        let required = draft::settable(block).filter(|(_, field)| field.must_be_set());
        required.fold(block.empty_value(), |object, (name, field)| {
            let value = self.value(&draft::join(route, name), field);
            draft::with(block, &object, std::slice::from_ref(name), &value)
        })
    }
}

/// Two attributes with the same last names may yet differ in type.
fn has_type(value: &Value, ty: &Type) -> bool {
    match (value, ty) {
        (Value::String(_), Type::String)
        | (Value::Number(_), Type::Number)
        | (Value::Bool(_), Type::Bool) => true,
        (Value::List(_), Type::List(it))
        | (Value::Set(_), Type::Set(it))
        | (Value::Map(_), Type::Map(it)) => value.children().all(|(_, child)| has_type(child, it)),
        _ => false,
    }
}
