//! What every kind of edit implements.

use std::any::Any;
use std::fmt::Debug;

use crate::rules::error::Mistake;
use crate::rules::inputs::Input;
use crate::rules::route::Target;
use crate::rules::scope::Stage;
use crate::rules::walk::Replacement;
use crate::value::{Type, Value};

/// A change to requests, and its undoing in replies. Each method sees one place on the rule's path.
pub(in crate::rules) trait Edit: Debug + Same + Send + Sync {
    /// Completes "for the provider, tfbrace … PATH".
    fn deed(&self) -> &'static str;

    fn fit(&self, target: Target) -> Result<(), Mistake>;

    /// Whether it may change this value of a request.
    fn edits(&self, _role: Input) -> bool {
        true
    }

    /// Whether a collection at the path stands for its elements.
    fn is_elementwise(&self) -> bool {
        false
    }

    /// Whether the state must hold what it hides, even where the provider sees no change.
    fn is_kept_in_state(&self) -> bool {
        false
    }

    /// What the provider gets in place of `place.value`.
    fn edit(&self, place: &Place) -> Replacement;

    /// The reply as `model` would spell it, for kinds to which some differences mean nothing.
    fn conform(&self, _reply: &Value, _model: &Value) -> Option<Value> {
        None
    }

    /// What the CLI gets in place of `answer.reply`.
    fn restore(&self, answer: &Answer) -> Option<Value> {
        self.conform(answer.reply, answer.before)
    }

    /// The first configured block that it may yet hide or move, once every value is known.
    fn first_undecided(&self, _config: &Value, _prior: &[Value]) -> Option<usize> {
        None
    }

    /// Whether it takes back what a rule of this other kind does on the same path.
    fn undoes(&self, _kind: &str) -> bool {
        false
    }
}

/// `==` between trait objects.
pub(in crate::rules) trait Same: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: PartialEq + Any> Same for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// One place in one value of a request, and the same place in the others, if they have it.
#[derive(Clone, Copy)]
pub(in crate::rules) struct Place<'a> {
    pub target: Target<'a>,
    pub input: Input,
    pub value: &'a Value,
    pub prior: Option<&'a Value>,
    pub planned: Option<&'a Value>,
    pub config: Option<&'a Value>,
    /// See [`crate::rules::Inputs::for_legacy_sdk`].
    pub is_legacy: bool,
}

/// One place in a reply, and in the value of the request that it answers.
pub(in crate::rules) struct Answer<'a> {
    pub stage: Stage,
    pub target: Target<'a>,
    pub input: Input,
    pub reply: &'a Value,
    /// Before this rule's edit.
    pub before: &'a Value,
    /// After it.
    pub sent: &'a Value,
}

pub(super) fn misfit(kind: &str, found: &Type, hint: &str) -> Mistake {
    let article = if found.kind() == "object" { "an" } else { "a" };
    Mistake::new(format!("`{kind}` does not fit {article} {}", found.kind()), hint)
}

pub(super) const JSON_HINT: &str = "for the JSON inside the string, end the path with a dot";

impl Place<'_> {
    /// Whether an unknown in this value is a computed attribute, and not a part of the
    /// configuration that is still to come.
    pub fn unknown_is_unset(&self) -> bool {
        self.input == Input::Planned && self.config.is_none_or(Value::is_wholly_known)
    }
}
