//! Everything in a request that providers are known to trip over.
//!
//! SDKv2 reads a list's element as nil when neither the state nor the diff has an entry for it. A
//! new `""` makes no entry, nor does a new block with nothing in it and no defaults.

use serde_json::Value as Json;

use super::cause::{Cause, Suspect, nested_at};
use crate::crash::{Request, Shape};
use crate::protocol::Operation;
use crate::value::{Block, Field, Path, Step, Type, Value};

/// A few places under each chain of names are enough, however long the lists are.
const MAX_ALIKE: usize = 8;

/// How well something explains a crash before the traceback's names are weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Common in healthy requests: it counts only where the traceback names it.
    Weak,
    /// It is nil to the provider in some calls.
    Fair,
    Strong,
}

#[derive(Debug)]
pub struct Candidate {
    pub path: Path,
    pub cause: Cause,
    pub fit: Fit,
    pub in_state: bool,
    /// The type of the value at the path.
    pub ty: Type,
    pub json_keys: Vec<String>,
}

pub fn candidates(request: &Request<'_>) -> Vec<Candidate> {
    search(request, false)
}

/// Also every string that is set, for a crash in code that takes one apart.
pub fn candidates_with_strings(request: &Request<'_>) -> Vec<Candidate> {
    search(request, true)
}

fn search(request: &Request<'_>, lists_strings: bool) -> Vec<Candidate> {
    let mut search = Search {
        request,
        lists_strings,
        in_state: false,
        path: Path::default(),
        found: Vec::new(),
        alike: Default::default(),
    };
    for (value, in_state) in [(request.wanted(), false), (request.state(), true)] {
        search.in_state = in_state;
        if let Some(value) = value {
            search.visit(value, &request.schema.ty, Some(&request.schema.block));
        }
    }
    search.found
}

impl Candidate {
    pub fn is_in_set(&self) -> bool {
        has_member(&self.path)
    }

    pub fn is_like(&self, suspect: &Suspect) -> bool {
        (self.cause, self.in_state, false) == (suspect.cause, suspect.in_state, suspect.in_provider)
            && self.path.names().eq(suspect.path.names())
    }

    pub fn accuse(&self, request: &Request<'_>) -> Suspect {
        let root = if self.in_state { request.state() } else { request.wanted() };
        let mut parent = self.path.clone();
        let is_element = matches!(parent.pop(), Some(Step::Index(_) | Step::Member(_)));
        let within = root.and_then(|root| root.at(&parent)).filter(|_| is_element);
        let names: Vec<_> = self.path.names().collect();
        let nested = nested_at(&request.schema.block, &self.path);
        let (block, min_items) = nested.map_or((None, 0), |it| (Some(&it.block), it.min_items));
        let kept =
            within.and_then(Value::elements).map(|all| all.iter().filter(|it| !is_blank(it)));
        let mut outer = parent.clone();
        let list = outer.pop();
        let around = root.and_then(|root| root.at(&outer)).filter(|_| names.len() > 1);
        let is_gone = |(step, value): (Step, &Value)| match value.elements() {
            Some(items) if Some(&step) == list.as_ref() => items.iter().all(is_blank),
            _ => is_blank(value),
        };
        Suspect {
            empties_block: is_element && around.is_some_and(|it| it.children().all(is_gone)),
            blank_attributes: (root.and_then(|root| root.at(&self.path)).into_iter())
                .filter(|_| self.cause == Cause::EmptyBlock && !self.in_state)
                .flat_map(blank_attributes)
                .collect(),
            in_provider: false,
            path: self.path.clone(),
            cause: self.cause,
            json_keys: Vec::new(),
            in_state: self.in_state,
            within: within.map(|collection| Shape::of(collection, block)),
            is_required: kept.is_some_and(|kept| (kept.count() as u64) < min_items),
            leaves_empty: root.is_some_and(|root| leaves_empty(root, &names)),
        }
    }
}

struct Search<'a> {
    request: &'a Request<'a>,
    lists_strings: bool,
    in_state: bool,
    path: Path,
    found: Vec<Candidate>,
    alike: std::collections::BTreeMap<(String, Cause, Fit, bool), usize>,
}

impl Search<'_> {
    fn visit(&mut self, value: &Value, ty: &Type, block: Option<&Block>) {
        if let Some(json) = value.as_str().and_then(parse_json) {
            arrays(&json, &mut Vec::new(), &mut |keys, items| {
                if items.iter().any(Json::is_null) {
                    self.add_in_json(Cause::NullInJson, Fit::Fair, ty, keys.to_vec());
                }
            });
        }
        match value.as_str().filter(|_| !self.in_state).map(str::trim) {
            Some("null") => self.add(Cause::NullDocument, Fit::Fair, ty),
            Some(text) if self.lists_strings && !text.is_empty() => {
                self.add(Cause::Malformed, Fit::Weak, ty)
            }
            _ => {}
        }
        for (step, child) in value.children() {
            let (child_ty, field) = match (&step, ty) {
                (Step::Attribute(name), Type::Object(types)) => {
                    (types.get(name), block.and_then(|block| block.fields.get(name)))
                }
                (_, Type::List(element) | Type::Set(element) | Type::Map(element)) => {
                    (Some(&**element), None)
                }
                _ => (None, None),
            };
            // This keeps out of dynamic values, whose names are the user's own.
            let Some(child_ty) = child_ty else { continue };
            self.path.push(step.clone());
            let inner = match step {
                Step::Attribute(_) => {
                    self.attribute(child, child_ty, field);
                    field.and_then(|field| field.nested.as_ref()).map(|nested| &nested.block)
                }
                Step::Key(_) if child.is_null() => {
                    self.add(Cause::NullEntry, Fit::Fair, child_ty);
                    block
                }
                Step::Key(_) if child.as_str() == Some("") => {
                    self.add(Cause::EmptyEntry, Fit::Weak, child_ty);
                    block
                }
                Step::Key(_) => block,
                Step::Index(_) | Step::Member(_) => {
                    self.element(child, child_ty);
                    block
                }
            };
            self.visit(child, child_ty, inner);
            self.path.pop();
        }
    }

    fn element(&mut self, value: &Value, ty: &Type) {
        let cause = match value {
            _ if !is_blank(value) => return,
            Value::Null => Cause::NullElement,
            Value::String(_) => Cause::EmptyString,
            Value::Object(_) => Cause::EmptyBlock,
            _ => Cause::EmptyCollection,
        };
        let fit = match self.in_state {
            // The state has an entry for `""`.
            true if has_entries(value) => Fit::Weak,
            true => Fit::Fair,
            // A set is diffed in full, so it has nils only where the configuration is read.
            false if has_member(&self.path) => Fit::Fair,
            false if self.at(self.request.state()).is_some_and(has_entries) => Fit::Weak,
            false => match self.at(self.request.planned) {
                Some(planned) if !planned.is_wholly_known() => Fit::Fair,
                // The provider has filled in a default.
                Some(planned) if !is_blank(planned) => Fit::Weak,
                _ => Fit::Strong,
            },
        };
        self.add(cause, fit, ty);
    }

    fn attribute(&mut self, value: &Value, ty: &Type, field: Option<&Field>) {
        if self.in_state || field.is_some_and(|field| field.computed && !field.optional) {
            return;
        }
        if value.is_unknown() {
            return self.add(Cause::Unknown, Fit::Weak, ty);
        }
        let is_absent = |value: &Value| value.is_null() || value.elements() == Some(&[]);
        let planned = self.at(self.request.planned);
        if is_absent(value) && planned.is_none_or(|now| is_absent(now) || now.is_unknown()) {
            self.add(Cause::Absent, Fit::Weak, ty);
        }
        let is_update = self.request.operation() == Some(Operation::Update);
        let (Some(old), Some(new), true) = (self.at(self.request.state()), planned, is_update)
        else {
            return;
        };
        let holds_blocks = matches!(ty, Type::List(e) | Type::Set(e) if e.kind() == "object");
        match (is_absent(old), is_absent(new)) {
            (true, false) if holds_blocks => self.add(Cause::BlockAdded, Fit::Fair, ty),
            (false, true) if holds_blocks => self.add(Cause::BlockRemoved, Fit::Fair, ty),
            _ if is_reordered(old, new) => self.add(Cause::Reordered, Fit::Weak, ty),
            _ => {}
        }
    }

    /// The value at the current path in another of the request's values. Sets have no positions.
    fn at<'v>(&self, root: Option<&'v Value>) -> Option<&'v Value> {
        root.filter(|_| !has_member(&self.path))?.at(&self.path)
    }

    fn add(&mut self, cause: Cause, fit: Fit, ty: &Type) {
        self.add_in_json(cause, fit, ty, Vec::new());
    }

    fn add_in_json(&mut self, cause: Cause, fit: Fit, ty: &Type, json_keys: Vec<String>) {
        let names = self.path.names().collect::<Vec<_>>().join(".");
        let is_configured = |fit| self.alike.contains_key(&(names.clone(), cause, fit, false));
        if self.in_state && [Fit::Fair, Fit::Strong].into_iter().any(is_configured) {
            return;
        }
        let count = self.alike.entry((names, cause, fit, self.in_state)).or_default();
        *count += 1;
        if *count <= MAX_ALIKE {
            let (path, in_state) = (self.path.clone(), self.in_state);
            self.found.push(Candidate { path, cause, fit, in_state, ty: ty.clone(), json_keys });
        }
    }
}

/// The names of an object's own attributes that are `""`.
pub fn blank_attributes(object: &Value) -> impl Iterator<Item = String> {
    object.children().filter_map(|(step, value)| match step {
        Step::Attribute(name) if value.as_str() == Some("") => Some(name.to_string()),
        _ => None,
    })
}

fn has_member(path: &Path) -> bool {
    path.steps().iter().any(|step| matches!(step, Step::Member(_)))
}

/// `false` and `0` are values, and a block that holds an empty block is not empty.
fn is_blank(value: &Value) -> bool {
    value.is_blank() || value.is_empty_block(|_| false)
}

/// Whether SDKv2's flat form of the state has a value for it.
fn has_entries(value: &Value) -> bool {
    match value.inner() {
        Value::Bool(_) | Value::Number(_) | Value::String(_) => true,
        _ => value.children().any(|(_, child)| has_entries(child)),
    }
}

fn is_reordered(old: &Value, new: &Value) -> bool {
    let (Value::List(before), Value::List(after)) = (old, new) else { return false };
    let as_set = |items: &[Value]| Value::Set(items.to_vec()).canonical();
    before.len() == after.len()
        && old.canonical() != new.canonical()
        && as_set(before) == as_set(after)
}

fn parse_json(text: &str) -> Option<Json> {
    let plausible = text.trim_start().starts_with(['[', '{']) && text.contains("null");
    plausible.then(|| serde_json::from_str(text).ok())?
}

/// Calls `visit` with each array in the document, and the keys that lead to it.
fn arrays(json: &Json, keys: &mut Vec<String>, visit: &mut dyn FnMut(&[String], &[Json])) {
    if let Json::Array(items) = json {
        visit(keys, items);
        items.iter().for_each(|item| arrays(item, keys, visit));
    }
    for (key, member) in json.as_object().into_iter().flatten() {
        keys.push(key.clone());
        arrays(member, keys, visit);
        keys.pop();
    }
}

/// A rule reaches every list under its names, not only the one that crashed.
fn leaves_empty(value: &Value, names: &[&str]) -> bool {
    match (value, names) {
        (Value::String(text), []) => parse_json(text).is_some_and(|json| {
            let mut found = false;
            arrays(&json, &mut Vec::new(), &mut |_, items| {
                found |= !items.is_empty() && items.iter().all(|item| item.is_null() || item == "");
            });
            found
        }),
        (_, []) => value.elements().is_some_and(|items| {
            let is_empty_value = |item: &Value| is_blank(item) && !matches!(item, Value::Object(_));
            !items.is_empty() && items.iter().all(is_empty_value)
        }),
        (Value::Object(_), [name, rest @ ..]) => {
            value.get(name).is_some_and(|child| leaves_empty(child, rest))
        }
        _ => value.children().any(|(_, child)| leaves_empty(child, names)),
    }
}
