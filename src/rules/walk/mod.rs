//! Follows a rule's path through a value, and through other values alongside it.

pub mod dynamic;
pub mod json;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

use foldhash::{HashSet, HashSetExt};

use super::compare::equal;
use super::containers::{entries, entries_like, sequence_like};
use super::pairing::pair;
use super::route::{Route, Segment, element_type, passed_through};
use crate::value::{Path, Step, Type, Value};

/// A value and one JSON text are each limited by their decoders, but a text may hold further texts.
const MAX_DEPTH: usize = 256;

/// A key that a map or an untyped object lacks. It reads as null, and writing it removes the key.
pub static MISSING: LazyLock<Value> =
    LazyLock::new(|| Value::Dynamic(Type::Dynamic, Box::new(Value::Null)));

/// What stands at the same place in each of the other values, if they reach that far.
pub type Others<'v, const N: usize> = [Option<&'v Value>; N];

/// A new value, or `None` to leave it as it is. The error says why the call cannot be sent.
pub type Replacement = Result<Option<Value>, String>;

/// The outcome of a whole walk.
#[derive(Default)]
pub struct Rewritten {
    pub value: Option<Value>,
    /// The first place that changed, as far as the schema names it.
    pub first: Option<Path>,
}

#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub route: &'a Route,
    /// `None` for a value with no schema.
    pub ty: Option<&'a Type>,
    /// Whether a collection at the route's end is visited element by element.
    pub is_elementwise: bool,
}

impl Walk<'_> {
    /// Lets `visit` replace what stands at each place on the route. Nothing is copied until it does.
    pub fn rewrite<const N: usize>(
        self,
        value: &Value,
        others: Others<N>,
        mut visit: impl FnMut(&Value, Others<N>) -> Replacement,
    ) -> Result<Rewritten, (Path, String)> {
        let is_elementwise = self.is_elementwise;
        let (path, first, depth) = Default::default();
        let mut walker = Walker { visit: &mut visit, is_elementwise, path, first, depth };
        match walker.walk(value, others, self.ty, &self.route.0) {
            Ok(value) => Ok(Rewritten { value, first: walker.first }),
            Err(reason) => Err((walker.path, reason)),
        }
    }
}

struct Walker<'f, const N: usize> {
    visit: &'f mut dyn FnMut(&Value, Others<N>) -> Replacement,
    is_elementwise: bool,
    /// After an error it stays where that happened.
    path: Path,
    first: Option<Path>,
    depth: usize,
}

impl<const N: usize> Walker<'_, N> {
    fn walk(
        &mut self,
        value: &Value,
        others: Others<N>,
        ty: Option<&Type>,
        rest: &[Segment],
    ) -> Replacement {
        if self.depth == MAX_DEPTH {
            return Err(format!("The value is nested more than {MAX_DEPTH} levels deep."));
        }
        self.depth += 1;
        let outcome = self.descend(value, others, ty, rest);
        self.depth -= 1;
        outcome
    }

    fn descend(
        &mut self,
        value: &Value,
        others: Others<N>,
        ty: Option<&Type>,
        rest: &[Segment],
    ) -> Replacement {
        if ty == Some(&Type::Dynamic) {
            let open = |value: &Value| Some(dynamic::open(value));
            return self.inside(value, others, rest, open, |_, new| Ok(dynamic::close(new)));
        }
        match (value.inner(), rest) {
            (Value::List(_) | Value::Set(_) | Value::Tuple(_), []) if self.is_elementwise => {
                self.elements(value, others, ty, rest)
            }
            (Value::Map(_), []) if self.is_elementwise => self.keys(value, others, ty, None, rest),
            (_, []) => {
                let new = (self.visit)(value, others)?.filter(|new| new != value);
                if new.is_some() && self.first.is_none() {
                    self.first = Some(self.path.clone());
                }
                Ok(new)
            }
            (Value::String(text), _) => {
                let rest = rest.strip_prefix(&[Segment::Document]).unwrap_or(rest);
                let parse = |value: &Value| json::parse_json(value.as_str()?.as_bytes());
                let write = |old: &Value, new| match json::rewrite_json(text.as_bytes(), old, &new)
                {
                    Some(text) => Ok(Value::String(text)),
                    None => Err("An object in the JSON has one key twice, so an edit would lose \
                        one of its values. Remove the one that is not meant."
                        .to_owned()),
                };
                self.inside(value, others, rest, parse, write)
            }
            (Value::List(_) | Value::Set(_) | Value::Tuple(_), _) => {
                self.elements(value, others, ty, rest)
            }
            (Value::Map(_), _) if ty.and_then(passed_through).is_some() => {
                self.keys(value, others, ty, None, rest)
            }
            (Value::Map(_) | Value::Object(_), [Segment::Name(name), rest @ ..]) => {
                self.keys(value, others, ty, Some(&**name), rest)
            }
            (Value::Map(_) | Value::Object(_), [Segment::EveryKey, rest @ ..]) => {
                self.keys(value, others, ty, None, rest)
            }
            _ => Ok(None),
        }
    }

    /// Goes on in the untyped data that a value wraps. A result with the same data as one of the
    /// others takes that one's spelling and types, which the CLI compares exactly.
    fn inside(
        &mut self,
        value: &Value,
        others: Others<N>,
        rest: &[Segment],
        open: impl Fn(&Value) -> Option<Value>,
        close: impl Fn(&Value, Value) -> Result<Value, String>,
    ) -> Replacement {
        let Some(contents) = open(value).map(Rc::new) else { return Ok(None) };
        // Most of them are the same, and are then opened once.
        let mut seen = vec![(value, contents.clone())];
        let opened = others.map(|other| {
            let known = seen.iter().find(|(wrapped, _)| Some(*wrapped) == other);
            let contents = known.map(|it| it.1.clone()).or_else(|| open(other?).map(Rc::new))?;
            seen.push((other?, contents.clone()));
            Some(contents)
        });
        let Some(new) =
            self.walk(&contents, opened.each_ref().map(Option::as_deref), None, rest)?
        else {
            return Ok(None);
        };
        if new == *MISSING {
            return Ok(Some(Value::Null));
        }
        let twin = opened.iter().position(|it| it.as_ref().is_some_and(|it| equal(it, &new)));
        twin.map_or_else(|| close(&contents, new).map(Some), |at| Ok(others[at].cloned()))
    }

    fn elements(
        &mut self,
        value: &Value,
        others: Others<N>,
        ty: Option<&Type>,
        rest: &[Segment],
    ) -> Replacement {
        let items = value.elements().unwrap_or_default();
        let is_set = matches!(value.inner(), Value::Set(_));
        let others = others.map(|other| {
            let theirs = other?.elements()?;
            Some((theirs, (is_set && !std::ptr::eq(items, theirs)).then(|| pair(items, theirs))))
        });
        let mut changes = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let others = others.each_ref().map(|other| match other.as_ref()? {
                (theirs, Some(partners)) => theirs.get(partners[index]?),
                (theirs, None) => theirs.get(index),
            });
            let (step, inner) = match ty {
                Some(Type::Tuple(types)) => (Step::Index(index), types.get(index)),
                _ if is_set => (Step::Member(index), ty.and_then(element_type)),
                _ => (Step::Index(index), ty.and_then(element_type)),
            };
            changes.extend(self.step(step, item, others, inner, rest)?.map(|new| (index, new)));
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let mut changes = changes.into_iter().peekable();
        let items: Vec<_> = (items.iter().enumerate())
            .map(|(index, old)| {
                changes.next_if(|it| it.0 == index).map_or_else(|| old.clone(), |it| it.1)
            })
            .collect();
        let mut seen = HashSet::with_capacity(if is_set { items.len() } else { 0 });
        if is_set && items.iter().any(|item| !seen.insert(item) && item.is_wholly_known()) {
            return Err("Two elements of the set would become one.".to_owned());
        }
        Ok(Some(sequence_like(value, items)))
    }

    /// Goes on under one key, or under every key.
    fn keys(
        &mut self,
        value: &Value,
        others: Others<N>,
        ty: Option<&Type>,
        only: Option<&str>,
        rest: &[Segment],
    ) -> Replacement {
        let mut changes = BTreeMap::new();
        let keys: Vec<&str> = match only {
            Some(name) => vec![name],
            None => entries(value).into_iter().flatten().map(|(key, _)| key).collect(),
        };
        for key in keys {
            let (step, inner) = match ty {
                Some(Type::Object(types)) => match types.get_key_value(key) {
                    Some((name, ty)) => (Step::Attribute(name.clone()), Some(ty)),
                    None => continue,
                },
                _ => (Step::Key(key.to_owned()), ty.and_then(element_type)),
            };
            let (Some(ours), others) = (under(value, key), others.map(|other| under(other?, key)))
            else {
                continue;
            };
            changes.extend(self.step(step, ours, others, inner, rest)?.map(|new| (key, new)));
        }
        if changes.is_empty() {
            return Ok(None);
        }
        if let (Some(Type::Object(_)), Value::Object(attributes)) = (ty, value) {
            let mut new =
                |name: &str, old: &Value| changes.remove(name).unwrap_or_else(|| old.clone());
            let attributes = attributes.iter().map(|(name, old)| (name.clone(), new(name, old)));
            return Ok(Some(Value::object(attributes)));
        }
        let kept: Vec<_> = (entries(value).into_iter().flatten())
            .filter(|(key, _)| !changes.contains_key(key))
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let changed = changes.into_iter().filter(|(_, new)| *new != *MISSING);
        Ok(Some(entries_like(value, kept.into_iter().chain(changed))))
    }

    /// The path stops where the schema does, because what lies beyond is the user's data.
    fn step(
        &mut self,
        step: Step,
        value: &Value,
        others: Others<N>,
        ty: Option<&Type>,
        rest: &[Segment],
    ) -> Replacement {
        if ty.is_none() {
            return self.walk(value, others, ty, rest);
        }
        self.path.push(step);
        let new = self.walk(value, others, ty, rest)?;
        self.path.pop();
        Ok(new)
    }
}

fn under<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    matches!(value.inner(), Value::Map(_) | Value::Object(_))
        .then(|| value.get(key).unwrap_or(&MISSING))
}
