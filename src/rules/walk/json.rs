//! The JSON in a string, as a value with no schema.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use crate::rules::pairing::pair;
use crate::value::{Number, Value, json};

pub fn parse_json(text: &[u8]) -> Option<Value> {
    fn convert(json: Json) -> Option<Value> {
        Some(match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(flag),
            Json::Number(number) => Value::Number(Number::parse(number.as_str())?),
            Json::String(text) => Value::String(text),
            Json::Array(all) => Value::Tuple(all.into_iter().map(convert).collect::<Option<_>>()?),
            Json::Object(all) => Value::object(
                all.into_iter()
                    .map(|(k, v)| Some((k.into(), convert(v)?)))
                    .collect::<Option<Vec<_>>>()?,
            ),
        })
    }
    convert(serde_json::from_slice(text).ok()?)
}

/// Writes an edit of `text`, which was parsed as `old`. Keys keep their order, which means
/// something to some APIs. `None` if an object has one key twice.
pub fn rewrite_json(text: &[u8], old: &Value, new: &Value) -> Option<String> {
    let mut out = Vec::with_capacity(text.len());
    write(new, old, &serde_json::from_slice(text).ok()?, &mut out)?;
    String::from_utf8(out).ok()
}

fn write(new: &Value, old: &Value, layout: &Layout, out: &mut Vec<u8>) -> Option<()> {
    match (new, old, layout) {
        (Value::Tuple(items), ..) => {
            // `coerce` may have wrapped a single value.
            let (olds, layouts) = match (old, layout) {
                (Value::Tuple(olds), Layout::Array(layouts)) => (&olds[..], &layouts[..]),
                _ => (std::slice::from_ref(old), std::slice::from_ref(layout)),
            };
            let has_order = layouts.iter().any(|layout| !matches!(layout, Layout::Plain));
            let partners = pair(items, if has_order { olds } else { &[] });
            out.push(b'[');
            for (index, (item, partner)) in items.iter().zip(partners).enumerate() {
                out.extend((index > 0).then_some(b','));
                let model = partner.and_then(|at| olds.get(at).zip(layouts.get(at)));
                let (old, layout) = model.unwrap_or((&Value::Null, &Layout::Plain));
                write(item, old, layout, out)?;
            }
            out.push(b']');
        }
        // Or unwrapped one.
        (Value::Object(_), Value::Tuple(olds), Layout::Array(layouts)) if !olds.is_empty() => {
            write(new, olds.first()?, layouts.first()?, out)?;
        }
        (Value::Object(members), Value::Object(olds), Layout::Object(layouts)) => {
            let kept = layouts.iter().map(|(key, layout)| (key.as_str(), layout));
            let added = members.keys().filter(|key| !olds.contains_key(*key));
            let all = kept.chain(added.map(|key| (&**key, &Layout::Plain)));
            let all = all.filter_map(|(key, layout)| Some((key, members.get(key)?, layout)));
            out.push(b'{');
            for (index, (key, member, layout)) in all.enumerate() {
                out.extend((index > 0).then_some(b','));
                serde_json::to_writer(&mut *out, key).ok()?;
                out.push(b':');
                write(member, olds.get(key).unwrap_or(&Value::Null), layout, out)?;
            }
            out.push(b'}');
        }
        (Value::String(text), ..) => serde_json::to_writer(out, text).ok()?,
        _ => serde_json::to_writer(out, &json::to_json(new)?).ok()?,
    }
    Some(())
}

/// The order of a document's keys.
enum Layout {
    Plain,
    Array(Vec<Layout>),
    Object(Vec<(String, Layout)>),
}

impl<'de> Deserialize<'de> for Layout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Plain)
    }
}

impl<'de> Visitor<'de> for Layout {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(Self::Plain)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Self::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let members: Vec<(String, Self)> =
            std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>()?;
        if members.iter().map(|(key, _)| key).collect::<HashSet<_>>().len() < members.len() {
            return Err(A::Error::custom("a key appears twice"));
        }
        Ok(Self::Object(members))
    }
}
