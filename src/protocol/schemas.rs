//! A provider's schemas. The reply is only indexed; a schema is parsed when it is first needed.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use prost::Message as _;

use super::{Message, Subject, Version, proto};
use crate::value::{Block, Field, MAX_DEPTH, Name, Nested, Nesting, Schema, Type};

const PROVIDER: u32 = 1;
/// In an attribute.
const DESCRIPTION: u32 = 3;
const CAPABILITIES: u32 = 6;
const SCHEMA_CALL_IS_OPTIONAL: u32 = 2;
/// The reply's maps from a name to a schema.
const MAPS: [(Subject, u32); 6] = [
    (Subject::Resource, 2),
    (Subject::DataSource, 3),
    (Subject::Ephemeral, 8),
    (Subject::List, 9),
    (Subject::StateStore, 10),
    (Subject::Action, 11),
];

pub struct Schemas {
    version: Version,
    entries: HashMap<Subject, HashMap<Box<str>, Entry>>,
}

struct Entry {
    read: Box<dyn Fn() -> Option<Message> + Send + Sync>,
    parsed: OnceLock<Option<Arc<Schema>>>,
}

impl Schemas {
    /// Indexes a `GetProviderSchema` reply.
    pub fn index(reply: &Message, version: Version) -> Self {
        Self::index_with(reply, version, |encoded| move || Some(encoded.clone()))
    }

    /// Holds no part of the reply itself, but what `reader_of` gives for each schema in it.
    pub fn index_with<R: Fn() -> Option<Message> + Send + Sync + 'static>(
        reply: &Message,
        version: Version,
        reader_of: impl Fn(Message) -> R,
    ) -> Self {
        let entry = |encoded| Entry { read: Box::new(reader_of(encoded)), parsed: OnceLock::new() };
        let mut entries: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (subject, field) in MAPS {
            let named = reply.repeated(field).filter_map(|pair| {
                let value = pair.get(2)?;
                // An action's schema has one more wrapper.
                let schema = if subject == Subject::Action { value.get(1)? } else { value };
                Some((pair.text(1)?.into(), entry(schema)))
            });
            entries.insert(subject, named.collect());
        }
        let own = reply.get(PROVIDER).map(|schema| ("".into(), entry(schema)));
        entries.insert(Subject::Provider, own.into_iter().collect());
        Self { version, entries }
    }

    /// The provider's own configuration has the empty name.
    pub fn get(&self, subject: Subject, name: &str) -> Option<Arc<Schema>> {
        let entry = self.entry(subject, name)?;
        entry.parsed.get_or_init(|| self.parse(entry).map(Arc::new)).clone()
    }

    /// Whether the provider has this schema, and yet it cannot be read.
    pub fn is_unreadable(&self, subject: Subject, name: &str) -> bool {
        self.entry(subject, name).is_some() && self.get(subject, name).is_none()
    }

    /// A copy that is not kept, for a caller that goes through them all.
    pub fn parse_anew(&self, subject: Subject, name: &str) -> Option<Schema> {
        self.parse(self.entry(subject, name)?)
    }

    pub fn names(&self, subject: Subject) -> impl Iterator<Item = &str> {
        self.entries.get(&subject).into_iter().flat_map(HashMap::keys).map(|name| &**name)
    }

    /// Whether a process of this provider works without having been asked for its schema.
    pub fn schema_call_is_optional(reply: &Message) -> bool {
        reply.get(CAPABILITIES).is_some_and(|all| all.varint(SCHEMA_CALL_IS_OPTIONAL) != 0)
    }

    fn entry(&self, subject: Subject, name: &str) -> Option<&Entry> {
        self.entries.get(&subject)?.get(name)
    }

    fn parse(&self, entry: &Entry) -> Option<Schema> {
        let schema = proto::Schema::decode((entry.read)()?.as_bytes().clone()).ok()?;
        Some(Schema::new(schema.version, self.block(schema.block.unwrap_or_default(), 0)?))
    }

    fn block(&self, block: proto::Block, depth: usize) -> Option<Block> {
        if depth > MAX_DEPTH {
            return None;
        }
        let attributes = block.attributes.into_iter().map(|bytes| self.attribute(bytes, depth));
        let blocks = block.block_types.into_iter().map(|nested| {
            let computed = nested.block.as_ref().is_some_and(|block| block.computed);
            let field = Field::nesting(Nested {
                is_block: true,
                nesting: nesting(nested.nesting)?,
                block: self.block(nested.block.unwrap_or_default(), depth + 1)?,
                min_items: nested.min_items.try_into().ok()?,
                max_items: nested.max_items.try_into().ok()?,
            });
            Some((nested.type_name.into(), Field { optional: computed, computed, ..field }))
        });
        Some(Block { fields: attributes.chain(blocks).collect::<Option<_>>()? })
    }

    fn attribute(&self, bytes: Bytes, depth: usize) -> Option<(Name, Field)> {
        let attribute = proto::Attribute::decode(bytes.clone()).ok()?;
        let rest = Message::from(bytes);
        let (nested_type, write_only) = match self.version {
            Version::V5 => (None, rest.varint(10)),
            Version::V6 => (rest.get(10), rest.varint(11)),
        };
        let typed = match nested_type {
            None => Field::of(Type::parse(&attribute.r#type)?),
            Some(encoded) => {
                let object = proto::Object::decode(encoded.as_bytes().clone()).ok()?;
                let block = proto::Block { attributes: object.attributes, ..Default::default() };
                Field::nesting(Nested {
                    is_block: false,
                    nesting: nesting(object.nesting)?,
                    block: self.block(block, depth + 1)?,
                    min_items: 0,
                    max_items: 0,
                })
            }
        };
        let proto::Attribute { name, required, optional, computed, sensitive, .. } = attribute;
        let write_only = write_only != 0;
        let description = rest.get(DESCRIPTION).map(|it| it.as_bytes().clone()).unwrap_or_default();
        let field =
            Field { required, optional, computed, sensitive, write_only, description, ..typed };
        Some((name.into(), field))
    }
}

fn nesting(number: i32) -> Option<Nesting> {
    Some(match number {
        1 => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        5 => Nesting::Group,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;

    #[test]
    fn a_computed_block_is_the_providers_to_choose_when_it_is_left_out() {
        let empty = Message::default;
        let list_block = |name: &str, block: &[u8]| {
            Message::from(b"\x18\x02".to_vec()).append(1, name).append(2, block)
        };
        let block = empty().append(3, list_block("chosen", b"\x40\x01"));
        let block = block.append(3, list_block("plain", b""));
        let reply = empty().append(PROVIDER, empty().append(2, block));
        let schema = Schemas::index(&reply, Version::V6).get(Subject::Provider, "").unwrap();
        let (chosen, plain) = (&schema.block.fields["chosen"], &schema.block.fields["plain"]);
        assert!(chosen.computed && chosen.optional && !plain.computed);
        assert_eq!(
            (chosen.absent_value(), plain.absent_value()),
            (Value::Null, Value::List(vec![]))
        );
    }
}
