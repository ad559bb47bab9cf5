//! Reads the state that a create has given to terraform-plugin-framework.

use serde_json::Value as Json;

use super::view::View;
use crate::golang::process::{Kind, Object, StackFrame};
use crate::provider::contain::findings::{NewObject, Progress};
use crate::value::MAX_DEPTH;

const CREATE: &str = "fwserver.(*Server).CreateResource";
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
    Some(NewObject { attributes, progress: progress(&frames[..at]), client_text: Vec::new() })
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
