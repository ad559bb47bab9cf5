//! The functions of a condition, and the logic of true, false and unknown.

use std::collections::HashSet;

use self::Parameter::*;
use crate::rules::compare::equal;
use crate::rules::containers::entries;
use crate::rules::emptiness::is_empty_if;
use crate::value::Value;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub returns: Returns,
    /// It gets its arguments, none of them unknown itself, and `Facts::unknown_is_unset`.
    pub apply: fn(&[&Value], bool) -> Result<Value, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Any,
    Text,
    Collection,
    /// A string or a collection, of which only the length is read.
    Sized,
    /// A collection of conditions.
    Truths,
    /// What the first argument may hold.
    Element,
    /// A collection of such.
    Elements,
}

#[derive(Clone, Copy, Debug)]
pub enum Returns {
    Bool,
    Number,
    Text,
    Texts,
    /// Some of the first argument's.
    Elements,
    List,
}

/// `None` is unknown.
type Truth = Result<Option<bool>, String>;

const fn function(
    name: &'static str,
    parameters: &'static [Parameter],
    returns: Returns,
    apply: fn(&[&Value], bool) -> Result<Value, String>,
) -> Function {
    Function { name, parameters, returns, apply }
}

pub static FUNCTIONS: &[Function] = &[
    function("alltrue", &[Truths], Returns::Bool, |it, _| {
        all_true(items(it[0])?.into_iter().map(truth))
    }),
    function("anytrue", &[Truths], Returns::Bool, |it, _| {
        any_true(items(it[0])?.into_iter().map(truth))
    }),
    function("contains", &[Collection, Element], Returns::Bool, |it, _| {
        any_true(items(it[0])?.into_iter().map(|item| Ok(equals(item, it[1]))))
    }),
    function("distinct", &[Collection], Returns::Elements, |it, _| {
        select(it[0], &Value::Null, false, Value::Tuple)
    }),
    function("empty", &[Any], Returns::Bool, |it, unknown_is_unset| {
        let is_settled = is_empty_if(it[0], unknown_is_unset);
        Ok(verdict((is_settled == is_empty_if(it[0], true)).then_some(is_settled)))
    }),
    function("endswith", &[Text, Text], Returns::Bool, |it, _| {
        Ok(Value::Bool(text(it[0])?.ends_with(text(it[1])?)))
    }),
    function("flatten", &[Collection], Returns::List, |it, _| {
        let mut flat = Vec::new();
        flatten(it[0], &mut flat);
        Ok(Value::Tuple(flat))
    }),
    function("keys", &[Collection], Returns::Texts, |it, _| {
        let keys = entries(it[0]).into_iter().flatten().map(|(key, _)| key.into());
        Ok(Value::Tuple(keys.collect()))
    }),
    function("length", &[Sized], Returns::Number, |it, _| {
        let length = match it[0] {
            // Its unknown elements may turn out to be equal.
            Value::Set(all) if all.len() > 1 && !it[0].is_wholly_known() => {
                return Ok(Value::unknown());
            }
            Value::String(text) => text.chars().count(),
            value => value
                .elements()
                .map_or_else(|| items(value).map(|all| all.len()), |all| Ok(all.len()))?,
        };
        Ok(i64::try_from(length).unwrap_or(i64::MAX).into())
    }),
    function("lower", &[Text], Returns::Text, |it, _| {
        Ok(Value::String(text(it[0])?.to_lowercase()))
    }),
    function("setintersection", &[Collection, Elements], Returns::Elements, |it, _| {
        select(it[0], it[1], true, Value::Set)
    }),
    function("setsubtract", &[Collection, Elements], Returns::Elements, |it, _| {
        select(it[0], it[1], false, Value::Set)
    }),
    function("startswith", &[Text, Text], Returns::Bool, |it, _| {
        Ok(Value::Bool(text(it[0])?.starts_with(text(it[1])?)))
    }),
    function("strcontains", &[Text, Text], Returns::Bool, |it, _| {
        Ok(Value::Bool(text(it[0])?.contains(text(it[1])?)))
    }),
    function("toset", &[Collection], Returns::Elements, |it, _| {
        select(it[0], &Value::Null, false, Value::Set)
    }),
    function("trimspace", &[Text], Returns::Text, |it, _| Ok(text(it[0])?.trim().into())),
];

pub fn truth(value: &Value) -> Truth {
    match value.inner() {
        Value::Bool(flag) => Ok(Some(*flag)),
        Value::Null => Ok(Some(false)),
        Value::Unknown(_) => Ok(None),
        _ => Err("expected true or false".into()),
    }
}

pub fn verdict(truth: Option<bool>) -> Value {
    truth.map_or_else(Value::unknown, Value::Bool)
}

pub fn all_true(truths: impl Iterator<Item = Truth>) -> Result<Value, String> {
    until(false, truths)
}

pub fn any_true(truths: impl Iterator<Item = Truth>) -> Result<Value, String> {
    until(true, truths)
}

/// One decisive answer outweighs any unknown, and ends the evaluation.
fn until(decisive: bool, truths: impl Iterator<Item = Truth>) -> Result<Value, String> {
    let mut result = Some(!decisive);
    for truth in truths {
        match truth? {
            Some(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
            Some(_) => {}
            None => result = None,
        }
    }
    Ok(verdict(result))
}

pub fn equals(left: &Value, right: &Value) -> Option<bool> {
    let is_settled = if left.is_null() || right.is_null() {
        !left.is_unknown() && !right.is_unknown()
    } else {
        left.is_wholly_known() && right.is_wholly_known()
    };
    is_settled.then(|| equal(left, right))
}

pub fn text(value: &Value) -> Result<&str, String> {
    value.as_str().or(value.is_null().then_some("")).ok_or_else(|| "expected a string".into())
}

pub fn items(value: &Value) -> Result<Vec<&Value>, String> {
    match value.inner() {
        Value::Bool(_) | Value::Number(_) | Value::String(_) => Err("expected a collection".into()),
        value => Ok(value.children().map(|(_, child)| child).collect()),
    }
}

/// The distinct elements of `from` that are, or are not, in `other`.
fn select(
    from: &Value,
    other: &Value,
    is_in_other: bool,
    collect: fn(Vec<Value>) -> Value,
) -> Result<Value, String> {
    if !from.is_wholly_known() || !other.is_wholly_known() {
        return Ok(Value::unknown());
    }
    let other: HashSet<_> = items(other)?.into_iter().map(Value::canonical).collect();
    let mut seen = HashSet::new();
    let all = items(from)?.into_iter().map(Value::canonical);
    Ok(collect(
        all.filter(|it| other.contains(it) == is_in_other && seen.insert(it.clone())).collect(),
    ))
}

fn flatten(value: &Value, flat: &mut Vec<Value>) {
    for item in value.elements().unwrap_or_default() {
        if item.elements().is_some() { flatten(item, flat) } else { flat.push(item.clone()) }
    }
}
