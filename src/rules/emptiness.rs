//! Which values a rule counts as empty.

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
        value => value.is_empty_block(|it| unknown_is_unset && it.is_unknown()),
    }
}

/// What SDKv2 cannot tell from null.
pub(super) fn is_zero(value: &Value) -> bool {
    match value.inner() {
        Value::Bool(flag) => !flag,
        Value::Number(number) => *number == Number::from(0),
        value => value.is_blank(),
    }
}
