//! Adds tfbrace's overrides to a configuration file, and takes them out again.
//!
//! Adding inserts one run of text and changes nothing else, so removing restores every byte. The
//! overrides get a `dev_overrides` block of their own after the user's. The CLI lets the later
//! entry win, and the user's own stays for tfbrace to find.

use std::collections::BTreeMap;

use crate::workspace::config::document::{Document, INSTALLATION, OVERRIDES, is_own_block};
use crate::workspace::config::syntax::{Item, SyntaxError, quote};

const INDENT: &str = "  ";
const NOTE: &str = "# Added by `tfbrace install`. `tfbrace uninstall --all` takes it out.";

/// Folders by source.
pub type Entries = BTreeMap<String, String>;

/// What stands in for the CLI's default methods, which any `provider_installation` turns off.
#[derive(Default)]
pub struct Methods {
    pub mirrors: Vec<MirrorMethod>,
    /// The sources that the registry is not asked for.
    pub exclude: Vec<String>,
}

pub struct MirrorMethod {
    pub path: String,
    /// The folder that the path leads to.
    pub target: String,
    /// The sources that it is searched for, if not all.
    pub include: Vec<String>,
}

/// The file with the overrides in it, and the text that was inserted.
pub fn add(
    document: &Document,
    entries: &Entries,
    methods: &Methods,
) -> Result<(Document, String), SyntaxError> {
    let (text, is_json) = (&document.text, document.is_json());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let named = document.root.items().iter().find(|item| item.name == INSTALLATION);
    let (block, depth, parent, after) = match (named, document.installation()) {
        (None, _) => (Block::installation(entries, methods), 0, &document.root, None),
        (_, Some((item, body))) if !item.is_decorated => {
            (Block::overrides(entries), 1, body, document.override_blocks().last())
        }
        (Some(item), _) => {
            let reason = "`provider_installation` must be a block, without labels or `=`";
            return Err(SyntaxError::at(text, item.span.start, reason));
        }
    };
    let lines = block.lines(is_json, true);
    let indent = INDENT.repeat(depth + usize::from(is_json));
    let item = lines.join(&format!("{newline}{indent}"));
    let mut inserted = format!("{}{item}", lead(is_json, depth, newline));
    let mut at = after.map_or(parent.span.start + 1, |it| it.comma_end.unwrap_or(it.span.end));
    if is_json {
        match after {
            Some(item) if item.comma_end.is_none() => inserted.insert(0, ','),
            _ if parent.items().is_empty() => {}
            _ => inserted.push(','),
        }
    } else if text.is_empty() {
        (at, inserted) = (0, format!("{item}{newline}"));
    } else if depth == 0 {
        at = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).len();
    } else if let Some(rest) = text[at..].lines().next()
        && (rest.trim().is_empty() || ["#", "//"].iter().any(|it| rest.trim().starts_with(it)))
    {
        // A comment stays with its line.
        at += rest.len();
    }
    let edited = Document::parse(format!("{}{inserted}{}", &text[..at], &text[at..]))?;
    Ok((edited, lines.join("\n")))
}

/// A block to be written in either form.
struct Block {
    name: &'static str,
    /// Names and values, which read the same in both forms.
    attributes: Vec<(String, String)>,
    blocks: Vec<Block>,
    comment: Option<String>,
}

impl Block {
    fn new(name: &'static str, attributes: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { name, attributes: attributes.into_iter().collect(), blocks: vec![], comment: None }
    }

    fn overrides(entries: &Entries) -> Self {
        Self::new(OVERRIDES, entries.iter().map(|(source, folder)| (quote(source), quote(folder))))
    }

    fn installation(entries: &Entries, methods: &Methods) -> Self {
        let mut blocks = vec![Self::overrides(entries)];
        let list = |name, sources: &[String]| {
            let sources = Vec::from_iter(sources.iter().map(|source| quote(source)));
            (!sources.is_empty()).then(|| (quote(name), format!("[{}]", sources.join(", "))))
        };
        blocks.extend(methods.mirrors.iter().map(|MirrorMethod { path, target, include }| {
            let settings =
                [(quote("path"), quote(path))].into_iter().chain(list("include", include));
            let comment = Some(format!("# {}", target.escape_debug()));
            Self { comment, ..Self::new("filesystem_mirror", settings) }
        }));
        blocks.push(Self::new("direct", list("exclude", &methods.exclude)));
        Self { blocks, ..Self::new(INSTALLATION, []) }
    }

    /// In JSON each block is a list of one object. The CLI would take a bare object of objects
    /// for labels.
    fn lines(&self, is_json: bool, is_outermost: bool) -> Vec<String> {
        let attributes = self.attributes.iter().map(|(name, value)| match is_json {
            true => vec![format!("{name}: {value}")],
            false if self.name == OVERRIDES => vec![format!("{name} = {value}")],
            false => vec![format!("{} = {value}", name.trim_matches('"'))],
        });
        let blocks = self.blocks.iter().map(|block| block.lines(is_json, false));
        let parts = Vec::from_iter(attributes.chain(blocks).map(|lines| lines.join("\n")));
        let comment = self.comment.as_deref().or(is_outermost.then_some(NOTE));
        let (open, separator, close) = match is_json {
            true => (format!("{}: [{{", quote(self.name)), ",\n", "}]"),
            false => (format!("{} {{", self.name), "\n", "}"),
        };
        if parts.is_empty() {
            return vec![open + close];
        }
        let body = parts.join(separator);
        let body = comment.filter(|_| !is_json).into_iter().chain(body.lines());
        [open]
            .into_iter()
            .chain(body.map(|line| format!("{INDENT}{line}")))
            .chain([close.into()])
            .collect()
    }
}

/// The file without anything that [`add`] put there. What the user wrote inside it is kept.
pub fn remove(document: &Document) -> Result<Document, SyntaxError> {
    let mut document = Document::parse(document.text.clone())?;
    while let Some((item, depth)) = next_to_remove(&document) {
        document = cut(&document, item, depth)?;
    }
    Ok(document)
}

/// The file without tfbrace's override for one source, as that is written.
pub fn remove_entry(document: &Document, source: &str) -> Result<Document, SyntaxError> {
    match document.own_entries().find(|entry| entry.name == source) {
        Some(entry) => cut(document, entry, 2),
        None => Document::parse(document.text.clone()),
    }
}

/// The largest part that is wholly tfbrace's, and its depth.
fn next_to_remove(document: &Document) -> Option<(&Item, usize)> {
    if document.has_own_installation() {
        return Some((document.installation()?.0, 0));
    }
    let block = document.methods().iter().find(|block| is_own_block(block));
    block.map(|block| (block, 1)).or_else(|| Some((document.own_entries().next()?, 2)))
}

/// What goes before an inserted item.
fn lead(is_json: bool, depth: usize, newline: &str) -> String {
    match (is_json, depth) {
        (false, 0) => newline.repeat(2),
        _ => format!("{newline}{}", INDENT.repeat(depth + usize::from(is_json))),
    }
}

/// Outside a comment, and between two items, this character is a syntax error.
fn is_in_line_comment(text: &str, end_of_line: usize) -> bool {
    Document::parse(format!("{}@{}", &text[..end_of_line], &text[end_of_line..])).is_ok()
}

fn cut(document: &Document, item: &Item, depth: usize) -> Result<Document, SyntaxError> {
    let text = &document.text;
    let mut before = &text[..item.span.start];
    let mut after = &text[item.comma_end.unwrap_or(item.span.end)..];
    let sample = if depth < 2 { &text[item.span.clone()] } else { text };
    let newline = if sample.contains("\r\n") { "\r\n" } else { "\n" };
    let joins_a_comment = |above: &str| {
        let follows = after.lines().next().is_some_and(|rest| !rest.trim().is_empty());
        follows && is_in_line_comment(text, above.len())
    };
    match before.strip_suffix(&lead(document.is_json(), depth, newline)) {
        Some(above) if !joins_a_comment(above) => before = above,
        _ if before.is_empty() => after = after.strip_prefix(newline).unwrap_or(after),
        _ => {}
    }
    if document.is_json() && item.comma_end.is_none() {
        before = before.trim_end().strip_suffix(',').unwrap_or(before);
    }
    Document::parse(format!("{before}{after}"))
}
