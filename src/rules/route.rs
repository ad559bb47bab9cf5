//! A rule's path, and what it leads to in a schema.

use std::fmt;

use super::error::Mistake;
use crate::value::{Block, Field, Name, Schema, Type, Value};

const MAX_SEGMENTS: usize = 64;

/// A chain of attribute names. It reaches through every element on its way, and into JSON strings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Route(pub(super) Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Segment {
    Name(Name),
    /// `*`
    EveryKey,
    /// A final dot: the JSON that a string holds.
    Document,
}

/// What a schema says about the end of a route. The default is a place with no schema.
#[derive(Clone, Copy, Default)]
pub(super) struct Target<'s> {
    /// `None` inside JSON and dynamic attributes.
    pub ty: Option<&'s Type>,
    /// `None` also for a part of a plain attribute.
    pub field: Option<&'s Field>,
    pub is_in_set: bool,
    /// Whether it is one key of a map.
    pub is_key: bool,
}

/// The route of a rule that has no path.
pub(super) static WHOLE_VALUE: Route = Route(Vec::new());

impl Route {
    pub(super) fn parse(text: &str) -> Result<Self, Mistake> {
        let hint = "a path is attribute names joined by dots, such as \"spec.rule\"";
        let (names, is_document) = text.strip_suffix('.').map_or((text, false), |t| (t, true));
        let segments = names.split('.').map(|name| match name {
            "*" => Ok(Segment::EveryKey),
            _ if name.contains(['[', ']']) => Err(Mistake::new(
                "a path has no indexes",
                "leave them out: a path reaches through every element on its way",
            )),
            _ if name.is_empty() || name.trim() != name || name.contains(char::is_control) => {
                Err(Mistake::new("this is not a path", hint))
            }
            _ => Ok(Segment::Name(name.into())),
        });
        let mut segments = segments.collect::<Result<Vec<_>, _>>()?;
        if segments.len() > MAX_SEGMENTS {
            return Err(Mistake::new(format!("a path has at most {MAX_SEGMENTS} names"), hint));
        }
        segments.extend(is_document.then_some(Segment::Document));
        Ok(Self(segments))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|segment| match segment {
            Segment::Name(name) => name,
            Segment::EveryKey => "*",
            Segment::Document => "",
        })
    }

    pub(super) fn resolve<'s>(&self, schema: &'s Schema) -> Result<Target<'s>, Mistake> {
        let (mut ty, mut block) = (&schema.ty, Some(&schema.block));
        let mut target = Target::default();
        let mut reached = "";
        for (segment, name) in self.0.iter().zip(self.names()) {
            while let Some(element) = passed_through(ty) {
                target.is_in_set |= matches!(ty, Type::Set(_));
                ty = element;
            }
            target.field = block.and_then(|block| block.fields.get(name));
            target.is_key = matches!(ty, Type::Map(_));
            ty = match (ty, segment) {
                (Type::String | Type::Dynamic | Type::Tuple(_), _) => {
                    return Ok(Target { is_in_set: target.is_in_set, ..Target::default() });
                }
                (Type::Map(element), Segment::Name(_) | Segment::EveryKey) => element,
                (Type::Object(types), _) => {
                    types.get(name).ok_or_else(|| unknown_attribute(name, types.keys()))?
                }
                _ => {
                    let message = format!("`{reached}` is a {}, with nothing inside", ty.kind());
                    return Err(Mistake::new(message, format!("end the path at `{reached}`")));
                }
            };
            block = target.field.and_then(|field| Some(&field.nested.as_ref()?.block));
            // Such blocks travel untyped, so nothing would hold an edit of them to their schema.
            if block.is_some() && *ty == Type::Dynamic {
                let message = format!("a rule cannot reach `{name}`, whose blocks vary in type");
                return Err(Mistake::new(message, "change the configuration instead"));
            }
            reached = name;
        }
        Ok(Target { ty: Some(ty).filter(|ty| **ty != Type::Dynamic), ..target })
    }
}

/// The type of the elements that a route reaches through. In a map of plain values, a name is a
/// key instead.
pub(super) fn passed_through(ty: &Type) -> Option<&Type> {
    match ty {
        Type::List(element) | Type::Set(element) => Some(element),
        Type::Map(element) if !is_plain(element) => Some(element),
        _ => None,
    }
}

pub(super) fn is_plain(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Number | Type::Bool)
}

pub(super) fn element_type(ty: &Type) -> Option<&Type> {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
        _ => None,
    }
}

pub(super) fn unknown_attribute<'k>(name: &str, known: impl Iterator<Item = &'k Name>) -> Mistake {
    Mistake::unknown("attribute", name, known.map(|name| &**name))
}

impl<'s> Target<'s> {
    pub fn block(&self) -> Option<&'s Block> {
        Some(&self.field?.nested.as_ref()?.block)
    }

    /// What stands here when the configuration leaves it out.
    pub fn absent(&self) -> Value {
        self.field.map_or(Value::Null, Field::absent_value)
    }

    pub fn is_absent(&self, value: &Value) -> bool {
        value.is_null()
            || (self.field.is_some_and(Field::is_block) && *value.inner() == self.absent())
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join("."))
    }
}
