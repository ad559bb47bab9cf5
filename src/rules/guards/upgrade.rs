//! Brings stored state to the types that the provider now declares, where that loses nothing.

use crate::rules::compare::completes;
use crate::rules::containers::{entries, entries_like};
use crate::rules::kinds::{Form, convert};
use crate::rules::walk::json::parse_json;
use crate::value::{Name, Type, Value, json};

/// A resource's attributes as the state file has them, under a schema that is not known.
pub struct StoredState(pub Value);

impl StoredState {
    pub fn parse(json: &[u8]) -> Option<Self> {
        parse_json(json).map(Self)
    }

    pub fn to_json(&self) -> Option<String> {
        Some(json::to_json(&self.0)?.to_string())
    }

    /// The coerced state and the attributes that changed, if there are any.
    pub fn coerced(&self, ty: &Type) -> Option<(Self, Vec<Name>)> {
        let coerced = coerce(&self.0, ty);
        let changed = entries(&self.0)?.filter(|(name, old)| coerced.get(name) != Some(old));
        let changed: Vec<_> = changed.map(|(name, _)| name.into()).collect();
        (!changed.is_empty()).then_some((Self(coerced), changed))
    }

    /// Whether these attributes came through an upgrade whole. An upgrader that expects another
    /// form may well succeed by dropping them.
    pub fn survives_in(&self, upgraded: &Value, names: &[Name], ty: &Type) -> bool {
        let Type::Object(types) = ty else { return false };
        let survives = |name: &Name| {
            let stored =
                json::from_json(&json::to_json(self.0.get(name)?)?, types.get(name)?).ok()?;
            Some(completes(upgraded.get(name)?, &stored))
        };
        names.iter().all(|name| survives(name) == Some(true))
    }
}

/// What cannot be converted stays as it is.
fn coerce(value: &Value, ty: &Type) -> Value {
    let forms: &[Form] = match ty {
        Type::Dynamic | Type::Tuple(_) => &[],
        // SDKs write `""` for "not set", and a list of it would be a value that nobody chose.
        Type::List(_) | Type::Set(_) if value.as_str() == Some("") => &[],
        Type::List(_) | Type::Set(_) => &[Form::List],
        Type::Map(_) | Type::Object(_) => &[Form::Single],
        Type::String => &[Form::Single, Form::String],
        Type::Number => &[Form::Single, Form::Number],
        Type::Bool => &[Form::Single, Form::Bool],
    };
    let converted = forms.iter().try_fold(value.clone(), |value, form| {
        convert(&value, *form).map(|converted| converted.unwrap_or(value))
    });
    let Ok(value) = converted else { return value.clone() };
    match (ty, value.elements(), entries(&value)) {
        (Type::List(ty) | Type::Set(ty), Some(items), _) => {
            Value::Tuple(items.iter().map(|item| coerce(item, ty)).collect())
        }
        (Type::Map(ty), _, Some(all)) => {
            entries_like(&value, all.map(|(key, it)| (key, coerce(it, ty))))
        }
        (Type::Object(types), _, Some(all)) => entries_like(
            &value,
            all.map(|(name, it)| (name, coerce(it, types.get(name).unwrap_or(&Type::Dynamic)))),
        ),
        _ => value.clone(),
    }
}
