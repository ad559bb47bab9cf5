//! Reads what a create has told SDKv1 or SDKv2 about its object.

use std::collections::HashSet;

use super::settings;
use super::view::View;
use crate::golang::process::{Object, StackFrame};
use crate::provider::contain::findings::{NewObject, Progress};

const APPLY: &str = ".(*Resource).Apply";
/// Where `Apply` has its diff, in SDKv2 and in SDKv1. The provider's client follows it.
const DIFF_ARGUMENTS: [u64; 2] = [4, 2];
/// Of wrappers around a resource's function, and of the words that each has captured.
const WRAPPER_DEPTH: usize = 3;
const CAPTURED_WORDS: u64 = 8;

pub fn new_object(view: &View, frames: &[StackFrame]) -> Option<NewObject> {
    let at = frames.iter().rposition(|frame| frame.function.ends_with(APPLY))?;
    let (apply, called) = (&frames[at], &frames[..at]);
    let package = apply.function.strip_suffix(APPLY)?;
    let makers = [APPLY, ".schemaMap.Data", ".schemaMapWithIdentity.Data"];
    let ty = makers.iter().find_map(|maker| {
        view.find_type(&format!("{package}{maker}"), &["diff", "newState", "isNew"])
    })?;

    // A frame may hold words from earlier calls. The right one has this call's diff.
    let mut found = view.pointers_in(apply, ty).into_iter().filter_map(|data| {
        let diff = data.field("diff")?.bits().filter(|diff| *diff != 0);
        let index =
            DIFF_ARGUMENTS.into_iter().find(|index| view.argument(apply, *index) == diff)?;
        (diff.is_some() && data.field("isNew")?.bits()? == 1).then_some((data, index))
    });
    let (data, diff_index) = found.next().filter(|_| found.next().is_none())?;

    let written = data.field("setWriter").and_then(|writer| writer.field("data")?.entries());
    let mut attributes: serde_json::Map<_, _> = (written.into_iter().flatten())
        .filter_map(|(name, value)| Some((name.string()?, value.string()?.into())))
        .collect();
    attributes.insert("id".into(), data.field("newState")?.field("ID")?.string()?.into());
    let client_type = view.argument(apply, diff_index + 1)?;
    let client = Object::in_interface(view.types, client_type, apply.argument(diff_index + 2));
    Some(NewObject {
        attributes,
        progress: progress(view, package, apply, called).unwrap_or_default(),
        client_text: client.map(settings::within).unwrap_or_default(),
    })
}

fn progress(
    view: &View,
    package: &str,
    apply: &StackFrame,
    called: &[StackFrame],
) -> Option<Progress> {
    let ty = view.find_type(&format!("{package}.addrToSchema"), &["Create", "Read", "Update"])?;
    let resource = Object::new(view.types, ty, view.argument(apply, 0)?);
    let functions = |verb: &str| {
        let mut names = HashSet::new();
        for form in ["", "Context", "WithoutTimeout"] {
            let closure = resource.field(&format!("{verb}{form}")).and_then(|field| field.bits());
            collect_functions(view, closure.unwrap_or_default(), WRAPPER_DEPTH, &mut names);
        }
        names
    };
    // A wrapper, or a function that both creates and updates, says nothing.
    let creates = functions("Create");
    let is_in = |verb| {
        let own = &functions(verb) - &creates;
        called.iter().any(|frame| own.contains(frame.function))
    };
    let steps = [("Read", Progress::Read), ("Update", Progress::Update)];
    steps.into_iter().find(|(verb, _)| is_in(verb)).map(|(_, progress)| progress)
}

/// The function of a closure, and those of the closures that it has captured.
fn collect_functions<'a>(
    view: &View<'a>,
    closure: u64,
    depth: usize,
    names: &mut HashSet<&'a str>,
) -> Option<()> {
    let word = |index: u64| view.types.memory().u64(closure.checked_add(8 * index)?).ok();
    let name = view.program.function_starting_at(word(0)?)?;
    // A method that is used as a value has a wrapper of that name.
    names.insert(name.strip_suffix("-fm").unwrap_or(name));
    if depth > 0 && !view.program.contains(closure) {
        // The next closure in the heap starts with its own function.
        let is_captured = |word: &u64| view.program.function_starting_at(*word).is_none();
        for captured in (1..=CAPTURED_WORDS).map_while(word).take_while(is_captured) {
            collect_functions(view, captured, depth - 1, names);
        }
    }
    Some(())
}
