//! One file of the CLI configuration, and what it says about installing providers.

use std::path::Path;

use super::syntax::{self, Item, Kind, Node, SyntaxError};
use crate::workspace::own_override;

pub const INSTALLATION: &str = "provider_installation";
pub const OVERRIDES: &str = "dev_overrides";

pub struct Document {
    pub text: String,
    pub root: Node,
}

impl Document {
    pub fn parse(text: String) -> Result<Self, SyntaxError> {
        Ok(Self { root: syntax::parse(&text)?, text })
    }

    pub fn is_json(&self) -> bool {
        syntax::is_json(&self.text)
    }

    /// The `provider_installation` block, and its body.
    pub fn installation(&self) -> Option<(&Item, &Node)> {
        let item = self.root.items().iter().find(|item| item.name == INSTALLATION)?;
        Some((item, item.value.each().first().filter(|body| body.is_object())?))
    }

    /// The blocks inside `provider_installation`.
    pub fn methods(&self) -> &[Item] {
        self.installation().map_or(&[], |(_, body)| body.items())
    }

    /// The `dev_overrides` blocks that count: those before the first other method.
    pub fn override_blocks(&self) -> impl Iterator<Item = &Item> {
        self.methods().iter().take_while(|item| item.name == OVERRIDES)
    }

    /// The source and folder of each override that counts, as written.
    pub fn overrides(&self) -> impl Iterator<Item = (&str, &str)> {
        let blocks = self.override_blocks().filter(|block| !block.is_decorated);
        blocks.flat_map(entries).filter_map(|entry| Some((&*entry.name, entry.value.text()?)))
    }

    /// The entries that `install` wrote, wherever the user has moved them.
    pub fn own_entries(&self) -> impl Iterator<Item = &Item> {
        self.methods().iter().flat_map(entries).filter(|entry| is_own_entry(entry))
    }

    /// Whether the `provider_installation` block is one that `install` wrote, with no method or
    /// override of the user's in it.
    pub fn has_own_installation(&self) -> bool {
        let has_path = |method: &Item, is_wanted: fn(&str) -> bool| {
            entries(method).filter_map(|entry| entry.value.text()).any(is_wanted)
        };
        let is_own_mirror = |it: &Item| has_path(it, |path| own_override::is_mirror(path.as_ref()));
        let is_own = |it: &Item| {
            is_own_block(it)
                || is_own_mirror(it)
                || has_path(it, |path| path.ends_with(own_override::UNLINKED_MIRROR_END))
                || it.name == "direct"
        };
        self.methods().iter().any(is_own_mirror) && self.methods().iter().all(is_own)
    }

    /// The patterns that the methods exclude.
    pub fn exclusions(&self) -> Vec<String> {
        let settings = self.methods().iter().flat_map(entries);
        let patterns = settings.filter(|it| it.name == "exclude").flat_map(|it| it.value.each());
        patterns.filter_map(|pattern| Some(pattern.text()?.into())).collect()
    }

    /// A top-level item in the native syntax, whichever the file is written in.
    pub fn to_hcl(&self, item: &Item) -> String {
        match self.is_json() {
            true => self.json_to_hcl(&syntax::quote(&item.name), &item.value, 0),
            false => format!("{}\n", &self.text[item.span.clone()]),
        }
    }

    /// As the CLI does, reads a list of objects as repeated blocks, and at the top level an object
    /// of objects as labelled blocks.
    fn json_to_hcl(&self, keys: &str, node: &Node, depth: usize) -> String {
        let scalar = |node: &Node| match node.text() {
            Some(text) => syntax::quote(text),
            None => self.text[node.span.clone()].replace("null", "\"\""),
        };
        let members = |prefix: &str, depth| -> String {
            let key = |item: &Item| format!("{prefix}{}", syntax::quote(&item.name));
            node.items().iter().map(|it| self.json_to_hcl(&key(it), &it.value, depth)).collect()
        };
        match &node.kind {
            Kind::List(nodes) if !nodes.is_empty() && nodes.iter().all(Node::is_object) => {
                nodes.iter().map(|node| self.json_to_hcl(keys, node, depth)).collect()
            }
            Kind::List(nodes) => {
                format!("{keys} = [{}]\n", Vec::from_iter(nodes.iter().map(scalar)).join(", "))
            }
            Kind::Object(items)
                if depth == 0
                    && !items.is_empty()
                    && items.iter().all(|it| it.value.is_object()) =>
            {
                members(&format!("{keys} "), 0)
            }
            Kind::Object(_) => format!("{keys} {{\n{}}}\n", members("", depth + 1)),
            Kind::Text(_) | Kind::Word => format!("{keys} = {}\n", scalar(node)),
        }
    }
}

/// The attributes of a block. In JSON a block may be a list of objects.
pub fn entries(block: &Item) -> impl Iterator<Item = &Item> {
    block.value.each().iter().flat_map(Node::items)
}

pub fn is_own_block(block: &Item) -> bool {
    entries(block).next().is_some() && entries(block).all(is_own_entry)
}

fn is_own_entry(entry: &Item) -> bool {
    entry.value.text().is_some_and(|folder| own_override::is_override(Path::new(folder)))
}
