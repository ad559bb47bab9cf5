//! `--set NAME=VALUE`, typed by the provider's schema.

use anyhow::{Context as _, anyhow, bail, ensure};
use hcl_edit::expr::{Expression, ObjectKey};

use super::draft::{self, Route};
use crate::similar::nearest;
use crate::value::{Block, Field, Name, Number, Type, Value};

/// Of a value's brackets. The parser recurses.
const MOST_BRACKETS: usize = 64;

#[derive(Clone)]
pub struct Setting {
    pub route: Route,
    text: String,
}

impl Setting {
    pub fn parse(argument: &str) -> anyhow::Result<Self> {
        let parts = argument.split_once('=');
        let (name, text) =
            parts.context("`--set` takes NAME=VALUE, such as address=127.0.0.1:1")?;
        let names = name
            .trim()
            .split(['.', '[', ']'])
            .filter(|it| it.contains(|c: char| !c.is_ascii_digit()));
        Ok(Self { route: names.map(Name::from).collect(), text: text.into() })
    }

    /// The blocks on its way are added. No error shows the value, which may be a secret.
    pub fn applied_to(&self, root: &Block, mut config: Value) -> anyhow::Result<Value> {
        let name = self.route.join(".");
        let field = draft::field_at(root, &self.route).ok_or_else(|| self.unknown(root))?;
        for outer in (1..self.route.len()).map(|length| &self.route[..length]) {
            if let (None, Some(field), Some(block)) = (
                draft::get(root, &config, outer),
                draft::field_at(root, outer),
                draft::block_at(root, outer),
            ) {
                config = draft::with(
                    root,
                    &config,
                    outer,
                    &draft::collection(&field.ty, vec![block.empty_value()]),
                );
            }
        }
        let value = self
            .value(field)
            .with_context(|| format!("`--set {name}` takes {}", wanted(&field.ty)))?;
        Ok(draft::with(root, &config, &self.route, &value))
    }

    fn value(&self, field: &Field) -> anyhow::Result<Value> {
        if field.ty == Type::String && self.text != "null" {
            return Ok(self.text.as_str().into());
        }
        ensure!(
            self.text.matches(['[', '{', '(', '-', '!']).count() <= MOST_BRACKETS,
            "the value is nested too deeply"
        );
        let expression =
            self.text.trim().parse().map_err(|_| anyhow!("the value is not an HCL literal"))?;
        typed(&expression, field)
    }

    fn unknown(&self, root: &Block) -> anyhow::Error {
        let known = (0..self.route.len())
            .rev()
            .find_map(|at| Some((draft::block_at(root, &self.route[..at])?, &self.route[at])));
        let hint = known.and_then(|(block, name)| {
            let closest = nearest(name, block.fields.keys().map(|it| &**it))?;
            Some(format!(". The closest is `{closest}`"))
        });
        anyhow!(
            "the provider has no setting `{}`{}",
            self.route.join("."),
            hint.unwrap_or_default()
        )
    }
}

fn wanted(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "true or false",
        Type::Number => "a number",
        Type::List(it) | Type::Set(it) if it.kind() != "object" => {
            r#"a list, such as '["a", "b"]'"#
        }
        Type::String | Type::Dynamic | Type::Tuple(_) => "a literal value",
        _ => r#"an object, such as '{}' or '{ name = "a" }'"#,
    }
}

fn typed(expression: &Expression, field: &Field) -> anyhow::Result<Value> {
    let element = || match &field.nested {
        Some(nested) => Field::nesting(crate::value::Nested {
            nesting: crate::value::Nesting::Single,
            ..nested.clone()
        }),
        None => Field::of(draft::element_type(&field.ty).cloned().unwrap_or(Type::String)),
    };
    let name = |key: &ObjectKey| {
        key.as_ident()
            .map(|it| it.as_str())
            .or_else(|| key.as_expr()?.as_str())
            .map(str::to_owned)
            .context("one of its keys is not a name or a string")
    };
    let plain = || {
        expression.as_str().map_or_else(|| expression.to_string().trim().to_owned(), str::to_owned)
    };
    Ok(match (expression, &field.ty, &field.nested) {
        (Expression::Null(_), ..) => field.absent_value(),
        (Expression::String(_) | Expression::Number(_) | Expression::Bool(_), Type::String, _) => {
            Value::String(plain())
        }
        (Expression::String(_), Type::Dynamic, None) => {
            Value::Dynamic(Type::String, Value::String(plain()).into())
        }
        (_, Type::Bool, _) => {
            Value::Bool(plain().parse().ok().context("found a value that is not true or false")?)
        }
        (_, Type::Number, _) => {
            Value::Number(Number::parse(&plain()).context("found a value that is not a number")?)
        }
        (Expression::Array(items), Type::List(_) | Type::Set(_), _) => draft::collection(
            &field.ty,
            items.iter().map(|it| typed(it, &element())).collect::<Result<_, _>>()?,
        ),
        (Expression::Object(entries), Type::Map(_), _) => {
            let entry = |(key, value): (_, &hcl_edit::expr::ObjectValue)| {
                Ok((name(key)?, typed(value.expr(), &element())?))
            };
            Value::Map(entries.iter().map(entry).collect::<anyhow::Result<_>>()?)
        }
        (Expression::Object(entries), _, Some(nested)) => {
            let mut object = nested.block.empty_value();
            for (key, value) in entries {
                let name = Name::from(name(key)?);
                let inner = nested
                    .block
                    .fields
                    .get(&name)
                    .with_context(|| format!("it has no `{name}`"))?;
                object = draft::with(&nested.block, &object, &[name], &typed(value.expr(), inner)?);
            }
            draft::collection(&field.ty, vec![object])
        }
        _ => bail!("found a value of another type"),
    })
}
