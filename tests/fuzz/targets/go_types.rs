//! A provider's memory: Go's type data, and the values that it describes.

use tfbrace::internals::golang::{Goroutine, Memory, Object, Types};

use super::target::{Target, file_with};

pub const TARGETS: &[Target] = &[Target { name: "go-types", check: go_types, seeds: &[&SEED] }];

/// Pointers may form a circle.
const MOST_OBJECTS: usize = 64;

const fn kind(number: u64) -> u64 {
    number << 56
}

/// A struct with a string, a slice of strings and a map of them. The word at 0 points to it.
#[rustfmt::skip]
const WORDS: [u64; 68] = [
    0x1b0, 0,
    // 0x10, 0x58, 0x88 and 0xc0: the struct's type, and those of its fields.
    48, 0, kind(25), 0, 0, 0, 0, 0x108, 3,
    16, 0, kind(24), 0, 0, 0,
    24, 0, kind(23), 0, 0, 0, 0x58,
    8, 0, kind(21), 0, 0, 0, 0x58, 0x58, 0x10,
    // 0x108: the name, type and offset of each field.
    0x150, 0x58, 0, 0x158, 0x88, 16, 0x160, 0xc0, 40,
    // 0x150: the names.
    u64::from_le_bytes(*b"\0\x02id\0\0\0\0"),
    u64::from_le_bytes(*b"\0\x04keys\0\0"),
    u64::from_le_bytes(*b"\0\x05elems\0"),
    0, 0, 0, 0, 0, 0, 0, 0, 0,
    // 0x1b0: the struct, and at 0x1e0 its map's header.
    0x152, 2, 0x1b0, 1, 1, 0x1e0,
    1, 0, 0x1b0, 0, 0, 0, 0, 0,
];

const SEED: [u8; 8 * WORDS.len()] = {
    let (mut bytes, mut at) = ([0; 8 * WORDS.len()], 0);
    while at < bytes.len() {
        bytes[at] = WORDS[at / 8].to_le_bytes()[at % 8];
        at += 1;
    }
    bytes
};

fn go_types(bytes: &[u8]) {
    // Before Go 1.19, offsets were stored doubled.
    for offset_shift in [0, 1] {
        strings_in(bytes, offset_shift);
    }
}

/// Reads every object in every way, as a crashed create's are.
fn strings_in(bytes: &[u8], offset_shift: u32) -> Vec<String> {
    let types = Types::new(Memory::from(file_with(bytes).into_file()).into(), offset_shift);
    let (mut objects, mut strings) =
        (Vec::from_iter(Object::in_interface(&types, 0x10, 0)), vec![]);
    for index in 0..MOST_OBJECTS {
        let Some(&object) = objects.get(index) else { break };
        let goroutine = Goroutine(object);
        let _ = (object.bits(), goroutine.status(), goroutine.stack(), goroutine.channels());
        strings.extend(object.string());
        let entries = object.entries().into_iter().flatten().flat_map(<[Object<'_>; 2]>::from);
        let inner = object.fields().into_iter().chain(object.target()).chain(entries);
        objects.extend(inner.chain(object.elements().into_iter().flatten()).take(MOST_OBJECTS));
    }
    strings
}

#[test]
fn the_seed_is_read_by_its_types() {
    assert_eq!(strings_in(&SEED, 0), ["id", "id"]);
}
