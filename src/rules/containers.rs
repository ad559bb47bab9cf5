//! Reads and builds collections, whichever of the sequence or map types they have.

use crate::value::Value;

type Entries<'v> = Box<dyn ExactSizeIterator<Item = (&'v str, &'v Value)> + 'v>;

/// The entries of a map or an object, sorted by key.
pub(super) fn entries(value: &Value) -> Option<Entries<'_>> {
    match value.inner() {
        Value::Map(map) => Some(Box::new(map.iter().map(|(key, value)| (&**key, value)))),
        Value::Object(map) => Some(Box::new(map.iter().map(|(name, value)| (&**name, value)))),
        _ => None,
    }
}

/// A list, set or tuple of the same sort as `model`.
pub(super) fn sequence_like(model: &Value, items: Vec<Value>) -> Value {
    match model.inner() {
        Value::List(_) => Value::List(items),
        Value::Set(_) => Value::Set(items),
        _ => Value::Tuple(items),
    }
}

/// A map or an object of the same sort as `model`.
pub(super) fn entries_like<'k>(
    model: &Value,
    entries: impl Iterator<Item = (&'k str, Value)>,
) -> Value {
    match model.inner() {
        Value::Map(_) => Value::Map(entries.map(|(key, value)| (key.into(), value)).collect()),
        _ => Value::object(entries.map(|(name, value)| (name.into(), value))),
    }
}
