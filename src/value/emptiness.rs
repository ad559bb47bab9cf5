//! The ways in which a value can hold nothing.

use super::Value;

impl Value {
    /// Null, `""`, or a collection with no elements. `false` and `0` are values.
    pub fn is_blank(&self) -> bool {
        match self.inner() {
            Self::Null => true,
            Self::String(text) => text.is_empty(),
            Self::List(items) | Self::Set(items) | Self::Tuple(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
            Self::Object(attributes) => attributes.is_empty(),
            _ => false,
        }
    }

    /// Whether this is a block in which each attribute is blank or `is_unset`. A nested block means
    /// something by being there, as `allow {}` does.
    pub fn is_empty_block(&self, is_unset: impl Fn(&Self) -> bool) -> bool {
        let Self::Object(attributes) = self.inner() else { return false };
        let is_block = |value: &Self| matches!(value.inner(), Self::Object(_));
        attributes.values().all(|value| value.is_blank() && !is_block(value) || is_unset(value))
    }

    /// The same value, with null in the place of each unknown.
    pub fn without_unknowns(&self) -> Self {
        let each = |items: &[Self]| items.iter().map(Self::without_unknowns).collect();
        match self {
            _ if self.is_unknown() => Self::Null,
            Self::List(items) => Self::List(each(items)),
            Self::Set(items) => Self::Set(each(items)),
            Self::Tuple(items) => Self::Tuple(each(items)),
            Self::Map(map) => {
                Self::Map(map.iter().map(|(k, v)| (k.clone(), v.without_unknowns())).collect())
            }
            Self::Object(map) => {
                Self::object(map.iter().map(|(k, v)| (k.clone(), v.without_unknowns())))
            }
            Self::Dynamic(ty, value) => Self::Dynamic(ty.clone(), value.without_unknowns().into()),
            known => known.clone(),
        }
    }
}
