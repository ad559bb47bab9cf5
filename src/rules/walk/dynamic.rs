//! The contents of a dynamic attribute, as a value with no schema.

use std::sync::Arc;

use crate::rules::containers::{entries, entries_like, sequence_like};
use crate::rules::route::element_type;
use crate::value::{Type, Value};

/// Takes the type off a dynamic value, so that its shape can change. Only the parts whose type
/// cannot be told from them keep one: nulls, unknowns and empty collections.
pub fn open(value: &Value) -> Value {
    open_as(value, &Type::Dynamic)
}

fn open_as(value: &Value, ty: &Type) -> Value {
    let part = |index: usize, key: &str| match ty {
        Type::Tuple(types) => types.get(index),
        Type::Object(types) => types.get(key),
        _ => element_type(ty),
    };
    let open = |value, index, key| open_as(value, part(index, key).unwrap_or(&Type::Dynamic));
    match value {
        Value::Dynamic(ty, value) => open_as(value, ty),
        Value::String(_) => value.clone(),
        _ if (value.is_blank() || value.is_unknown()) && *ty != Type::Dynamic => {
            Value::Dynamic(ty.clone(), Box::new(value.clone()))
        }
        _ if let Some(items) = value.elements() => {
            sequence_like(value, (0..).zip(items).map(|(at, item)| open(item, at, "")).collect())
        }
        _ if let Some(all) = entries(value) => {
            entries_like(value, all.map(|(key, value)| (key, open(value, 0, key))))
        }
        _ => value.clone(),
    }
}

/// The reverse of [`open`]. A collection whose elements differ in type becomes a tuple or an object.
pub fn close(value: Value) -> Value {
    match typed(value) {
        (Type::Dynamic, value) => value,
        (ty, value) => Value::Dynamic(ty, Box::new(value)),
    }
}

fn typed(value: Value) -> (Type, Value) {
    let common = |types: &[Type]| {
        types.first().filter(|first| types.iter().all(|ty| ty == *first)).cloned().map(Arc::new)
    };
    let is_set = matches!(value, Value::Set(_));
    match value {
        Value::Dynamic(ty, value) => (ty, *value),
        Value::Null | Value::Unknown(_) => (Type::Dynamic, value),
        Value::Bool(_) => (Type::Bool, value),
        Value::Number(_) => (Type::Number, value),
        Value::String(_) => (Type::String, value),
        Value::Tuple(items) => {
            let (types, items): (Vec<_>, _) = items.into_iter().map(typed).unzip();
            (Type::Tuple(types.into()), Value::Tuple(items))
        }
        Value::List(items) | Value::Set(items) => {
            let (types, items): (Vec<_>, _) = items.into_iter().map(typed).unzip();
            match common(&types) {
                Some(ty) if is_set => (Type::Set(ty), Value::Set(items)),
                Some(ty) => (Type::List(ty), Value::List(items)),
                None => (Type::Tuple(types.into()), Value::Tuple(items)),
            }
        }
        Value::Map(map) => {
            let (keys, items): (Vec<_>, Vec<_>) = map.into_iter().unzip();
            let (types, items): (Vec<_>, Vec<_>) = items.into_iter().map(typed).unzip();
            let names = keys.iter().map(|key| key.as_str().into());
            match common(&types) {
                Some(ty) => (Type::Map(ty), Value::Map(keys.into_iter().zip(items).collect())),
                None => (
                    Type::Object(Arc::new(names.clone().zip(types).collect())),
                    Value::object(names.zip(items)),
                ),
            }
        }
        Value::Object(map) => {
            let parts = Arc::unwrap_or_clone(map).into_iter().map(|(name, value)| {
                let (ty, value) = typed(value);
                ((name.clone(), ty), (name, value))
            });
            let (types, attributes) = parts.unzip();
            (Type::Object(Arc::new(types)), Value::Object(Arc::new(attributes)))
        }
    }
}
