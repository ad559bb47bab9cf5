//! `equivalent`: treats two spellings of one value as equal.

use super::edit::{Edit, Place, misfit};
use super::syntax::{RuleKind, has_state};
use crate::rules::compare::equal;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::route::{Target, element_type};
use crate::rules::settings::Settings;
use crate::rules::walk::{Replacement, json::parse_json};
use crate::value::{Type, Value};

pub const KIND: RuleKind = RuleKind {
    calls: has_state,
    is_repeatable: true,
    ..RuleKind::new("equivalent", &["on", "when", "quiet", "as"])
};

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    use Equivalent::*;
    settings.choice("as", &[("empty", Empty), ("json", Json), ("case", Case)])
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Equivalent {
    Empty,
    Json,
    Case,
}

impl Equivalent {
    fn holds(self, left: &Value, right: &Value) -> bool {
        match (self, left.as_str().zip(right.as_str())) {
            // Untyped data can hold `""` and `[]` in one place, and they differ.
            (Self::Empty, _) => {
                left.is_blank() && right.is_blank() && (left.is_null() || right.is_null())
            }
            (Self::Case, Some((left, right))) => left.to_lowercase() == right.to_lowercase(),
            (Self::Json, Some((left, right))) => (parse_json(left.as_bytes()))
                .zip(parse_json(right.as_bytes()))
                .is_some_and(|(left, right)| equal(&left, &right)),
            (_, None) => false,
        }
    }
}

impl Edit for Equivalent {
    fn deed(&self) -> &'static str {
        "ignores a difference in the spelling of"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        let Some(ty) = target.ty else { return Ok(()) };
        match (self, element_type(ty)) {
            (Self::Empty, _) if target.field.is_some_and(|field| field.is_block()) => {
                Err(Mistake::new("`equivalent` does not fit a block", "did you mean `drop_empty`?"))
            }
            _ if *ty == Type::String => Ok(()),
            (Self::Empty, Some(_)) | (_, Some(Type::String)) => Ok(()),
            (Self::Empty, None) => {
                Err(misfit(KIND.name, ty, "only strings and collections can be empty"))
            }
            _ => Err(misfit(KIND.name, ty, "name a string, or a collection of strings")),
        }
    }

    fn edits(&self, input: Input) -> bool {
        input != Input::Prior
    }

    fn is_elementwise(&self) -> bool {
        *self != Self::Empty
    }

    fn edit(&self, place: &Place) -> Replacement {
        // The two differ where a computed attribute is unset, and it must stay so.
        let is_as_planned = place.planned == Some(place.value);
        Ok(place.prior.filter(|_| is_as_planned).and_then(|prior| self.conform(place.value, prior)))
    }

    fn conform(&self, reply: &Value, model: &Value) -> Option<Value> {
        (reply != model && self.holds(reply, model)).then(|| model.clone())
    }
}
