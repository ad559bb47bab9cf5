//! The edits that are tried on a change that crashes.

use std::sync::Arc;

use super::change::Change;
use super::forms::many_parts;
use super::stand_ins::StandIns;
use crate::crash::{self, Cause, Suspect};
use crate::rules::{Inputs, Rule, Scope, fix};
use crate::value::{Field, Path, Step, Type, Value};

/// Of an empty block's attributes, each of which is set in an edit of its own.
const MOST_FILLINGS: usize = 4;

#[derive(Clone)]
pub struct Edit {
    /// What it takes away. There are several if one rule hides them all.
    pub causes: Vec<Suspect>,
    pub deed: Deed,
}

#[derive(Clone)]
pub enum Deed {
    /// The very rule that `fix` would write.
    Hide(Arc<Rule>),
    /// Another value in the configuration.
    Set(Vec<Step>, Value),
}

impl Edit {
    pub fn rule(&self) -> Option<&Arc<Rule>> {
        match &self.deed {
            Deed::Hide(rule) => Some(rule),
            Deed::Set(..) => None,
        }
    }

    pub fn applied_to(&self, config: Value) -> Value {
        match &self.deed {
            Deed::Hide(_) => config,
            Deed::Set(steps, new) => replaced(&config, steps, new),
        }
    }

    /// Whether both do away with the same thing.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (&self.causes[..], &other.causes[..]) {
            ([ours, ..], [theirs, ..]) if self.rule().or(other.rule()).is_some() => {
                ours.rule_path() == theirs.rule_path()
            }
            ([ours, ..], [theirs, ..]) => ours.path == theirs.path,
            _ => false,
        }
    }
}

/// A `drop_empty` rule for each path that has something empty in what the provider got.
pub fn hidings(change: &Change, sent: &Inputs) -> Vec<Edit> {
    let mut groups: Vec<Vec<Suspect>> = Vec::new();
    let suspects = crash::possible_causes(&change.describe(sent)).into_iter();
    for suspect in suspects.filter(Suspect::is_droppable) {
        match groups.iter_mut().find(|group| group[0].rule_path() == suspect.rule_path()) {
            Some(group) => group.push(suspect),
            None => groups.push(vec![suspect]),
        }
    }
    let scope = Scope::Resource(change.type_name().into());
    let hiding = |causes: Vec<Suspect>| {
        let leaves_empty = causes.iter().any(|cause| cause.leaves_empty);
        let rule = fix::drop_empty_rule(&scope, &causes[0].rule_path(), leaves_empty)?;
        Some(Edit { causes, deed: Deed::Hide(rule) })
    };
    groups.into_iter().filter_map(hiding).collect()
}

/// The edits that only the user can make: a value for what is empty, null or absent, and the state's
/// own for what an update has added, removed or moved.
pub fn settings(change: &Change) -> Vec<Edit> {
    let values = change.inputs(change.planned.clone(), &change.config);
    let suspects = crash::possible_causes(&change.describe(&values)).into_iter();
    let edits = |suspect: Suspect| {
        let (steps, causes) = (suspect.path.steps().to_vec(), vec![suspect.clone()]);
        let set =
            move |value| Edit { causes: causes.clone(), deed: Deed::Set(steps.clone(), value) };
        other_values(change, &suspect).into_iter().map(set)
    };
    suspects.filter(|suspect| !suspect.in_state).flat_map(edits).collect()
}

fn other_values(change: &Change, suspect: &Suspect) -> Vec<Value> {
    let (path, mut stand_ins) = (&suspect.path, StandIns::default());
    let field = change.schema.block.field_at(path.names());
    let block = field.and_then(|field| field.nested.as_ref()).map(|nested| &nested.block);
    match (suspect.cause, block.zip(change.config.at(path))) {
        (Cause::EmptyBlock, Some((block, empty))) => {
            let settable = |is_block| {
                let fits = move |field: &Field| field.is_block() == is_block && is_settable(field);
                block.fields.iter().filter(move |(_, field)| fits(field))
            };
            let fill = |(name, field): (&Arc<str>, _)| {
                replaced(empty, &[Step::Attribute(name.clone())], &stand_ins.of_field(field))
            };
            settable(false).chain(settable(true)).take(MOST_FILLINGS).map(fill).collect()
        }
        (Cause::BlockAdded | Cause::BlockRemoved | Cause::Reordered, _) => {
            Vec::from_iter(change.prior.at(path).cloned())
        }
        (Cause::Absent, _) => Vec::from_iter(field.map(|field| stand_ins.of_field(field))),
        (Cause::NullDocument, _) => vec!["{}".into()],
        (Cause::NullInJson | Cause::Unknown | Cause::Other, _) => Vec::new(),
        _ => vec![stand_ins.of_type(path.steps().iter().fold(&change.schema.ty, Type::at))],
    }
}

/// For each string in the configuration, one that has many parts, wherever it is split.
pub fn respellings(change: &Change) -> Vec<Edit> {
    let many_parts = many_parts();
    let (mut pending, mut edits) = (vec![(Path::default(), &change.config)], Vec::new());
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::String(text) if !text.is_empty() => {
                let deed = Deed::Set(path.steps().into(), many_parts.as_str().into());
                edits.push(Edit { causes: vec![Suspect::malformed(path)], deed });
            }
            // The names in there are the user's own, and no report may hold them.
            Value::Dynamic(..) => {}
            _ => pending.extend(value.children().map(|(step, child)| (path.join(step), child))),
        }
    }
    edits
}

/// An edit that unsets it, for each top-level attribute or block that is set and need not be.
pub fn omissions(change: &Change) -> impl Iterator<Item = (&str, Option<Edit>)> {
    let fields = change.schema.block.fields.iter();
    let is_set = |name, field: &Field| change.config.get(name) != Some(&field.absent_value());
    fields.filter(move |(name, field)| is_set(name, field)).map(|(name, field)| {
        let deed = Deed::Set(vec![Step::Attribute(name.clone())], field.absent_value());
        (&**name, (!field.must_be_set()).then(|| Edit { causes: Vec::new(), deed }))
    })
}

/// Whether the schema gives this block nothing to set, so that it speaks only by being there.
pub fn is_flag(change: &Change, suspect: &Suspect) -> bool {
    let nested = suspect.nested_in(&change.schema.block);
    nested.is_some_and(|nested| !nested.block.fields.values().any(is_settable))
}

fn is_settable(field: &Field) -> bool {
    field.required || field.optional || field.is_block()
}

fn replaced(value: &Value, steps: &[Step], new: &Value) -> Value {
    let Some((first, rest)) = steps.split_first() else { return new.clone() };
    let child = |(step, child): (Step, &Value)| match step == *first {
        true => replaced(child, rest, new),
        false => child.clone(),
    };
    value.with_children(value.children().map(child))
}
