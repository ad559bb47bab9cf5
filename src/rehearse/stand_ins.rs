//! Values that take the place of unknown or missing ones.

use std::collections::BTreeMap;

use super::forms::form_of_name;
use crate::value::{Field, Nesting, Step, Type, Value};

/// The strings that rehearsed changes have computed, such as a key, by their attributes' names.
#[derive(Default)]
pub struct Outputs(BTreeMap<String, String>);

/// Each plain one differs from the last, so that the members of a set stay apart.
#[derive(Default)]
pub struct StandIns(i64);

impl Outputs {
    pub fn note(&mut self, planned: &Value, state: &Value) {
        for (step, value) in state.children() {
            if let (Step::Attribute(name), Some(text)) = (step, value.as_str())
                && planned.get(&name).is_some_and(Value::is_unknown)
            {
                self.0.insert(name.to_string(), text.into());
            }
        }
    }

    /// A provider is not told where an unknown value comes from, but `ca_key_pem` is likely to take
    /// what another resource calls `key_pem`.
    fn likely_text(&self, name: &str) -> Option<&str> {
        let endings = name.match_indices('_').map(|(at, _)| &name[at + 1..]);
        let output = [name].into_iter().chain(endings).find_map(|ending| self.0.get(ending));
        output.map(String::as_str).or_else(|| form_of_name(name)).filter(|text| !text.is_empty())
    }
}

impl StandIns {
    pub fn for_unknowns(&mut self, value: &Value, ty: &Type, outputs: &Outputs) -> Value {
        let mut part = |step: Step, child: &Value| match (ty.at(&step), &step) {
            (Type::String, Step::Attribute(name))
                if child.is_unknown()
                    && let Some(text) = outputs.likely_text(name) =>
            {
                text.into()
            }
            (ty, _) => self.for_unknowns(child, ty, outputs),
        };
        match value {
            _ if value.is_wholly_known() => value.clone(),
            Value::Dynamic(ty, inner) if *ty != Type::Dynamic => {
                Value::Dynamic(ty.clone(), self.for_unknowns(inner, ty, outputs).into())
            }
            _ if value.is_unknown() => self.of_type(ty),
            _ => value.with_children(value.children().map(|(step, child)| part(step, child))),
        }
    }

    /// It is never empty where a provider might read that as nil. A list of blocks has none.
    pub fn of_type(&mut self, ty: &Type) -> Value {
        self.0 += 1;
        let mut elements = |ty: &Type| Vec::from_iter(is_plain(ty).then(|| self.of_type(ty)));
        match ty {
            Type::List(ty) => Value::List(elements(ty)),
            Type::Set(ty) => Value::Set(elements(ty)),
            Type::Map(ty) => {
                Value::Map(elements(ty).into_iter().map(|it| ("key".into(), it)).collect())
            }
            Type::String => Value::String(format!("tfbrace{}", self.0)),
            Type::Number => self.0.into(),
            Type::Bool => Value::Bool(true),
            Type::Dynamic => Value::Dynamic(Type::String, self.of_type(&Type::String).into()),
            Type::Tuple(types) => Value::Tuple(types.iter().map(|ty| self.of_type(ty)).collect()),
            Type::Object(types) => {
                Value::object(types.iter().map(|(name, ty)| (name.clone(), self.of_type(ty))))
            }
        }
    }

    /// A value for a field that is not set. A list of blocks gets one.
    pub fn of_field(&mut self, field: &Field) -> Value {
        match (&field.ty, field.nested.as_ref().map(|nested| nested.nesting)) {
            (Type::List(ty), Some(Nesting::List)) => Value::List(vec![self.of_type(ty)]),
            (Type::Set(ty), Some(Nesting::Set)) => Value::Set(vec![self.of_type(ty)]),
            (ty, _) => self.of_type(ty),
        }
    }
}

fn is_plain(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Number | Type::Bool)
}
