//! One thing that is scanned: a resource type, a data source or the provider block.

use std::sync::Arc;

use crate::protocol::{Call, Message, Rpc, Schemas, Slot, Subject, Version};
use crate::value::{Block, Field, Nested, Nesting, Schema, Type, Value};

/// The release that the provider is told that the CLI is.
const CLI_VERSION: &str = "1.11.0";

#[derive(Clone)]
pub struct Target {
    pub subject: Subject,
    /// Empty for the provider block.
    pub name: String,
    pub schema: Arc<Schema>,
    pub version: Version,
}

impl Target {
    /// `None` if its schema cannot be read.
    pub fn new(schemas: &Schemas, subject: Subject, name: &str, version: Version) -> Option<Self> {
        let mut schema = schemas.parse_anew(subject, name)?;
        open_objects(&mut schema.block);
        Some(Self { subject, name: name.into(), schema: schema.into(), version })
    }

    /// For a provider that declares no block of its own.
    pub fn without_settings(version: Version) -> Self {
        let schema = Schema::new(0, Block::default()).into();
        Self { subject: Subject::Provider, name: String::new(), schema, version }
    }

    pub fn root(&self) -> &Block {
        &self.schema.block
    }

    pub fn call(&self, rpc: Rpc, values: &[(Slot, &Value)]) -> Call {
        let first = match rpc {
            Rpc::ValidateProviderConfig => None,
            Rpc::ConfigureProvider => Some(CLI_VERSION),
            _ => Some(&*self.name),
        };
        let message = first.iter().fold(Message::default(), |message, it| message.append(1, it));
        let schema = Some(self.schema.clone());
        let mut call = Call { message, schema, ..Call::new(rpc, self.version) };
        values.iter().for_each(|(slot, value)| call.set_value(*slot, value));
        call
    }
}

/// As an address starts, such as `data.consul_keys`.
pub fn label(subject: Subject, name: &str) -> String {
    match subject {
        Subject::Provider => "the provider block".into(),
        Subject::DataSource => format!("data.{name}"),
        _ => name.into(),
    }
}

/// Describes each attribute that holds objects as nested attributes, so that one walk serves both.
fn open_objects(block: &mut Block) {
    for field in block.fields.values_mut() {
        let (nesting, element) = match &field.ty {
            Type::List(element) => (Nesting::List, &**element),
            Type::Set(element) => (Nesting::Set, &**element),
            Type::Map(element) => (Nesting::Map, &**element),
            ty => (Nesting::Single, ty),
        };
        if let (None, Type::Object(types), true) =
            (&field.nested, element, field.required || field.optional)
        {
            let optional = |ty: &Type| Field { optional: true, ..Field::of(ty.clone()) };
            let fields = types.iter().map(|(name, ty)| (name.clone(), optional(ty))).collect();
            let block = Block { fields };
            field.nested =
                Some(Nested { is_block: false, nesting, block, min_items: 0, max_items: 0 });
        }
        field.nested.iter_mut().for_each(|nested| open_objects(&mut nested.block));
    }
}
