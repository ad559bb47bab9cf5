//! What the CLI and the provider send.

use tfbrace::internals::plugin::Handshake;
use tfbrace::internals::protocol::{Message, Schemas, Subject, Version, frame};
use tfbrace::internals::value::{Type, json, msgpack};

use super::target::Target;

pub const TARGETS: &[Target] = &[
    Target {
        name: "values",
        check: values,
        seeds: &[
            b"[\"object\",{\"a\":[\"set\",\"number\"],\"b\":\"dynamic\"}]\n\
              \x82\xa1a\x93\x01\xa41e99\xd4\0\0\xa1b\x92\xc4\x08\"string\"\xc7\x03\x0c\x81\x01\xc2",
            b"[\"tuple\",[[\"map\",\"bool\"],[\"list\",\"dynamic\"]]]\n\
              [{\"k\":true},[{\"type\":\"number\",\"value\":-1.5e3}]]",
        ],
    },
    Target {
        name: "wire",
        check: wire,
        seeds: &[
            b"\x12\x19\x0a\x01r\x12\x14\x12\x12\x12\x10\x0a\x01a\x12\x08\"string\"\x28\x81\x01\x32\x02\x10\x01",
            b"\0\0\0\0\x04\x0b\x10\x01\x0c",
        ],
    },
    Target {
        name: "handshake",
        check: handshake,
        seeds: &[b"1|6|unix|/tmp/plugin1|grpc|YWJj\n", b"1|5|tcp|[::1]:10000|grpc||true\r\n"],
    },
];

/// A type on the first line, and then a value in either encoding.
fn values(bytes: &[u8]) {
    let mut halves = bytes.splitn(2, |byte| *byte == b'\n');
    let (Some(ty), Some(encoded)) = (halves.next().and_then(Type::parse), halves.next()) else {
        return;
    };
    for value in [msgpack::decode(encoded, &ty), json::decode(encoded, &ty)].into_iter().flatten() {
        assert!(msgpack::decode(&msgpack::encode(&value), &ty).is_ok_and(|again| again == value));
        assert!(value.canonical().canonical() == value.canonical());
        if let Some(json) = json::to_json(&value) {
            assert!(json::from_json(&json, &ty).is_ok_and(|again| again == value));
        }
    }
}

fn wire(bytes: &[u8]) {
    let message = Message::from(bytes.to_vec());
    let edited = message.with(2, "new");
    // After a field that is cut short, the new one would be read as its rest.
    let is_well_formed = message.append(99, "end").text(99) == Some("end");
    if is_well_formed && <() as prost::Message>::decode(bytes).is_ok() {
        assert_eq!(edited.text(2), Some("new"));
        assert!(edited.without(2) == message.without(2));
    }
    let _ = frame::sole_message(message.as_bytes());
    for version in [Version::V5, Version::V6] {
        let schemas = Schemas::index(&message, version);
        for subject in [Subject::Provider, Subject::Resource, Subject::Action] {
            schemas.names(subject).for_each(|name| drop(schemas.get(subject, name)));
        }
    }
}

fn handshake(bytes: &[u8]) {
    if let Ok(handshake) = Handshake::parse(&String::from_utf8_lossy(bytes)) {
        let line = handshake.to_string();
        assert_eq!(Handshake::parse(&line).unwrap().to_string(), line);
    }
}
