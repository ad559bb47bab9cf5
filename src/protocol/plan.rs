//! What the reply to a plan says besides its value.

use super::{Message, Reply};
use crate::value::{Path, Step, Value};

pub const REQUIRES_REPLACE: u32 = 2;
const LEGACY_TYPE_SYSTEM: u32 = 5;
/// In an `AttributePath`.
pub const STEPS: u32 = 1;

pub fn is_legacy(reply: &Reply) -> bool {
    reply.message.as_ref().is_some_and(|message| message.varint(LEGACY_TYPE_SYSTEM) != 0)
}

pub fn replaces(reply: &Reply, prior: &Value, planned: &Value) -> bool {
    let mut paths = reply.message.iter().flat_map(|message| message.repeated(REQUIRES_REPLACE));
    paths.any(|path| prior.at(&decode_path(&path)) != planned.at(&decode_path(&path)))
}

pub fn decode_path(path: &Message) -> Path {
    let step = |step: Message| match (step.text(1), step.text(2)) {
        (Some(name), _) => Step::Attribute(name.into()),
        (_, Some(key)) => Step::Key(key.into()),
        _ => Step::Index(usize::try_from(step.varint(3)).unwrap_or(usize::MAX)),
    };
    path.repeated(STEPS).map(step).collect()
}
