//! The blocks and attributes of HCL 2 text, a level at a time, without parsing expressions.
//!
//! A few literals are wanted from files that may be large and may use syntax newer than any
//! parser that we could link. Skipping needs only brackets, quotes, comments and heredocs, takes
//! linear time and does not recurse. Invalid text yields fewer items: the CLI will report it.

pub struct Item<'a> {
    /// An attribute's name, or a block's type and labels.
    pub names: Vec<&'a str>,
    /// An attribute's expression, or a block's body with its braces.
    pub value: &'a str,
    pub is_block: bool,
    pub span: std::ops::Range<usize>,
}

impl<'a> Item<'a> {
    /// The items of a block, or of an attribute whose value is an object.
    pub fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        items(self.value.strip_prefix('{').unwrap_or_default())
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.items().find(|item| !item.is_block && item.names == [name]).map(|item| item.value)
    }
}

pub fn items(text: &str) -> impl Iterator<Item = Item<'_>> {
    let mut scanner = Scanner::new(text);
    std::iter::from_fn(move || scanner.item())
}

/// The value of a string or number that is written out plainly.
pub fn literal(expression: &str) -> Option<&str> {
    let mut text = expression;
    for _ in 0..8 {
        let Some(inner) = text.strip_prefix('(') else { break };
        text = inner.strip_suffix(')')?.trim();
    }
    if text.starts_with("<<") {
        return Some(text.split_once('\n')?.1.rsplit_once('\n')?.0.trim());
    }
    let Some(quoted) = text.strip_prefix('"') else {
        return text.parse::<f64>().is_ok().then_some(text);
    };
    quoted.strip_suffix('"').filter(|inner| !inner.contains(['"', '\\', '{']))
}

/// The elements of a list of literals.
pub fn literals(expression: &str) -> Option<Vec<&str>> {
    let mut scanner = Scanner::new(expression.strip_prefix('[')?.strip_suffix(']')?);
    std::iter::from_fn(|| scanner.next_on_any_line()).filter(|&t| t != ",").map(literal).collect()
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, at: text.len() - text.trim_start_matches('\u{feff}').len() }
    }

    fn item(&mut self) -> Option<Item<'a>> {
        let (mut names, mut start) = (Vec::new(), 0);
        loop {
            let token = self.next()?;
            if names.is_empty() {
                start = self.at - token.len();
            }
            let (value, is_block) = match token {
                "=" | ":" => (self.expression(), false),
                _ if token.starts_with('{') => (token, true),
                "\n" | "," => {
                    names.clear();
                    continue;
                }
                _ => {
                    names.push(token.trim_matches('"'));
                    continue;
                }
            };
            return Some(Item { names, value, is_block, span: start..self.at });
        }
    }

    fn expression(&mut self) -> &'a str {
        let mut span = None;
        while let Some(token) = self.next().filter(|&token| !matches!(token, "\n" | "," | "}")) {
            span.get_or_insert(self.at - token.len()..self.at).end = self.at;
        }
        span.map_or("", |span| &self.text[span])
    }

    fn next_on_any_line(&mut self) -> Option<&'a str> {
        std::iter::from_fn(|| self.next()).find(|&token| token != "\n")
    }

    /// A word, a sign, a line end, or a whole string, heredoc or bracketed group.
    fn next(&mut self) -> Option<&'a str> {
        loop {
            match self.rest().first()? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                _ if self.skip_comment() => {}
                _ => break,
            }
        }
        let start = self.at;
        match self.rest().iter().take_while(|&&byte| is_word(byte)).count() {
            0 => self.skip_group(),
            length => self.at += length,
        }
        self.text.get(start..self.at)
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_group(&mut self) {
        // For each open level, whether it is a quoted template rather than code.
        let mut quoted = Vec::new();
        loop {
            let rest = self.rest();
            let mut step = 1;
            match (quoted.last(), rest) {
                (_, []) => return,
                (Some(true), [b'\\', _, ..]) => step = 2,
                (Some(true), [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => step = 3,
                (Some(true), [b'$' | b'%', b'{', ..]) => {
                    quoted.push(false);
                    step = 2;
                }
                (Some(true), [b'"', ..]) => drop(quoted.pop()),
                (Some(true), _) => {}
                (_, [b'"', ..]) => quoted.push(true),
                (_, [b'{' | b'[' | b'(', ..]) => quoted.push(false),
                (_, [b'}' | b']' | b')', ..]) => drop(quoted.pop()),
                (_, [b'#' | b'/', ..]) if self.skip_comment() => step = 0,
                (_, [b'<', b'<', ..]) => step = heredoc_length(rest).unwrap_or(1),
                _ => {}
            }
            self.at += step;
            if quoted.is_empty() {
                return;
            }
        }
    }

    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        let length = match rest {
            [b'#', ..] | [b'/', b'/', ..] => memchr::memchr(b'\n', rest),
            [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").map(|at| at + 4),
            _ => return false,
        };
        self.at += length.unwrap_or(rest.len());
        true
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | 0x80..)
}

/// From `<<` to the end of the closing marker, or of the text if there is none.
pub fn heredoc_length(text: &[u8]) -> Option<usize> {
    let opened = text.strip_prefix(b"<<-").or(text.strip_prefix(b"<<"))?;
    let (marker, rest) = opened.split_at(opened.iter().take_while(|&&byte| is_word(byte)).count());
    let body = rest.strip_prefix(b"\r\n").or(rest.strip_prefix(b"\n"))?;
    let mut at = text.len() - body.len();
    for line in body.split_inclusive(|&byte| byte == b'\n') {
        if line.trim_ascii() == marker {
            return Some(at + line.trim_ascii_end().len());
        }
        at += line.len();
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_inside_an_expression_hides_or_fakes_a_block() {
        for tricky in [
            r#""}\" ${ {a = "}"}.a } $${ %{ if "{" == b }#%{ endif } // ""#,
            "<<-EOT\n}\nprovider \"fake\" {\n \"\n  EOT",
            "<<EOT\r\n}\r\nEOT\r",
            "[ # }\n /* { \" */ provider::a::b(1 / 2, x...) // ]\n ]",
            "1 < 2 ? \"é\\\\\" : ünï[*].x",
            &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)),
        ] {
            let text = format!("\u{feff}locals {{\n a = {tricky}\n b = 1\n}}\nprovider real {{}}");
            let blocks: Vec<_> = items(&text).collect();
            let names: Vec<_> = blocks.iter().map(|block| block.names.join(" ")).collect();
            assert_eq!(names, ["locals", "provider real"], "{tricky}");
            assert_eq!(blocks[0].attribute("b"), Some("1"));
        }
    }

    #[test]
    fn objects_are_read_in_each_of_their_spellings() {
        for object in [
            r#"{ source = "a/b", version = "1.0" }"#,
            "{\r\n \"version\" : \"1.0\", # pinned\r\n}",
            "{ aliases = [a.b, a.c]\n version = ( \"1.0\" )}",
            "{ version = <<V\n1.0\nV\n}",
            "{version=1.0}",
        ] {
            let text = format!("name = {object}");
            let item = items(&text).next().unwrap();
            assert_eq!(item.attribute("version").and_then(literal), Some("1.0"), "{object}");
        }
    }

    #[test]
    fn a_computed_value_is_no_literal() {
        for expression in [r#""${a}""#, r#"a ? "1" : "2""#, r#""1" == "2""#, "var.a", ""] {
            assert_eq!(literal(expression), None, "{expression}");
        }
    }
}
