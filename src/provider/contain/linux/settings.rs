//! Reads the text that a provider keeps between calls, such as an account that it has looked up.
//! An ID that is made of such text does not show that the server assigned it.

use std::collections::{HashSet, VecDeque};

use crate::golang::process::{Kind, Memory, Object, Program};

/// A client's settings are near its top. Further down are connections, with replies in them.
const DEEPEST: usize = 3;
const MOST_FIELDS: usize = 20_000;
const LONGEST_TEXT: u64 = 256;
/// A longer map or slice is a cache.
const MOST_ITEMS: usize = 64;

/// The strings and integers in a value, and in those that it points to.
pub fn within(client: Object) -> Vec<String> {
    let (mut text, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = VecDeque::from([(client, 0)]);
    for _ in 0..MOST_FIELDS {
        let Some((object, depth)) = pending.pop_front() else { break };
        let has_at_most = |most| object.word(1).is_some_and(|length| length <= most);
        let mut inner = Vec::new();
        match object.ty.kind {
            Kind::String if has_at_most(LONGEST_TEXT) => text.extend(object.string()),
            Kind::Integer if object.ty.size > 1 => {
                text.extend(object.bits().map(|number| number.to_string()));
            }
            Kind::Struct if seen.insert((object.address, object.ty.size)) => {
                pending.extend(object.fields().into_iter().map(|field| (field, depth)));
            }
            // What an interface holds is no further away than the interface is.
            Kind::Interface => pending.extend(object.target().map(|target| (target, depth))),
            _ if depth >= DEEPEST => {}
            Kind::Pointer => inner.extend(object.target()),
            Kind::Slice if has_at_most(MOST_ITEMS as u64) => {
                inner = object.elements().unwrap_or_default();
            }
            Kind::Map => {
                let entries = object.entries().filter(|entries| entries.len() <= MOST_ITEMS);
                inner.extend(entries.into_iter().flatten().map(|(_, value)| value));
            }
            _ => {}
        }
        pending.extend(inner.into_iter().map(|object| (object, depth + 1)));
    }
    text
}

/// The strings that have been stored in package variables. These have no type data, so any address
/// that is followed by a length is tried.
pub fn in_variables(program: &Program, memory: &Memory) -> Vec<String> {
    let string = |&[address, length]: &[u64; 2]| {
        let is_new = address >> 32 != 0 && !program.contains(address);
        (is_new && (1..=LONGEST_TEXT).contains(&length)).then_some(())?;
        let text = String::from_utf8(memory.read(address, length).ok()?).ok()?;
        (!text.contains(char::is_control)).then_some(text)
    };
    let sections = program.variables().filter_map(|section| memory.words(section).ok());
    sections.flat_map(|words| Vec::from_iter(words.array_windows().filter_map(string))).collect()
}
