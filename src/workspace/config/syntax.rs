//! HCL 1 and its JSON form, in which the CLI configuration is written, with the span of each part.

use std::ops::Range;

use crate::workspace::outline::heredoc_length;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct SyntaxError {
    pub line: usize,
    /// It never quotes the text, which may hold credentials.
    pub reason: &'static str,
}

impl SyntaxError {
    pub fn at(text: &str, offset: usize, reason: &'static str) -> Self {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        Self { line, reason }
    }
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Kind {
    Text(String),
    /// A number, a bool or null.
    Word,
    List(Vec<Node>),
    Object(Vec<Item>),
}

#[derive(Debug)]
pub struct Item {
    pub name: String,
    /// Whether it has labels or an equals sign, which the CLI refuses on some blocks.
    pub is_decorated: bool,
    pub value: Node,
    pub span: Range<usize>,
    /// The end of the comma that follows, if one does.
    pub comma_end: Option<usize>,
}

impl Node {
    pub fn items(&self) -> &[Item] {
        match &self.kind {
            Kind::Object(items) => items,
            _ => &[],
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_))
    }

    /// The elements of a list, or else the node itself.
    pub fn each(&self) -> &[Node] {
        match &self.kind {
            Kind::List(nodes) => nodes,
            _ => std::slice::from_ref(self),
        }
    }
}

/// The CLI goes by the content, not by the file's name.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Reads a whole file as one object.
pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let mut parser = Parser { text, at: 0, is_json: is_json(text) };
    if let Some(at) = text.find('\0') {
        return Err(SyntaxError::at(text, at, "a NUL byte"));
    }
    let root = match parser.is_json {
        true => parser.value(0)?,
        false => Node { kind: Kind::Object(parser.items(0)?), span: 0..text.len() },
    };
    match parser.peek()? {
        None => Ok(root),
        Some(_) => Err(parser.error("expected the end of the file")),
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    is_json: bool,
}

impl<'a> Parser<'a> {
    fn error(&self, reason: &'static str) -> SyntaxError {
        SyntaxError::at(self.text, self.at, reason)
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Moves past white space and comments to the next character.
    fn peek(&mut self) -> Result<Option<char>, SyntaxError> {
        loop {
            let rest = self.rest().trim_start_matches([' ', '\t', '\r', '\n']);
            self.at = self.text.len() - rest.len();
            self.at += match rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] if !self.is_json => {
                    rest.find('\n').unwrap_or(rest.len())
                }
                [b'/', b'*', ..] if !self.is_json => {
                    4 + rest[2..].find("*/").ok_or_else(|| self.error("a comment is not closed"))?
                }
                _ => return Ok(rest.chars().next()),
            };
        }
    }

    fn take(&mut self, sign: char) -> Result<bool, SyntaxError> {
        let found = self.peek()? == Some(sign);
        self.at += usize::from(found);
        Ok(found)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Item>, SyntaxError> {
        let mut items: Vec<Item> = Vec::new();
        while !matches!(self.peek()?, None | Some('}')) {
            if self.is_json && items.last().is_some_and(|last| last.comma_end.is_none()) {
                return Err(self.error("expected a comma"));
            }
            items.push(self.item(depth)?);
        }
        Ok(items)
    }

    fn item(&mut self, depth: usize) -> Result<Item, SyntaxError> {
        let start = self.at;
        let name = self.key()?;
        let assigned = self.take(if self.is_json { ':' } else { '=' })?;
        let mut is_decorated = assigned && !self.is_json;
        while !assigned && (self.is_json || self.peek()? != Some('{')) {
            if self.is_json || self.key().is_err() {
                return Err(SyntaxError::at(self.text, start, "expected a value or a block"));
            }
            is_decorated = true;
        }
        let value = self.value(depth)?;
        let comma_end = self.take(',')?.then_some(self.at);
        Ok(Item { name, is_decorated, span: start..value.span.end, value, comma_end })
    }

    fn key(&mut self) -> Result<String, SyntaxError> {
        match self.peek()? {
            Some('"') => self.string(),
            Some(c) if !self.is_json && (c.is_alphabetic() || c == '_') => match self.word() {
                "true" | "false" => Err(self.error("expected a name")),
                word => Ok(word.into()),
            },
            Some('#' | '/') if self.is_json => Err(self.error("JSON cannot have comments")),
            _ => Err(self.error("expected a name")),
        }
    }

    fn word(&mut self) -> &'a str {
        let is_part = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let word = self.rest().split(|c| !is_part(c)).next().unwrap_or_default();
        self.at += word.len();
        word
    }

    fn value(&mut self, depth: usize) -> Result<Node, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(self.error("nested more than 64 levels deep"));
        }
        let first = self.peek()?;
        let start = self.at;
        let unclosed = |reason| SyntaxError::at(self.text, start, reason);
        let (block, list) = ("this block is not closed", "this list lacks a comma or its end");
        let text = self.text;
        let kind = match first {
            Some('"') => Kind::Text(self.string()?),
            Some('{') => {
                self.at += 1;
                let items = self.items(depth + 1)?;
                if !self.take('}')? {
                    return Err(SyntaxError::at(text, start, block));
                }
                Kind::Object(items)
            }
            Some('[') => {
                self.at += 1;
                let mut nodes = Vec::new();
                while !self.take(']')? {
                    nodes.push(self.value(depth + 1)?);
                    if !self.take(',')? && self.peek()? != Some(']') {
                        return Err(SyntaxError::at(text, start, list));
                    }
                }
                Kind::List(nodes)
            }
            Some('<') if !self.is_json => {
                let rest = self.rest();
                let length = heredoc_length(rest.as_bytes()).filter(|&it| it < rest.len());
                self.at += length.ok_or_else(|| unclosed("this heredoc is not closed"))?;
                Kind::Word
            }
            _ => match self.word() {
                "true" | "false" => Kind::Word,
                "null" if self.is_json => Kind::Word,
                word if is_number(word) => Kind::Word,
                _ => return Err(self.error("expected a value; a string needs double quotes")),
            },
        };
        Ok(Node { kind, span: start..self.at })
    }

    /// Inside `${...}`, HCL 1 takes everything as it stands, quotes and line ends too.
    fn string(&mut self) -> Result<String, SyntaxError> {
        let (mut value, mut braces) = (String::new(), 0_usize);
        let mut chars = self.rest()[1..].chars();
        loop {
            let c = chars.next().filter(|&c| c != '\n' || braces > 0);
            match c.ok_or_else(|| self.error("a string is not closed"))? {
                '"' if braces == 0 => break,
                '\\' => {
                    value.push(escape(&mut chars).ok_or_else(|| {
                        self.error("an invalid escape; write a backslash as \\\\")
                    })?)
                }
                c => {
                    match c {
                        '{' if braces > 0 || (value.ends_with('$') && !self.is_json) => braces += 1,
                        '}' => braces = braces.saturating_sub(1),
                        _ => {}
                    }
                    value.push(c);
                }
            }
        }
        let start = std::mem::replace(&mut self.at, self.text.len() - chars.as_str().len());
        if self.is_json {
            // Only a JSON reader joins surrogate pairs.
            return Ok(serde_json::from_str(&self.text[start..self.at]).unwrap_or(value));
        }
        Ok(value)
    }
}

fn is_number(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word);
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).is_ok(),
        None => !digits.starts_with(char::is_alphabetic) && digits.parse::<f64>().is_ok(),
    }
}

/// Go's escapes. The backslash has been read.
fn escape(chars: &mut std::str::Chars) -> Option<char> {
    let whole = chars.as_str();
    let (digits, radix) = match chars.next()? {
        'x' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0'..='7' => (0..3, 8),
        c => return "\x07\x08\x0c\n\r\t\x0b\\\"".chars().nth("abfnrtv\\\"".find(c)?),
    };
    let code = u32::from_str_radix(whole.get(digits.clone())?, radix).ok()?;
    *chars = whole[digits.end..].chars();
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// A string that reads the same in both forms.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("${", "$\\u007b")
}
