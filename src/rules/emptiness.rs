//! The three senses in which a value can be empty.

use crate::value::{Number, Value};

/// Whether `drop_empty` hides this element: null, `""`, or a block with nothing in it.
pub fn is_empty(value: &Value) -> bool {
    is_empty_if(value, false)
}

/// Where the configuration is wholly known, an unknown attribute is a computed one left unset.
pub(super) fn is_empty_if(value: &Value, unknown_is_unset: bool) -> bool {
    match value.inner() {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Object(attributes) => attributes.values().all(|value| {
            // A nested block means something by being there, as `allow {}` does.
            let is_object = matches!(value.inner(), Value::Object(_));
            (is_blank(value) && !is_object) || (unknown_is_unset && value.is_unknown())
        }),
        _ => false,
    }
}

/// Null, `""`, or a collection with no elements.
pub(super) fn is_blank(value: &Value) -> bool {
    match value.inner() {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::List(items) | Value::Set(items) | Value::Tuple(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        Value::Object(attributes) => attributes.is_empty(),
        _ => false,
    }
}

/// What SDKv2 cannot tell from null.
pub(super) fn is_zero(value: &Value) -> bool {
    match value.inner() {
        Value::Bool(flag) => !flag,
        Value::Number(number) => *number == Number::from(0),
        value => is_blank(value),
    }
}
