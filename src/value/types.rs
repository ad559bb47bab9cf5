//! Terraform's types, and their JSON form.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{Name, Step};

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    String,
    Number,
    Bool,
    Dynamic,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<BTreeMap<Name, Type>>),
}

impl Type {
    /// Reads a type as schemas and dynamic values spell it, such as `["list","string"]`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Self::from_json(&serde_json::from_slice(bytes).ok()?)
    }

    pub fn from_json(json: &Json) -> Option<Self> {
        let inner = || json.get(1);
        let element = || Self::from_json(inner()?).map(Arc::new);
        Some(match json.get(0).unwrap_or(json).as_str()? {
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "dynamic" => Self::Dynamic,
            "list" => Self::List(element()?),
            "set" => Self::Set(element()?),
            "map" => Self::Map(element()?),
            "tuple" => Self::Tuple(
                inner()?.as_array()?.iter().map(Self::from_json).collect::<Option<_>>()?,
            ),
            "object" => Self::Object(Arc::new(
                (inner()?.as_object()?.iter())
                    .map(|(name, ty)| Some((name.as_str().into(), Self::from_json(ty)?)))
                    .collect::<Option<_>>()?,
            )),
            _ => return None,
        })
    }

    pub fn to_json(&self) -> Json {
        let inner = match self {
            Self::String | Self::Number | Self::Bool | Self::Dynamic => return self.kind().into(),
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.to_json(),
            Self::Tuple(elements) => elements.iter().map(Self::to_json).collect(),
            Self::Object(types) => types.iter().map(|(name, ty)| (&**name, ty.to_json())).collect(),
        };
        json!([self.kind(), inner])
    }

    /// The type of what the step leads to, which is `dynamic` where this type does not say.
    pub fn at(&self, step: &Step) -> &Self {
        let part = match (self, step) {
            (Self::List(element) | Self::Set(element) | Self::Map(element), _) => Some(&**element),
            (Self::Object(types), Step::Attribute(name)) => types.get(name),
            (Self::Tuple(types), Step::Index(index)) => types.get(*index),
            _ => None,
        };
        part.unwrap_or(&Self::Dynamic)
    }

    /// The outermost keyword, such as `list`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Bool => "bool",
            Self::Dynamic => "dynamic",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }

    pub fn has_dynamic(&self) -> bool {
        match self {
            Self::String | Self::Number | Self::Bool => false,
            Self::Dynamic => true,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_dynamic(),
            Self::Tuple(elements) => elements.iter().any(Self::has_dynamic),
            Self::Object(attributes) => attributes.values().any(Self::has_dynamic),
        }
    }
}
