//! `fill`: supplies a value where there is none.

use super::coerce::{Form, convert};
use super::edit::{Answer, Edit, Place};
use super::syntax::RuleKind;
use crate::rules::compare::{alike, completes};
use crate::rules::containers::entries;
use crate::rules::emptiness::is_empty;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::route::{Target, unknown_attribute};
use crate::rules::scope::Stage;
use crate::rules::settings::Settings;
use crate::rules::walk::{Replacement, dynamic};
use crate::value::{Block, Type, Value};

const INPUTS: [(&str, Input); 3] =
    [("prior", Input::Prior), ("planned", Input::Planned), ("config", Input::Config)];

pub const KIND: RuleKind = RuleKind {
    calls: |_, _| true,
    ..RuleKind::new("fill", &["on", "when", "quiet", "value", "in"])
};

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    let value = settings.value("value")?.ok_or_else(|| settings.missing("value", "\"…\""))?;
    let inputs = settings.choices("in", &INPUTS)?.unwrap_or_else(|| Input::ALL.into());
    Ok(Fill { value, inputs })
}

#[derive(Debug, PartialEq)]
struct Fill {
    value: Value,
    inputs: Vec<Input>,
}

impl Fill {
    fn value_for(&self, target: Target) -> Result<Value, Mistake> {
        target
            .ty
            .map_or_else(|| Ok(self.value.clone()), |ty| shape(&self.value, ty, target.block()))
    }
}

impl Edit for Fill {
    fn deed(&self) -> &'static str {
        "supplies a value for"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        self.value_for(target).map(drop)
    }

    fn edits(&self, input: Input) -> bool {
        self.inputs.contains(&input)
    }

    fn edit(&self, place: &Place) -> Replacement {
        let is_absent = |value: &Value| place.target.is_absent(value);
        let is_unset = |value: &Value| {
            is_absent(value) || (value.is_unknown() && place.config.is_some_and(is_absent))
        };
        let has_none = match place.input {
            Input::Prior => is_absent(place.value),
            Input::Planned => is_unset(place.value),
            // A computed attribute that has a value keeps it.
            Input::Config => is_absent(place.value) && place.planned.is_none_or(is_unset),
        };
        if !has_none {
            return Ok(None);
        }
        let value = self.value_for(place.target).map_err(|it| it.message)?;
        // Where the configuration now asks for this very value, a prior one would hide the change.
        let is_asked_for = |config: &Value| !is_absent(config) && alike(config, &value);
        // The plan must ask for it too: the provider's defaults may have made it another value.
        let hides_a_change = place.input == Input::Prior
            && place.config.is_some_and(is_asked_for)
            && place.planned.is_none_or(is_asked_for);
        Ok((!hides_a_change).then_some(value))
    }

    fn restore(&self, answer: &Answer) -> Option<Value> {
        // A refresh finds what an apply supplied.
        let was_filled =
            self.edits(answer.input) || (answer.stage == Stage::Read && self.edits(Input::Planned));
        let is_ours = was_filled
            && answer.target.is_absent(answer.before)
            && completes(answer.reply, &self.value_for(answer.target).ok()?);
        is_ours.then(|| answer.before.clone())
    }

    fn undoes(&self, kind: &str) -> bool {
        let parts = self.value.elements().unwrap_or_default();
        kind == "skip_unchanged" || (kind == "drop_empty" && parts.iter().any(is_empty))
    }
}

/// A literal as a value of this type. What an object leaves out is absent.
fn shape(literal: &Value, ty: &Type, block: Option<&Block>) -> Result<Value, Mistake> {
    let wrong = || {
        let example = match ty {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => "`[…]`",
            Type::Map(_) | Type::Object(_) => "`{ … }`",
            _ => ty.kind(),
        };
        Mistake::new("`value` does not fit the attribute's type", format!("expected {example}"))
    };
    let items = || literal.elements().ok_or_else(wrong);
    let all = |ty| items()?.iter().map(|item| shape(item, ty, block)).collect::<Result<_, _>>();
    let plain = |form| match convert(literal, form) {
        Ok(converted) => Ok(converted.unwrap_or_else(|| literal.clone())),
        Err(_) => Err(wrong()),
    };
    match ty {
        _ if literal.is_null() => Ok(Value::Null),
        Type::Dynamic => Ok(dynamic::close(literal.clone())),
        Type::String => plain(Form::String),
        Type::Number => plain(Form::Number),
        Type::Bool => plain(Form::Bool),
        Type::List(element) => all(element).map(Value::List),
        Type::Set(element) => all(element).map(Value::Set),
        Type::Tuple(types) if items()?.len() != types.len() => Err(wrong()),
        Type::Tuple(types) => (items()?.iter().zip(types.iter()))
            .map(|(item, ty)| shape(item, ty, None))
            .collect::<Result<_, _>>()
            .map(Value::Tuple),
        Type::Map(element) => (entries(literal).ok_or_else(wrong)?)
            .map(|(key, item)| Ok((key.to_owned(), shape(item, element, block)?)))
            .collect::<Result<_, _>>()
            .map(Value::Map),
        Type::Object(types) => {
            let mut names = entries(literal).ok_or_else(wrong)?.map(|(name, _)| name);
            if let Some(extra) = names.find(|name| !types.contains_key(*name)) {
                return Err(unknown_attribute(extra, types.keys()));
            }
            let attributes = types.iter().map(|(name, ty)| {
                let field = block.and_then(|block| block.fields.get(name));
                let inner = Target { field, ..Target::default() }.block();
                let value = match literal.get(name).filter(|value| !value.is_null()) {
                    Some(value) => shape(value, ty, inner)?,
                    None => field.map_or(Value::Null, |field| field.absent_value()),
                };
                Ok((name.clone(), value))
            });
            attributes.collect::<Result<Vec<_>, _>>().map(Value::object)
        }
    }
}
