//! The blocks of a root module in the checkout, and of the local modules that it calls.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::address::without_keys;
use crate::workspace::{outline, small_file};

/// Module calls that are followed. Calls may form a circle.
const MAX_CALLS: usize = 1000;
const MAX_DEPTH: usize = 16;

pub(super) struct ConfigBlock {
    /// Such as `module.net.aws_subnet.a`, or `module.net` for the call itself.
    pub address: String,
    /// None for a module call.
    pub type_name: Option<String>,
    pub is_managed: bool,
    pub file: PathBuf,
    pub line: u64,
    /// Neither it nor a call above it has `count` or `for_each`, so `address` is its instance's.
    pub is_single: bool,
    /// Those of its attributes and nested blocks.
    pub names: Vec<String>,
}

#[derive(Default)]
pub(super) struct Module {
    pub blocks: Vec<ConfigBlock>,
    /// It has JSON files, or calls a module that is not in the checkout.
    pub has_unread_parts: bool,
    calls: usize,
}

impl Module {
    pub fn read(root: &Path) -> Self {
        let mut module = Self::default();
        module.add_folder(root, "", true, 0);
        module
    }

    /// The instance's own block, or else the call of the module that holds it.
    pub fn block_of(&self, address: &str) -> Option<&ConfigBlock> {
        let address = without_keys(address);
        let holds = |block: &&ConfigBlock| {
            address
                .strip_prefix(&block.address)
                .is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        self.blocks.iter().filter(holds).max_by_key(|block| block.address.len())
    }

    pub fn of_type<'a>(
        &'a self,
        name: &str,
        is_managed: bool,
    ) -> impl Iterator<Item = &'a ConfigBlock> {
        let fits = move |it: &&ConfigBlock| {
            it.type_name.as_deref() == Some(name) && it.is_managed == is_managed
        };
        self.blocks.iter().filter(fits)
    }

    /// The address of the only instance that a type can have.
    pub fn sole_address(&self, type_name: &str, is_managed: bool) -> Option<&str> {
        let mut blocks = self.of_type(type_name, is_managed);
        let block = blocks.next().filter(|block| block.is_single && !self.has_unread_parts)?;
        blocks.next().is_none().then_some(&block.address)
    }

    fn add_folder(&mut self, folder: &Path, path: &str, is_single: bool, depth: usize) {
        self.calls += 1;
        let entries =
            fs::read_dir(folder).ok().filter(|_| self.calls < MAX_CALLS && depth < MAX_DEPTH);
        self.has_unread_parts |= entries.is_none();
        let mut files: Vec<_> =
            entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
        files.sort();
        for file in files {
            if is_configuration(&file) {
                self.add_file(&file, path, is_single, depth);
            } else if file.extension().is_some_and(|it| it == "json") {
                self.has_unread_parts |= is_configuration(&file.with_extension(""));
            }
        }
    }

    fn add_file(&mut self, file: &Path, path: &str, is_single: bool, depth: usize) {
        let text = small_file::text(file);
        let (mut line, mut counted) = (1, 0);
        for item in outline::items(&text).filter(|item| item.is_block) {
            let (name, type_name) = match item.names[..] {
                ["resource", kind, name] => (format!("{kind}.{name}"), Some(kind)),
                [mode @ ("data" | "ephemeral"), kind, name] => {
                    (format!("{mode}.{kind}.{name}"), Some(kind))
                }
                ["module", name] => (format!("module.{name}"), None),
                _ => continue,
            };
            line += text[counted..item.span.start].matches('\n').count() as u64;
            counted = item.span.start;
            let names =
                item.items().filter_map(|inner| inner.names.last().map(|&it| it.to_owned()));
            let names: Vec<_> = names.collect();
            let is_single = is_single && !names.iter().any(|it| it == "count" || it == "for_each");
            let address = format!("{path}{name}");
            if type_name.is_none() {
                let source = item.attribute("source").and_then(outline::literal);
                match source.filter(|it| it.starts_with("./") || it.starts_with("../")) {
                    Some(source) => {
                        let folder = normalised(&file.with_file_name(source));
                        self.add_folder(&folder, &format!("{address}."), is_single, depth + 1);
                    }
                    None => self.has_unread_parts = true,
                }
            }
            let (type_name, is_managed) =
                (type_name.map(str::to_owned), item.names[0] == "resource");
            self.blocks.push(ConfigBlock {
                address,
                type_name,
                is_managed,
                file: file.to_owned(),
                line,
                is_single,
                names,
            });
        }
    }
}

pub(super) fn is_configuration(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "tf" || extension == "tofu")
        && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
}

/// Without `.` and `..`, as the CLIs join a module's source to its caller's folder.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}
