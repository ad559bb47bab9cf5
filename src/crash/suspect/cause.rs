//! A part of a request that may have caused a crash, and how to put it right.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::crash::shape::Shape;
use crate::value::{Block, Nested, Path};

/// Its text form is a sentence without a full stop, such as `tune[0] is an empty block`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub path: Path,
    pub cause: Cause,
    /// For a null in JSON, the keys that lead to its array. One that is not known to be the
    /// provider's own word is `*`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json_keys: Vec<String>,
    /// It is in the prior state, so the path may not exist in the configuration.
    #[serde(default)]
    pub in_state: bool,
    /// It is in the provider's configuration, although the call was about something else.
    #[serde(default)]
    pub in_provider: bool,
    /// The collection of which it is an element.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Shape>,
    /// Without its empty elements, some list of values under these names would have none left.
    #[serde(default)]
    pub leaves_empty: bool,
    /// The schema asks for more blocks than would be left without the empty ones.
    #[serde(default)]
    pub is_required: bool,
    /// Without its list's empty elements, the block around the list would be empty in turn.
    #[serde(default)]
    pub empties_block: bool,
    /// The attributes of an empty block that are there, but are `""`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blank_attributes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    EmptyBlock,
    /// An element that is `""`.
    EmptyString,
    /// An element that is an empty list or map.
    EmptyCollection,
    NullElement,
    /// A map's entry whose value is null.
    NullEntry,
    /// A map's entry whose value is `""`.
    EmptyEntry,
    /// A string whose JSON is `null` and no more.
    NullDocument,
    /// A string of JSON with a null among an array's elements.
    NullInJson,
    Absent,
    Unknown,
    BlockAdded,
    BlockRemoved,
    Reordered,
    /// A string that the provider fails to take apart.
    Malformed,
    /// Something that a later release records.
    #[serde(other)]
    Other,
}

/// Causes that must all be put right, as one sentence without a full stop.
pub fn list_causes(causes: &[Suspect]) -> String {
    let words = |cause: &Suspect| match causes.iter().any(|inner| inner.is_inside(cause)) {
        true => format!("{} would then be an empty block", cause.path),
        false => cause.to_string(),
    };
    Vec::from_iter(causes.iter().map(words)).join(", and ")
}

impl Suspect {
    pub fn malformed(path: Path) -> Self {
        let (json_keys, within, blank_attributes) = Default::default();
        let (in_state, in_provider, leaves_empty, is_required, empties_block) = Default::default();
        let cause = Cause::Malformed;
        Self {
            path,
            cause,
            json_keys,
            in_state,
            in_provider,
            within,
            leaves_empty,
            is_required,
            empties_block,
            blank_attributes,
        }
    }

    /// The path as a rule spells it, such as `spec.rule`.
    pub fn rule_path(&self) -> String {
        let names = self.path.names().collect::<Vec<_>>().join(".");
        match self.cause {
            Cause::NullInJson => format!("{names}.{}", self.json_keys.join(".")),
            _ => names,
        }
    }

    /// The schema of the block that it is, or is an element of.
    pub fn nested_in<'s>(&self, root: &'s Block) -> Option<&'s Nested> {
        nested_at(root, &self.path)
    }

    pub fn is_inside(&self, block: &Self) -> bool {
        block.cause == Cause::EmptyBlock
            && self.path != block.path
            && self.path.steps().starts_with(block.path.steps())
    }

    /// Whether a `drop_empty` rule hides it.
    pub fn is_droppable(&self) -> bool {
        use Cause::*;
        matches!(self.cause, EmptyBlock | EmptyString | NullElement | NullInJson)
            && !self.is_required
    }

    /// The change to the configuration that avoids the crash, where there is one.
    pub fn cure(&self) -> Option<&'static str> {
        Some(match self.cause {
            _ if self.in_state => return None,
            Cause::EmptyBlock if self.is_required => "set something in the block",
            Cause::EmptyBlock => "remove the block or set something in it",
            Cause::EmptyString | Cause::NullElement if self.leaves_empty => {
                "give the element a value (an empty list may mean something else to the API)"
            }
            Cause::EmptyString | Cause::NullElement => "remove the element (compact() does that)",
            Cause::EmptyCollection => "remove the element",
            Cause::NullEntry | Cause::EmptyEntry => "remove the entry, or give it a value",
            Cause::NullDocument => "give it an object, such as jsonencode({}), or leave it out",
            Cause::NullInJson => "remove the null from the JSON",
            Cause::Absent => "set it",
            Cause::Malformed => "check its form against the provider's documentation",
            Cause::Unknown => "give it a value that is known at plan time",
            Cause::BlockAdded => {
                "leave the block out, or use `-replace`, which destroys the object and creates it anew"
            }
            Cause::BlockRemoved => {
                "keep the block, or use `-replace`, which destroys the object and creates it anew"
            }
            Cause::Reordered | Cause::Other => return None,
        })
    }

    /// What to do, as the rest of a sentence that starts with `Next:`.
    pub fn next_step(&self) -> String {
        match (self.cure(), self.is_droppable()) {
            (Some(cure), true) => format!("{cure}, or run `tfbrace fix`"),
            (None, true) => "run `tfbrace fix`".to_owned(),
            (Some(cure), false) => cure.to_owned(),
            // Another order may pass, and yet pair the elements wrongly.
            (None, false) => "look for a provider version that has a fix".to_owned(),
        }
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = match self.cause {
            Cause::EmptyBlock => "is an empty block",
            Cause::EmptyString | Cause::EmptyEntry => "is an empty string",
            Cause::NullDocument => "is the JSON text null",
            Cause::EmptyCollection => "is empty",
            Cause::NullElement | Cause::NullEntry => "is null",
            Cause::NullInJson => "is JSON with a null element",
            Cause::Absent => "is not set",
            Cause::Unknown => "is not known yet",
            Cause::BlockAdded => "is a block that this update adds",
            Cause::BlockRemoved => "is a block that this update removes",
            Cause::Reordered => "has another order than in the state",
            Cause::Malformed => "has a value that the provider cannot handle",
            Cause::Other => "is suspect",
        };
        let place = match (self.in_state, self.in_provider) {
            (true, _) => " in the state",
            (_, true) => " in the provider block",
            _ => "",
        };
        write!(f, "{} {finding}{place}", self.path)?;
        match &self.blank_attributes[..] {
            [] => Ok(()),
            names => write!(f, ", since it holds only \"\" (in {})", names.join(", ")),
        }
    }
}

pub fn nested_at<'s>(root: &'s Block, path: &Path) -> Option<&'s Nested> {
    root.field_at(path.names())?.nested.as_ref()
}
