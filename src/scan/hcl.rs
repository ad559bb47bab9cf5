//! Writes a configuration as a user would.

use hcl_edit::expr::Expression;

use super::draft;
use crate::value::{Block, Nesting, Value};

/// A whole block, such as `resource "a" "b" { … }`, with a line end.
pub fn block(header: &str, schema: &Block, object: &Value) -> String {
    let is_set = |name, field: &crate::value::Field| {
        object.get(name).filter(|it| **it != field.absent_value())
    };
    let set =
        schema.fields.iter().filter_map(|(name, field)| Some((name, field, is_set(name, field)?)));
    let (blocks, attributes): (Vec<_>, Vec<_>) = set.partition(|(_, field, _)| field.is_block());
    let width = attributes.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
    let mut body = String::new();
    for (name, _, value) in attributes {
        body += &format!("{name:width$} = {}\n", expression(value));
    }
    for (name, field, value) in blocks {
        let Some(nested) = &field.nested else { continue };
        let labels: Vec<_> = match (nested.nesting, value) {
            (Nesting::Map, Value::Map(all)) => {
                all.keys().map(|it| format!(" {}", quoted(it))).collect()
            }
            _ => Vec::new(),
        };
        for (index, member) in draft::members(field, value).into_iter().enumerate() {
            let label = labels.get(index).map_or("", String::as_str);
            body += &block(&format!("{name}{label}"), &nested.block, member);
        }
    }
    match &*body {
        "" => format!("{header} {{}}\n"),
        _ => format!(
            "{header} {{\n{}}}\n",
            String::from_iter(body.lines().flat_map(|it| ["  ", it, "\n"]))
        ),
    }
}

pub fn quoted(text: &str) -> String {
    Expression::from(text).to_string()
}

fn expression(value: &Value) -> String {
    let entry = |key: &str, value| format!("{} = {}", quoted(key), expression(value));
    let braced = |entries: Vec<String>| match &entries[..] {
        [] => "{}".into(),
        _ => format!("{{ {} }}", entries.join(", ")),
    };
    match value {
        Value::Null | Value::Unknown(_) => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::List(items) | Value::Set(items) | Value::Tuple(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(expression)).join(", "))
        }
        Value::Map(entries) => braced(entries.iter().map(|(key, it)| entry(key, it)).collect()),
        Value::Object(entries) => braced(entries.iter().map(|(key, it)| entry(key, it)).collect()),
        Value::Dynamic(_, inner) => expression(inner),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for text in
            ["${file(\"a\")}", "%{ if a }", "$${a}", "a\\\n\t\u{8}\u{c}\u{1b}é", "$", "$$${"]
        {
            let read: Expression = quoted(text).parse().unwrap();
            assert_eq!(read.as_str(), Some(text), "{}", quoted(text));
        }
    }
}
