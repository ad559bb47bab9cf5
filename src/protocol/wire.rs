//! Reads and edits single fields of a protobuf message, and keeps every other byte.

use bytes::Bytes;
use prost::encoding::{self, DecodeContext, WireType};

/// An encoded message. Cheap to clone. It has no `Debug`, because it holds users' values.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Message(Bytes);

struct Field<'a> {
    number: u32,
    wire_type: WireType,
    /// With its key.
    whole: &'a [u8],
    /// Without its key and length.
    payload: &'a [u8],
}

impl Message {
    pub fn as_bytes(&self) -> &Bytes {
        &self.0
    }

    /// Each length-delimited field with this number: bytes, a string or a message.
    pub fn repeated(&self, number: u32) -> impl Iterator<Item = Message> {
        self.payloads(number, WireType::LengthDelimited).map(|bytes| Self(self.0.slice_ref(bytes)))
    }

    /// A singular length-delimited field. As in any protobuf reader, the last one counts.
    pub fn get(&self, number: u32) -> Option<Message> {
        self.repeated(number).last()
    }

    pub fn text(&self, number: u32) -> Option<&str> {
        std::str::from_utf8(self.payloads(number, WireType::LengthDelimited).last()?).ok()
    }

    /// An integer, bool or enum. An absent one is zero.
    pub fn varint(&self, number: u32) -> u64 {
        let payload = self.payloads(number, WireType::Varint).last();
        payload.and_then(|mut bytes| encoding::decode_varint(&mut bytes).ok()).unwrap_or(0)
    }

    #[must_use]
    pub fn without(&self, number: u32) -> Self {
        let mut kept = Vec::new();
        let mut read = 0;
        for field in self.fields() {
            read += field.whole.len();
            if field.number != number {
                kept.extend_from_slice(field.whole);
            }
        }
        // What could not be read stays.
        kept.extend_from_slice(&self.0[read..]);
        kept.into()
    }

    /// Adds a length-delimited field after the others.
    #[must_use]
    pub fn append(&self, number: u32, payload: impl AsRef<[u8]>) -> Self {
        let payload = payload.as_ref();
        let mut bytes = Vec::with_capacity(self.0.len() + payload.len() + 16);
        bytes.extend_from_slice(&self.0);
        encoding::encode_key(number, WireType::LengthDelimited, &mut bytes);
        encoding::encode_varint(payload.len() as u64, &mut bytes);
        bytes.extend_from_slice(payload);
        bytes.into()
    }

    /// Adds a number after the other fields.
    #[must_use]
    pub fn append_varint(&self, number: u32, value: u64) -> Self {
        let mut bytes = self.0.to_vec();
        encoding::uint64::encode(number, &value, &mut bytes);
        bytes.into()
    }

    /// Sets a length-delimited field, in place of any that had its number.
    #[must_use]
    pub fn with(&self, number: u32, payload: impl AsRef<[u8]>) -> Self {
        self.without(number).append(number, payload)
    }

    /// Each field with its key, and then whatever could not be read.
    pub fn parts(&self) -> Vec<&[u8]> {
        let mut parts = Vec::from_iter(self.fields().map(|field| field.whole));
        parts.push(&self.0[parts.iter().map(|part| part.len()).sum()..]);
        parts
    }

    fn payloads(&self, number: u32, wire_type: WireType) -> impl Iterator<Item = &[u8]> {
        (self.fields())
            .filter(move |field| field.number == number && field.wire_type == wire_type)
            .map(|field| field.payload)
    }

    /// The fields, up to the first that is not well formed.
    fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let start = Some(rest).filter(|rest| !rest.is_empty())?;
            let (number, wire_type) = encoding::decode_key(&mut rest).ok()?;
            let mut payload = rest;
            encoding::skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok()?;
            if wire_type == WireType::LengthDelimited {
                encoding::decode_varint(&mut payload).ok()?;
            }
            let up_to_rest = |bytes: &[u8]| ..bytes.len() - rest.len();
            let (whole, payload) = (&start[up_to_rest(start)], &payload[up_to_rest(payload)]);
            Some(Field { number, wire_type, whole, payload })
        })
        .fuse()
    }
}

impl From<Bytes> for Message {
    fn from(bytes: Bytes) -> Self {
        Self(bytes)
    }
}

impl From<Vec<u8>> for Message {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::testing::seeded;

    #[test]
    fn an_edit_keeps_fields_of_every_wire_type() {
        let unknown = b"\x48\x96\x01\x55abcd\x59abcdefgh\x63\x08\x01\x64";
        let message = Message::from([b"\x0a\x03old", &unknown[..], b"\x0a\x01x"].concat());
        assert_eq!(message.text(1), Some("x"));
        assert_eq!(message.varint(9), 150);
        assert_eq!(message.with(1, "new").as_ref(), [&unknown[..], b"\x0a\x03new"].concat());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn removing_an_absent_field_keeps_any_bytes(bytes: Vec<u8>) {
            let message = Message::from(bytes);
            prop_assert!(message.without(1 << 28) == message);
        }
    }
}
