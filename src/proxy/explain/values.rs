//! A request's values, as far as they can be decoded.

use crate::crash::Request;
use crate::protocol::{Call, Slot};
use crate::value::{Block, Schema, Step, Value, json};

pub struct Values<'a> {
    type_name: &'a str,
    schema: &'a Schema,
    config: Option<Value>,
    pub planned: Option<Value>,
    prior: Option<Value>,
}

impl<'a> Values<'a> {
    pub fn of(call: &'a Call) -> Option<Self> {
        let schema = call.schema.as_deref()?;
        let value = |slot| call.value(slot, &schema.ty)?.ok();
        let stored = || json::decode(call.field(Slot::RawState)?.get(1)?.as_ref(), &schema.ty).ok();
        Some(Self {
            type_name: call.type_name().unwrap_or_default(),
            schema,
            config: value(Slot::Config),
            planned: value(Slot::Planned),
            prior: value(Slot::Prior).or_else(stored),
        })
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            type_name: self.type_name,
            schema: self.schema,
            config: self.config.as_ref(),
            planned: self.planned.as_ref(),
            prior: self.prior.as_ref(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        [&self.config, &self.planned, &self.prior].into_iter().flatten()
    }

    /// The strings under attributes that are sensitive or write-only.
    pub fn sensitive_text(&self) -> Vec<&str> {
        let mut found = Vec::new();
        self.all().for_each(|value| collect(value, Some(&self.schema.block), false, &mut found));
        found
    }
}

fn collect<'v>(value: &'v Value, block: Option<&Block>, is_secret: bool, found: &mut Vec<&'v str>) {
    found.extend(value.as_str().filter(|text| is_secret && !text.is_empty()));
    for (step, child) in value.children() {
        let Step::Attribute(name) = step else {
            collect(child, block, is_secret, found);
            continue;
        };
        let field = block.and_then(|block| block.fields.get(&name));
        let inner = field.and_then(|field| field.nested.as_ref()).map(|nested| &nested.block);
        let is_secret = is_secret || field.is_some_and(|it| it.sensitive || it.write_only);
        collect(child, inner, is_secret, found);
    }
}
