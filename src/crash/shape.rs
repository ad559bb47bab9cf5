//! A value's structure, without its values and its map keys.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};

use crate::value::{Block, Name, Value};

const MAX_NODES: usize = 1500;
const MAX_ELEMENTS: usize = 24;
/// A level takes two in JSON, whose reader stops at 128.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Null,
    Unknown,
    Bool,
    Number,
    String,
    EmptyString,
    /// A list, set or tuple.
    List(Vec<Shape>),
    /// A map's values. The user chose the names in a dynamic object, so that is a map too.
    Map(Vec<Shape>),
    /// A nested block that may repeat.
    Blocks(Vec<Shape>),
    /// The attributes that are set.
    Object(BTreeMap<Name, Shape>),
    /// Stands for so many values that were left out for size.
    More(usize),
    /// Something that a later release records.
    #[serde(untagged)]
    Other(serde_json::Value),
}

impl Shape {
    /// `block` describes the value's objects, where the schema has that.
    pub fn of(value: &Value, block: Option<&Block>) -> Self {
        Builder { nodes: 0 }.shape(value, block, 0, false)
    }

    /// Whether `drop_empty` hides an element of this shape.
    pub fn is_empty_element(&self) -> bool {
        let is_blank = |shape: &Self| match shape {
            Self::List(items) | Self::Map(items) | Self::Blocks(items) => items.is_empty(),
            shape => matches!(shape, Self::Null | Self::EmptyString),
        };
        match self {
            Self::Object(attributes) => attributes.values().all(is_blank),
            shape => matches!(shape, Self::Null | Self::EmptyString),
        }
    }

    /// An object's attributes as the lines of an HCL block's body, with placeholders for values.
    pub fn to_hcl_body(&self) -> String {
        let Self::Object(attributes) = self else { return String::new() };
        let mut body = String::new();
        for (name, shape) in attributes {
            let Self::Blocks(blocks) = shape else {
                _ = writeln!(body, "{name} = {shape:#}");
                continue;
            };
            for block in blocks {
                _ = match (block, block.to_hcl_body()) {
                    (Self::More(count), _) => writeln!(body, "# {count} more {name}"),
                    (_, inner) if inner.is_empty() => writeln!(body, "{name} {{}}"),
                    (_, inner) => {
                        let inner = inner.trim_end().replace('\n', "\n  ");
                        writeln!(body, "{name} {{\n  {inner}\n}}")
                    }
                };
            }
        }
        body
    }
}

/// An expression on one line, such as `["…", ""]`. With `{:#}`, every placeholder is a literal.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_literal = f.alternate();
        let text = |it: &Self| if is_literal { format!("{it:#}") } else { it.to_string() };
        let either = |literal, plain| if is_literal { literal } else { plain };
        let braces = |entries: Vec<String>| match entries.is_empty() {
            true => "{}".to_owned(),
            false => format!("{{ {} }}", entries.join(", ")),
        };
        match self {
            Self::Null => f.write_str("null"),
            Self::Unknown => f.write_str(either("\"…\" /* not known yet */", "(unknown)")),
            Self::Bool => f.write_str(either("true", "(bool)")),
            Self::Number => f.write_str(either("1", "(number)")),
            Self::String => f.write_str("\"…\""),
            Self::EmptyString => f.write_str("\"\""),
            Self::More(count) if is_literal => write!(f, "\"…\" /* {count} more */"),
            Self::More(count) => write!(f, "({count} more)"),
            Self::Other(_) => f.write_str(either("\"…\"", "(other)")),
            Self::List(items) | Self::Blocks(items) => {
                write!(f, "[{}]", items.iter().map(text).collect::<Vec<_>>().join(", "))
            }
            Self::Map(values) => f.write_str(&braces(
                values.iter().map(|v| format!("\"…\" = {}", text(v))).collect(),
            )),
            Self::Object(attributes) => f.write_str(&braces(
                attributes.iter().map(|(name, v)| format!("{name} = {}", text(v))).collect(),
            )),
        }
    }
}

struct Builder {
    nodes: usize,
}

impl Builder {
    fn shape(
        &mut self,
        value: &Value,
        block: Option<&Block>,
        depth: usize,
        dynamic: bool,
    ) -> Shape {
        self.nodes += 1;
        let mut each = |items: &mut dyn ExactSizeIterator<Item = &Value>| {
            let mut shapes = Vec::new();
            while shapes.len() < MAX_ELEMENTS && self.nodes < MAX_NODES {
                let Some(item) = items.next() else { break };
                shapes.push(self.shape(item, block, depth + 1, dynamic));
            }
            shapes.extend((items.len() > 0).then(|| Shape::More(items.len())));
            shapes
        };
        match value {
            Value::Null => Shape::Null,
            Value::Unknown(_) => Shape::Unknown,
            Value::Bool(_) => Shape::Bool,
            Value::Number(_) => Shape::Number,
            Value::String(text) if text.is_empty() => Shape::EmptyString,
            Value::String(_) => Shape::String,
            _ if depth >= MAX_DEPTH => Shape::More(1),
            Value::Dynamic(_, inner) => self.shape(inner, None, depth, true),
            Value::List(items) | Value::Set(items) | Value::Tuple(items) => {
                Shape::List(each(&mut items.iter()))
            }
            Value::Map(entries) => Shape::Map(each(&mut entries.values())),
            Value::Object(attributes) if dynamic => Shape::Map(each(&mut attributes.values())),
            Value::Object(attributes) => self.object(attributes, block, depth),
        }
    }

    fn object(
        &mut self,
        all: &BTreeMap<Name, Value>,
        block: Option<&Block>,
        depth: usize,
    ) -> Shape {
        let mut attributes = BTreeMap::new();
        for (name, value) in all.iter().filter(|(_, value)| !value.is_null()) {
            let field = block.and_then(|block| block.fields.get(name));
            let nested = field.and_then(|field| field.nested.as_ref());
            let shape = self.shape(value, nested.map(|nested| &nested.block), depth + 1, false);
            let shape = match (shape, nested.is_some_and(|nested| nested.is_block)) {
                (Shape::List(blocks), true) if blocks.is_empty() => continue,
                (Shape::List(blocks), true) => Shape::Blocks(blocks),
                (single @ Shape::Object(_), true) => Shape::Blocks(vec![single]),
                (shape, _) => shape,
            };
            attributes.insert(name.clone(), shape);
        }
        Shape::Object(attributes)
    }
}
