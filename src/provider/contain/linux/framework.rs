//! Reads the state that a create has given to terraform-plugin-framework.

use serde_json::Value as Json;

use super::settings;
use super::view::View;
use crate::golang::process::{Kind, Object, StackFrame};
use crate::provider::contain::findings::{NewObject, Progress};
use crate::value::MAX_DEPTH;

const CREATE: &str = "fwserver.(*Server).CreateResource";
/// The server, and two words for the context, come before it.
const REQUEST_ARGUMENT: u64 = 3;
const REQUEST_WORDS: u64 = 11;
/// A state with more values than this was misread.
const MOST_VALUES: usize = 1 << 20;

pub fn new_object(view: &View, frames: &[StackFrame]) -> Option<NewObject> {
    let at = frames.iter().rposition(|frame| frame.function.ends_with(CREATE))?;
    let ty = view.find_type(CREATE, &["State", "Private", "Diagnostics"])?;
    let mut states = view.pointers_in(&frames[at], ty).into_iter().filter_map(|response| {
        // A plan starts as a response does, and is followed by no pointer into the heap.
        let private = response.field("Private")?.target()?;
        let is_in_heap = !view.program.contains(private.address);
        (is_in_heap && !frames[at].locals.contains(&response.address)).then_some(())?;
        private.field("data")?.entries()?;
        match to_json(response.field("State")?.field("Raw")?, 0, &mut 0)? {
            Json::Object(attributes) => Some(attributes),
            _ => None,
        }
    });
    let attributes = states.next().filter(|_| states.next().is_none())?;
    let client_text = resource_text(view, &frames[at]).unwrap_or_default();
    Some(NewObject { attributes, progress: progress(&frames[..at]), client_text })
}

/// The provider's resource holds its client. The request has no type data, so each word of it that
/// may be a table of methods is tried.
fn resource_text(view: &View, create: &StackFrame) -> Option<Vec<String>> {
    let (request, memory) = (view.argument(create, REQUEST_ARGUMENT)?, view.types.memory());
    let places = (0..REQUEST_WORDS).map(|index| request.wrapping_add(8 * index));
    let values = places.filter_map(|place| {
        let methods = memory.u64(place).ok().filter(|table| view.program.contains(*table))?;
        Object::in_interface(view.types, memory.u64(methods + 8).ok()?, place.wrapping_add(8))
    });
    Some(values.flat_map(settings::within).collect())
}

fn progress(called: &[StackFrame]) -> Progress {
    let resources = || called.iter().filter_map(|frame| frame.function.strip_suffix(".Create"));
    let is_in = |verb: &str| {
        let mut methods = called.iter().filter_map(|frame| frame.function.rsplit_once('.'));
        methods.any(|(of, name)| name.eq_ignore_ascii_case(verb) && resources().any(|it| it == of))
    };
    let steps = [("Read", Progress::Read), ("Update", Progress::Update)];
    steps.into_iter().find(|(verb, _)| is_in(verb)).map(|(_, step)| step).unwrap_or_default()
}

/// Of a `tftypes.Value`. One that is unknown becomes null.
fn to_json(value: Object, depth: usize, count: &mut usize) -> Option<Json> {
    *count += 1;
    (depth <= MAX_DEPTH && *count <= MOST_VALUES).then_some(())?;
    let Some(content) = value.field("value")?.target() else { return Some(Json::Null) };
    let mut inner = |value| to_json(value, depth + 1, count);
    Some(match content.ty.kind {
        Kind::String => content.string()?.into(),
        Kind::Bool => (content.bits()? != 0).into(),
        Kind::Integer => Json::Null,
        Kind::Pointer => number(content)?,
        Kind::Slice => content.elements()?.into_iter().map(inner).collect::<Option<_>>()?,
        Kind::Map => {
            let entries = content.entries()?.into_iter();
            let entries = entries.map(|(key, value)| Some((key.string()?, inner(value)?)));
            Json::Object(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Of a `*big.Float`: a fraction whose highest word is its last, times a power of two.
fn number(float: Object) -> Option<Json> {
    const FINITE: u64 = 1;
    if float.field("form")?.bits()? != FINITE {
        return Some(0.into());
    }
    let words = float.field("mant")?.elements()?;
    let (highest, exponent) = (words.last()?.bits()?, float.field("exp")?.bits()? as i32);
    let sign = if float.field("neg")?.bits()? == 0 { 1 } else { -1 };
    let is_whole = (1..=64).contains(&exponent) && highest.trailing_zeros() as i32 >= 64 - exponent;
    match is_whole {
        true => serde_json::Number::from_i128(sign * i128::from(highest >> (64 - exponent))),
        false => serde_json::Number::from_f64(
            sign as f64 * highest as f64 * 2f64.powi(exponent.saturating_sub(64)),
        ),
    }
    .map(Json::Number)
}
