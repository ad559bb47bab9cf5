//! `coerce`: converts a value that no schema types, when nothing is lost.

use super::edit::{Answer, Edit, Place, misfit};
use super::syntax::RuleKind;
use crate::rules::compare::completes;
use crate::rules::error::{Mistake, RuleError};
use crate::rules::inputs::Input;
use crate::rules::route::Target;
use crate::rules::settings::Settings;
use crate::rules::walk::Replacement;
use crate::value::{Number, Value};

/// The CLIs round a number to 512 bits, which is about 150 digits.
const MAX_EXACT_DIGITS: usize = 150;

pub const KIND: RuleKind =
    RuleKind { calls: |_, _| true, ..RuleKind::new("coerce", &["on", "when", "quiet", "to"]) };

pub fn parse(settings: &Settings) -> Result<impl Edit + use<>, RuleError> {
    Ok(Coerce(settings.choice("to", &Form::NAMED)?))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    String,
    Number,
    Bool,
    List,
    Single,
}

impl Form {
    pub const NAMED: [(&str, Self); 5] = [
        ("string", Self::String),
        ("number", Self::Number),
        ("bool", Self::Bool),
        ("list", Self::List),
        ("single", Self::Single),
    ];

    pub fn is_plain(self) -> bool {
        !matches!(self, Self::List | Self::Single)
    }
}

#[derive(Debug, PartialEq)]
struct Coerce(Form);

impl Edit for Coerce {
    fn deed(&self) -> &'static str {
        "converts"
    }

    fn fit(&self, target: Target) -> Result<(), Mistake> {
        let hint = "the schema fixes this type; `coerce` works inside JSON strings and dynamic \
            attributes, and on stored state with `on = [\"upgrade\"]`";
        target.ty.map_or(Ok(()), |ty| Err(misfit(KIND.name, ty, hint)))
    }

    fn is_elementwise(&self) -> bool {
        self.0.is_plain()
    }

    fn edit(&self, place: &Place) -> Replacement {
        match convert(place.value, self.0) {
            // Such a value in the state does not keep the others from being converted.
            Err(_) if place.input == Input::Prior => Ok(None),
            outcome => outcome,
        }
    }

    fn restore(&self, answer: &Answer) -> Option<Value> {
        let converted = convert(answer.before, self.0).ok()??;
        let is_ours =
            converted.is_null() == answer.reply.is_null() && completes(answer.reply, &converted);
        (is_ours && answer.before.is_wholly_known() == answer.reply.is_wholly_known())
            .then(|| answer.before.clone())
    }
}

/// `None` if it has that form already. A conversion is made only if the reverse one would give the
/// same value back, so `"007"` is no number.
pub fn convert(value: &Value, to: Form) -> Replacement {
    let (zero, one) = (Number::from(0), Number::from(1));
    let converted = match (value.inner(), to) {
        (Value::Null | Value::Unknown(_), _)
        | (Value::String(_), Form::String)
        | (Value::Number(_), Form::Number)
        | (Value::Bool(_), Form::Bool) => return Ok(None),
        (_, Form::List) if value.elements().is_some() => return Ok(None),
        (_, Form::List) => Some(Value::Tuple(vec![value.clone()])),
        (_, Form::Single) => match value.elements() {
            None => return Ok(None),
            Some([]) => Some(Value::Null),
            Some([only]) if only.elements().is_none() && !only.is_null() => Some(only.clone()),
            Some(_) => None,
        },
        (Value::Number(number), Form::String) => {
            Some(number.to_string()).filter(|text| Number::parse(text).is_some()).map(Value::String)
        }
        (Value::Number(number), Form::Bool) => {
            [&zero, &one].contains(&number).then(|| Value::Bool(*number == one))
        }
        (Value::Bool(flag), Form::String) => Some(Value::String(flag.to_string())),
        (Value::Bool(flag), Form::Number) => Some(i64::from(*flag).into()),
        (Value::String(text), Form::Bool) => text.parse().ok().map(Value::Bool),
        (Value::String(text), Form::Number) if is_plain_decimal(text) => {
            Number::parse(text).map(Value::Number)
        }
        _ => None,
    };
    converted.map(Some).ok_or_else(|| {
        let wanted = match to {
            Form::String => "a string",
            Form::Number => "a number",
            Form::Bool => "a bool",
            Form::List | Form::Single => "a single value",
        };
        format!("The value cannot become {wanted} without losing something.")
    })
}

/// Whether this is how the CLIs write a number.
fn is_plain_decimal(text: &str) -> bool {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "1"));
    (digits(whole) && (whole == "0" || !whole.starts_with('0')))
        && (digits(fraction) && !fraction.ends_with('0'))
        && text != "-0"
        && text.len() <= MAX_EXACT_DIGITS
}
