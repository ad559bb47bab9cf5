//! A value, as a tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Name, Number, Path, Step, Type};

/// A Terraform value. It keeps the order and the spelling that it had on the wire, so `==` tells
/// two orders of one set apart; compare [`Value::canonical`] forms where that matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    #[default]
    Null,
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    Set(Vec<Value>),
    Tuple(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// Shared, so that an edit of one block copies none of its neighbours.
    Object(Arc<BTreeMap<Name, Value>>),
    /// A value that carries its own type, where the schema says `dynamic`.
    Dynamic(Type, Box<Value>),
}

/// A value that is not known yet: a msgpack extension, whose payload may hold refinements.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unknown {
    pub tag: i8,
    pub payload: Vec<u8>,
}

impl Value {
    /// An unknown value without refinements.
    pub fn unknown() -> Self {
        Self::Unknown(Unknown { tag: 0, payload: vec![0] })
    }

    pub fn object(attributes: impl IntoIterator<Item = (Name, Value)>) -> Self {
        Self::Object(Arc::new(attributes.into_iter().collect()))
    }

    /// The value inside a dynamic wrapper, or the value itself.
    pub fn inner(&self) -> &Value {
        match self {
            Self::Dynamic(_, value) => value.inner(),
            value => value,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.inner(), Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.inner(), Self::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        !self.is_unknown() && self.children().all(|(_, child)| child.is_wholly_known())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.inner() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of a list, set or tuple.
    pub fn elements(&self) -> Option<&[Value]> {
        match self.inner() {
            Self::List(items) | Self::Set(items) | Self::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// An object's attribute, or a map's entry.
    pub fn get(&self, name: &str) -> Option<&Value> {
        match self.inner() {
            Self::Object(attributes) => attributes.get(name),
            Self::Map(entries) => entries.get(name),
            _ => None,
        }
    }

    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.steps().iter().try_fold(self, |value, step| match step {
            Step::Attribute(name) => value.get(name),
            Step::Key(key) => value.get(key),
            Step::Index(index) | Step::Member(index) => value.elements()?.get(*index),
        })
    }

    /// What the value holds directly, each with the step that leads to it.
    pub fn children(&self) -> Box<dyn Iterator<Item = (Step, &Value)> + '_> {
        match self.inner() {
            Self::List(items) | Self::Tuple(items) => Box::new((0..).map(Step::Index).zip(items)),
            Self::Set(items) => Box::new((0..).map(Step::Member).zip(items)),
            Self::Map(entries) => Box::new(entries.iter().map(|(k, v)| (Step::Key(k.clone()), v))),
            Self::Object(attributes) => {
                Box::new(attributes.iter().map(|(name, v)| (Step::Attribute(name.clone()), v)))
            }
            _ => Box::new(std::iter::empty()),
        }
    }

    /// The same collection or object, with these in the places of its children.
    pub fn with_children(&self, children: impl Iterator<Item = Value>) -> Value {
        match self {
            Self::List(_) => Self::List(children.collect()),
            Self::Set(_) => Self::Set(children.collect()),
            Self::Tuple(_) => Self::Tuple(children.collect()),
            Self::Map(entries) => Self::Map(entries.keys().cloned().zip(children).collect()),
            Self::Object(attributes) => Self::object(attributes.keys().cloned().zip(children)),
            Self::Dynamic(ty, inner) => {
                Self::Dynamic(ty.clone(), inner.with_children(children).into())
            }
            leaf => leaf.clone(),
        }
    }

    /// The same value with every set sorted, for comparing and hashing.
    pub fn canonical(&self) -> Value {
        let all = |items: &[Value]| items.iter().map(Value::canonical).collect::<Vec<_>>();
        match self {
            Self::List(items) => Self::List(all(items)),
            Self::Tuple(items) => Self::Tuple(all(items)),
            Self::Set(items) => {
                let mut items = all(items);
                items.sort();
                Self::Set(items)
            }
            Self::Map(map) => {
                Self::Map(map.iter().map(|(k, v)| (k.clone(), v.canonical())).collect())
            }
            Self::Object(map) => Self::object(map.iter().map(|(k, v)| (k.clone(), v.canonical()))),
            Self::Dynamic(ty, value) => Self::Dynamic(ty.clone(), Box::new(value.canonical())),
            leaf => leaf.clone(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}
