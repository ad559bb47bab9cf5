//! The places of a schema that are tried, and the values that real modules put there.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::json;

use super::draft::{self, KEY, Route};
use crate::value::{Block, Field, Name, Nested, Type, Value};

/// Of the attributes of a block that are tried as its only, blank, content.
const MOST_BLANKS: usize = 2;

/// Where a thing stands in the order that the seed gives.
pub fn rank(seed: u64, thing: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, thing).hash(&mut hasher);
    hasher.finish()
}

/// Every field that can be set, the shallowest first.
///
/// A block may have been seen before, under a block of the same name. If it is inside itself, the same
/// code handles it each time, and it is left out. Otherwise it comes last.
pub fn places(root: &Block, seed: u64) -> Vec<(Route, &Field)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = VecDeque::from([(Route::new(), root, false)]);
    while let Some((outer, block, is_in_repeat)) = pending.pop_front() {
        for (name, field) in draft::settable(block).filter(|(_, it)| !it.write_only) {
            let (route, mut is_repeat) = (draft::join(&outer, name), is_in_repeat);
            if let Some(Nested { block: inner, .. }) = &field.nested {
                is_repeat |= !seen.insert((
                    outer.last().cloned(),
                    name,
                    Vec::from_iter(inner.fields.keys()),
                ));
                if is_repeat && HashSet::<&Name>::from_iter(&route).len() < route.len() {
                    continue;
                }
                pending.push_back((route.clone(), inner, is_repeat));
            }
            found.push((is_repeat, route, field));
        }
    }
    found.sort_by_cached_key(|(is_repeat, route, _)| (*is_repeat, route.len(), rank(seed, route)));
    found.into_iter().map(|(_, route, field)| (route, field)).collect()
}

/// The ways to write a block that holds nothing, the plainest first. If a provider asks for one of
/// its attributes, `""` may get past that. There are none if it requires a number or a block.
pub fn empty_members(block: &Block) -> Vec<Value> {
    let blank = |field: &Field| match &field.ty {
        Type::String => Some("".into()),
        ty if !field.is_block() => {
            draft::element_type(ty).map(|_| draft::collection(ty, Vec::new()))
        }
        _ => None,
    };
    let with_blank = |object: &Value, (name, field): (&Name, &Field)| {
        Some(draft::with(block, object, std::slice::from_ref(name), &blank(field)?))
    };
    let (required, optional): (Vec<_>, Vec<_>) =
        draft::settable(block).partition(|(_, it)| it.must_be_set());
    let least =
        required.into_iter().try_fold(block.empty_value(), |it, field| with_blank(&it, field));
    let Some(least) = least else { return Vec::new() };
    let others = Vec::from_iter(
        optional.into_iter().filter_map(|it| with_blank(&least, it)).take(MOST_BLANKS),
    );
    [vec![least], others].concat()
}

/// The ways to give the field one block or element that is empty, the plainest first.
pub fn with_one_empty(field: &Field) -> Vec<Value> {
    let members = match (&field.nested, &field.ty) {
        (Some(nested), _) => empty_members(&nested.block),
        (None, Type::List(element) | Type::Set(element)) => Vec::from_iter(empty(element)),
        _ => Vec::new(),
    };
    members.into_iter().map(|member| draft::collection(&field.ty, vec![member])).collect()
}

/// What a variable's default often is, in the place of null.
pub fn zero(ty: &Type) -> Option<Value> {
    match ty {
        Type::String => Some("".into()),
        Type::Bool => Some(Value::Bool(false)),
        Type::Number => Some(0.into()),
        _ => None,
    }
}

fn empty(ty: &Type) -> Option<Value> {
    match ty {
        Type::String => Some("".into()),
        _ => draft::element_type(ty).map(|_| draft::collection(ty, Vec::new())),
    }
}

/// For an attribute that is a collection: none, a null, and in a map an empty value.
pub fn sparse_collections(field: &Field) -> Vec<Value> {
    let Some(element) = draft::element_type(&field.ty).filter(|_| !field.is_block()) else {
        return Vec::new();
    };
    let in_map = empty(element).filter(|_| matches!(field.ty, Type::Map(_)));
    let contents = [Vec::new(), vec![Value::Null]].into_iter().chain(in_map.map(|it| vec![it]));
    contents.map(|items| draft::collection(&field.ty, items)).collect()
}

/// Whether the field can hold a second element.
pub fn holds_several(field: &Field) -> bool {
    matches!(field.ty, Type::List(_) | Type::Set(_))
        && field.nested.as_ref().is_none_or(|it| it.max_items != 1)
}

/// JSON with a null where an object, an element or a value is expected, under each of these keys.
pub fn nulls_in_json(keys: &[String]) -> Vec<Value> {
    let under = |key: &str| {
        [
            json!({ key: [null] }),
            json!({ key: null }),
            json!([{ key: [null] }]),
            json!([{ key: null }]),
        ]
    };
    let keyed = [KEY].into_iter().chain(keys.iter().map(String::as_str)).flat_map(under);
    [json!([null]), json!(null)]
        .into_iter()
        .chain(keyed)
        .map(|it| Value::String(it.to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Nesting;

    fn statement(depth: usize) -> Block {
        let nested = |name: &str| {
            let block = statement(depth - 1);
            let nested = Nested {
                is_block: true,
                nesting: Nesting::List,
                block,
                min_items: 0,
                max_items: 0,
            };
            (name.into(), Field::nesting(nested))
        };
        let own = ("text".into(), Field { optional: true, ..Field::of(Type::String) });
        Block {
            fields: ["and", "or", "not"]
                .into_iter()
                .filter(|_| depth > 0)
                .map(nested)
                .chain([own])
                .collect(),
        }
    }

    #[test]
    fn a_recursive_schema_has_few_places_and_the_seed_gives_their_order() {
        let root = statement(8);
        assert_eq!(places(&root, 1).len(), 37);
        assert_eq!(places(&root, 1), places(&root, 1));
        assert_ne!(places(&root, 1), places(&root, 2));
    }
}
