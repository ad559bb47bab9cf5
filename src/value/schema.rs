//! What a provider declares about a resource, a data source or itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::{Name, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub version: i64,
    pub block: Block,
    /// The type of the block's values.
    pub ty: Type,
}

/// Attributes and nested blocks, which share one namespace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub fields: BTreeMap<Name, Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub ty: Type,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    /// A part of the provider's reply, which is read only by a scan.
    pub description: Bytes,
    /// Set for a nested block, and for an attribute with nested attributes.
    pub nested: Option<Nested>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Nested {
    /// Written `name { … }`, not `name = { … }`.
    pub is_block: bool,
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: u64,
    /// Zero means no limit.
    pub max_items: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    List,
    Set,
    Map,
    Group,
}

impl Schema {
    pub fn new(version: i64, block: Block) -> Self {
        Self { version, ty: block.ty(), block }
    }
}

impl Block {
    pub fn ty(&self) -> Type {
        let types = self.fields.iter().map(|(name, field)| (name.clone(), field.ty.clone()));
        Type::Object(Arc::new(types.collect()))
    }

    /// The field that these names lead to, through the blocks on the way.
    pub fn field_at<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&Field> {
        let mut names = names.into_iter();
        let first = self.fields.get(names.next()?)?;
        names.try_fold(first, |field, name| field.nested.as_ref()?.block.fields.get(name))
    }

    /// The value of this block with nothing written in it.
    pub fn empty_value(&self) -> Value {
        Value::object(self.fields.iter().map(|(name, f)| (name.clone(), f.absent_value())))
    }
}

impl Field {
    /// A plain attribute with no flag set.
    pub fn of(ty: Type) -> Self {
        Self {
            ty,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            description: Bytes::new(),
            nested: None,
        }
    }

    /// A nested block or nested attributes, with no flag set.
    pub fn nesting(nested: Nested) -> Self {
        let object = nested.block.ty();
        let ty = match nested.nesting {
            Nesting::Single | Nesting::Group => object,
            // Such blocks may differ in type, so they travel as a tuple or an object.
            Nesting::List | Nesting::Map if nested.is_block && object.has_dynamic() => {
                Type::Dynamic
            }
            Nesting::List => Type::List(object.into()),
            Nesting::Set => Type::Set(object.into()),
            Nesting::Map => Type::Map(object.into()),
        };
        Self { nested: Some(nested), ..Self::of(ty) }
    }

    pub fn is_block(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.is_block)
    }

    /// Whether the CLI refuses a configuration that leaves it out.
    pub fn must_be_set(&self) -> bool {
        self.required || self.nested.as_ref().is_some_and(|nested| nested.min_items > 0)
    }

    /// The value that the CLI sends when the configuration leaves this field out.
    pub fn absent_value(&self) -> Value {
        let Some(nested) = self.nested.as_ref().filter(|nested| nested.is_block && !self.computed)
        else {
            return Value::Null;
        };
        let dynamic = |ty, value| Value::Dynamic(ty, Box::new(value));
        match (nested.nesting, self.ty == Type::Dynamic) {
            (Nesting::Single, _) => Value::Null,
            (Nesting::Group, _) => nested.block.empty_value(),
            (Nesting::Set, _) => Value::Set(Vec::new()),
            (Nesting::List, false) => Value::List(Vec::new()),
            (Nesting::List, true) => dynamic(Type::Tuple([].into()), Value::Tuple(Vec::new())),
            (Nesting::Map, false) => Value::Map(BTreeMap::new()),
            (Nesting::Map, true) => dynamic(Type::Object(Arc::default()), Value::object([])),
        }
    }
}
