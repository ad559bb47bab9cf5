//! Reads and edits a configuration by the names of its attributes and blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::value::{Block, Field, Name, Nesting, Type, Value};

/// The names that lead to a field, with no index. The empty one leads to the whole block.
pub type Route = Vec<Name>;

/// The key of a made-up map's first entry.
pub const KEY: &str = "key";

pub fn join(route: &[Name], name: &Name) -> Route {
    [route, std::slice::from_ref(name)].concat()
}

pub fn field_at<'s>(root: &'s Block, route: &[Name]) -> Option<&'s Field> {
    root.field_at(route.iter().map(|name| &**name))
}

pub fn block_at<'s>(root: &'s Block, route: &[Name]) -> Option<&'s Block> {
    if route.is_empty() { Some(root) } else { Some(&field_at(root, route)?.nested.as_ref()?.block) }
}

/// The fields of a block that a scan sets. The SDK adds `id` and `timeouts`, and handles them itself.
pub fn settable(block: &Block) -> impl Iterator<Item = (&Name, &Field)> {
    block.fields.iter().filter(|(name, field)| {
        let is_sdks = (&***name == "id" && field.computed) || &***name == "timeouts";
        let has_known_type = field.nested.is_none() || field.ty != Type::Dynamic;
        has_known_type && (field.must_be_set() || (field.optional || field.is_block()) && !is_sdks)
    })
}

/// The objects that a nested field holds.
pub fn members<'v>(field: &Field, value: &'v Value) -> Vec<&'v Value> {
    match field.nested.as_ref().map(|nested| nested.nesting) {
        Some(Nesting::Single | Nesting::Group) => {
            Vec::from_iter((!value.is_null()).then_some(value))
        }
        _ => value.children().map(|(_, member)| member).collect(),
    }
}

/// A collection of this type with these in it. Any other type holds the first of them.
pub fn collection(ty: &Type, items: Vec<Value>) -> Value {
    let keys = (1..).map(|number| if number == 1 { KEY.into() } else { format!("{KEY}{number}") });
    match ty {
        Type::List(_) => Value::List(items),
        Type::Set(_) => Value::Set(items),
        Type::Map(_) => Value::Map(keys.zip(items).collect()),
        _ => items.into_iter().next().unwrap_or_default(),
    }
}

pub fn element_type(ty: &Type) -> Option<&Type> {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
        _ => None,
    }
}

/// The field's value in the first member of each block on the way, unless it is left out.
pub fn get<'v>(block: &Block, object: &'v Value, route: &[Name]) -> Option<&'v Value> {
    let (name, rest) = route.split_first()?;
    let (field, value) = (block.fields.get(name)?, object.get(name)?);
    match rest {
        [] => (*value != field.absent_value()).then_some(value),
        _ => get(&field.nested.as_ref()?.block, members(field, value).first()?, rest),
    }
}

/// With a new value for the field, in every member of each block on the way.
pub fn with(block: &Block, object: &Value, route: &[Name], new: &Value) -> Value {
    let (Some((name, rest)), Value::Object(attributes)) = (route.split_first(), object) else {
        return object.clone();
    };
    let Some((field, old)) = block.fields.get(name).zip(attributes.get(name)) else {
        return object.clone();
    };
    let value = match &field.nested {
        _ if rest.is_empty() => new.clone(),
        Some(nested) if !old.is_null() => {
            let edited =
                members(field, old).into_iter().map(|it| with(&nested.block, it, rest, new));
            collection(&field.ty, edited.collect())
        }
        _ => old.clone(),
    };
    let mut attributes = attributes.clone();
    Arc::make_mut(&mut attributes).insert(name.clone(), value);
    Value::Object(attributes)
}

pub fn without(root: &Block, config: &Value, route: &[Name]) -> Value {
    with(root, config, route, &field_at(root, route).map(Field::absent_value).unwrap_or_default())
}

pub fn holds_empty_block(root: &Block, config: &Value, route: &[Name]) -> bool {
    let (Some(field), Some(block), Some(value)) =
        (field_at(root, route), block_at(root, route), get(root, config, route))
    else {
        return false;
    };
    members(field, value).first() == Some(&&block.empty_value())
}

/// Every field that is set, each block before what it holds.
pub fn set_routes(root: &Block, config: &Value) -> Vec<Route> {
    let (mut found, mut pending) = (Vec::new(), vec![(Route::new(), root, config)]);
    while let Some((outer, block, object)) = pending.pop() {
        for (name, field) in &block.fields {
            let Some(value) = get(block, object, std::slice::from_ref(name)) else { continue };
            found.push(join(&outer, name));
            if let (Some(nested), [first, ..]) = (&field.nested, &members(field, value)[..]) {
                pending.push((join(&outer, name), &nested.block, first));
            }
        }
    }
    found
}

/// Whether the CLI would send just this value, and would not refuse it by the schema alone.
pub fn can_be_written(block: &Block, object: &Value) -> bool {
    block.fields.iter().all(|(name, field)| {
        let Some(value) = object.get(name) else { return false };
        let has_twins =
            matches!(value, Value::Set(all) if BTreeSet::from_iter(all).len() < all.len());
        let fits_inside = field.nested.iter().all(|nested| {
            let members = members(field, value);
            let (count, most) = (members.len() as u64, nested.max_items);
            let fits = |it: &&Value| match it.is_null() {
                true => !nested.is_block,
                false => can_be_written(&nested.block, it),
            };
            count >= nested.min_items && (most == 0 || count <= most) && members.iter().all(fits)
        });
        !(has_twins || field.required && value.is_null()) && fits_inside
    })
}

/// Like the value, but for its first string or number. `None` if it has neither.
pub fn varied(value: &Value, by: usize) -> Option<Value> {
    match value {
        Value::String(text) => {
            let (start, last) = text.split_at_checked(text.len().checked_sub(1)?)?;
            let signs = ["abcdefghijklmnopqrstuvwxyz", "0123456789"]
                .into_iter()
                .find(|it| it.contains(last))?;
            let next = signs.chars().cycle().nth(signs.find(last)? + by)?;
            Some(Value::String(format!("{start}{next}")))
        }
        Value::Number(number) => {
            Some(number.to_string().parse::<i64>().ok()?.checked_add(by as i64)?.into())
        }
        Value::Object(attributes) => {
            let is_free =
                |value: &Value| value.as_str().is_some_and(|it| it.starts_with("tfbrace"));
            let (free, others): (Vec<_>, Vec<_>) =
                attributes.iter().partition(|(_, it)| is_free(it));
            let mut all = free.into_iter().chain(others);
            let (name, new) = all.find_map(|(name, value)| Some((name, varied(value, by)?)))?;
            let mut attributes = attributes.clone();
            Arc::make_mut(&mut attributes).insert(name.clone(), new);
            Some(Value::Object(attributes))
        }
        Value::List(items) => Some(Value::List(vec![varied(items.first()?, by)?])),
        Value::Set(items) => Some(Value::Set(vec![varied(items.first()?, by)?])),
        _ => None,
    }
}

/// So many values like this one, which differ if they can.
pub fn several(value: &Value, count: usize) -> Vec<Value> {
    (0..count).map(|index| varied(value, index).unwrap_or_else(|| value.clone())).collect()
}
