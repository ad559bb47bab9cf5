//! Typed access to the `name = value` lines of a block.

use hcl_edit::expr::{Expression, ObjectKey, UnaryOperator};
use hcl_edit::structure::Body;
use hcl_edit::template::Element;

use super::error::{Mistake, Origin, RuleError};
use crate::value::{Number, Value, msgpack};

pub struct Settings<'a> {
    body: &'a Body,
    header: Origin,
}

impl<'a> Settings<'a> {
    pub fn new(body: &'a Body, header: Origin, known: &[&str]) -> Result<Self, RuleError> {
        match body.attributes().find(|setting| !known.contains(&setting.key.as_str())) {
            Some(setting) => Err(Mistake::unknown("setting", &setting.key, known.iter().copied())
                .at(&header.of(&setting.key))),
            None => Ok(Self { body, header }),
        }
    }

    pub fn header(&self) -> &Origin {
        &self.header
    }

    /// Where a setting's value stands.
    pub fn at(&self, name: &str) -> Origin {
        self.expression(name).map_or(self.header.clone(), |value| self.header.of(value))
    }

    pub fn missing(&self, name: &str, example: &str) -> RuleError {
        self.header.error(format!("this rule needs `{name}`"), format!("add `{name} = {example}`"))
    }

    pub fn expression(&self, name: &str) -> Option<&'a Expression> {
        Some(&self.body.get_attribute(name)?.value)
    }

    /// As in Terraform, a null setting is an absent one.
    pub fn value(&self, name: &str) -> Result<Option<Value>, RuleError> {
        let value = self.expression(name).map(|value| literal(value, &self.header)).transpose()?;
        Ok(value.filter(|value| !value.is_null()))
    }

    /// Those of these settings that are set, as msgpack.
    pub fn encode<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<Vec<u8>, RuleError> {
        let mut set = Vec::new();
        for name in names {
            set.extend(self.value(name)?.map(|value| (name.into(), value)));
        }
        Ok(msgpack::encode(&Value::object(set)))
    }

    pub fn flag(&self, name: &str) -> Result<bool, RuleError> {
        match self.value(name)? {
            None => Ok(false),
            Some(Value::Bool(flag)) => Ok(flag),
            Some(_) => Err(self.wrong(name, "true or false, without quotes")),
        }
    }

    /// Text that is safe to show in a terminal.
    pub fn text(&self, name: &str) -> Result<Option<String>, RuleError> {
        let is_shown = |c: char| !c.is_control() || c == '\n' || c == '\t';
        match self.value(name)? {
            None => Ok(None),
            Some(Value::String(text)) if !text.trim().is_empty() && text.chars().all(is_shown) => {
                Ok(Some(text.trim().to_owned()))
            }
            Some(_) => Err(self.wrong(name, "some text in quotes, with no control characters")),
        }
    }

    /// A list of strings. One string stands for a list of one.
    pub fn texts(&self, name: &str) -> Result<Option<Vec<String>>, RuleError> {
        let Some(value) = self.value(name)? else { return Ok(None) };
        let items = value.elements().unwrap_or(std::slice::from_ref(&value));
        let texts: Option<Vec<_>> = items.iter().map(|item| Some(item.as_str()?.into())).collect();
        let texts = texts.filter(|texts| !texts.is_empty());
        texts.map(Some).ok_or_else(|| self.wrong(name, "a list of one or more strings"))
    }

    /// A required word out of a few.
    pub fn choice<T: Copy>(&self, name: &str, known: &[(&str, T)]) -> Result<T, RuleError> {
        let example = known.first().map(|(word, _)| format!("{word:?}")).unwrap_or_default();
        let word = self.text(name)?.ok_or_else(|| self.missing(name, &example))?;
        self.chosen(name, &word, known)
    }

    pub fn choices<T: Copy>(
        &self,
        name: &str,
        known: &[(&str, T)],
    ) -> Result<Option<Vec<T>>, RuleError> {
        let all = |words: Vec<String>| words.iter().map(|w| self.chosen(name, w, known)).collect();
        self.texts(name)?.map(all).transpose()
    }

    pub fn wrong(&self, name: &str, expected: &str) -> RuleError {
        self.at(name).error(format!("`{name}` has the wrong form"), format!("write {expected}"))
    }

    fn chosen<T: Copy>(&self, name: &str, word: &str, known: &[(&str, T)]) -> Result<T, RuleError> {
        let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
        found.map(|(_, choice)| *choice).ok_or_else(|| {
            let words = known.iter().map(|(word, _)| *word);
            Mistake::unknown(&format!("`{name}` value"), word, words).at(&self.at(name))
        })
    }
}

/// The value of an expression that refers to nothing.
pub fn literal(expression: &Expression, near: &Origin) -> Result<Value, RuleError> {
    let here = near.of(expression);
    let not_literal = || {
        here.error(
            "expected a literal value",
            "put text in double quotes; only `when` can refer to other values",
        )
    };
    let text = |text: &str| {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(here.error("this text is not UTF-8", "save the file as UTF-8"));
        }
        Ok(Value::from(text))
    };
    // The parser's own numbers are rounded to 64 bits.
    let number = |sign: &str, digits: &Origin| {
        let digits = digits.source.text.get(digits.span.clone()).unwrap_or_default();
        let number = Number::parse(&format!("{sign}{}", digits.replace([' ', '\t'], "")));
        number.map(Value::Number).ok_or_else(not_literal)
    };
    match expression {
        Expression::Null(_) => Ok(Value::Null),
        Expression::Bool(flag) => Ok(Value::Bool(**flag)),
        Expression::Number(_) => number("", &here),
        Expression::UnaryOp(op) if *op.operator == UnaryOperator::Neg => {
            number("-", &here.of(&op.expr))
        }
        Expression::String(string) => text(string),
        Expression::HeredocTemplate(heredoc) => {
            let parts = heredoc.template.iter().map(|part| match part {
                Element::Literal(part) => Ok(part.as_str()),
                _ => Err(not_literal()),
            });
            text(&parts.collect::<Result<String, _>>()?)
        }
        Expression::Parenthesis(inner) => literal(inner.inner(), &here),
        Expression::Array(items) => items
            .iter()
            .map(|item| literal(item, &here))
            .collect::<Result<_, _>>()
            .map(Value::Tuple),
        Expression::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let key = match key {
                    ObjectKey::Ident(name) => name.as_str().into(),
                    ObjectKey::Expression(key) => {
                        literal(key, &here)?.as_str().ok_or_else(not_literal)?.into()
                    }
                };
                Ok((key, literal(value.expr(), &here)?))
            });
            entries.collect::<Result<Vec<_>, _>>().map(Value::object)
        }
        _ => Err(not_literal()),
    }
}
