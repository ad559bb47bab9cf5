//! Finds where a crash is in the configuration that triage runs in.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::group::Group;
use super::module::{ConfigBlock, Module, is_configuration, normalised};
use super::occurrence::{ConfigLine, RootModule};
use super::retry::Run;
use crate::crash::{Kind, caller_in_provider, root_module};

/// Of one group. More would not be shown.
const MAX_LINES: usize = 20;

pub struct Checkout {
    here: PathBuf,
    /// The top of the repository, or else `here`.
    top: PathBuf,
    may_search: bool,
    modules: HashMap<PathBuf, Rc<Module>>,
    /// Those with configuration in them.
    folders: OnceCell<BTreeSet<PathBuf>>,
}

impl Checkout {
    /// `may_search` allows a walk of the whole repository, for a log that names no directory.
    pub fn around(here: &Path, may_search: bool) -> Self {
        let top = root_module::repository(here);
        Self {
            here: here.to_owned(),
            top: top.unwrap_or(here).to_owned(),
            may_search: may_search && top.is_some(),
            modules: HashMap::new(),
            folders: OnceCell::new(),
        }
    }

    /// A report names a type. If the module has one resource of that type, that is the one.
    pub(super) fn name_resources(&mut self, run: &mut Run) {
        let Some(folder) = run.root_module.as_ref().and_then(|root| self.folder_of(root)) else {
            return;
        };
        for resource in &mut run.resources {
            if let (None, Some(type_name)) = (&resource.address, &resource.type_name) {
                resource.address = self
                    .module(&folder)
                    .sole_address(type_name, resource.mode.is_none())
                    .map(str::to_owned);
            }
        }
    }

    /// `failed` are the addresses of the group's runs, for a log whose errors name none.
    pub(super) fn locate(&mut self, group: &mut Group, failed: &[&str]) {
        if let Some(found) = group.details.call.as_ref().and_then(|it| it.reproduction.as_ref()) {
            let line = found.is_of_own_build.then(|| self.line_of_source(group)).flatten();
            group.locations = Vec::from_iter(line);
            return;
        }
        let roots = &group.details.root_modules;
        let mut folders: Vec<_> = roots.iter().filter_map(|root| self.folder_of(root)).collect();
        if roots.is_empty() {
            folders.push(self.here.clone());
        }
        folders.dedup();
        let mut lines = BTreeSet::new();
        for (line, address) in group.details.lines.iter().take(MAX_LINES) {
            let found = self.resolve(line, address.as_deref(), &folders);
            let as_logged = || {
                let mut folders = roots.iter().map(|root| root.directory.as_str());
                let folder = folders.next().filter(|it| !it.starts_with(['/', '~'])).unwrap_or("");
                self.shown(&Path::new(folder).join(&line.file), line.line)
            };
            lines.extend(if found.is_empty() { vec![as_logged()] } else { found });
        }
        if lines.is_empty() {
            for folder in &folders {
                let module = self.module(folder);
                let blocks = blocks_of(group, failed, &module);
                group.is_location_in_doubt |= blocks.len() > 1;
                lines.extend(blocks.iter().map(|block| self.shown(&block.file, block.line)));
                if let Some(call) = &group.details.call
                    && let Some(type_name) = &call.type_name
                    && !group.details.root_modules.is_empty()
                    && let Some(address) =
                        module.sole_address(type_name, call.kind == Kind::Resource)
                {
                    group.details.addresses.insert(address.to_owned());
                }
            }
        }
        group.locations = lines.into_iter().take(MAX_LINES).collect();
    }

    /// The provider's own Go line. A trace gives a file by its import path, or where it was built.
    fn line_of_source(&self, group: &Group) -> Option<ConfigLine> {
        let frame = caller_in_provider(&group.details.trace).or(group.top())?;
        let parts = Vec::from_iter(frame.file.split('/').filter(|part| !part.is_empty()));
        let mut endings = (0..parts.len()).map(|start| parts[start..].join("/"));
        let in_checkout = |ending: String| {
            [&self.here, &self.top].map(|it| it.join(&ending)).into_iter().find(|it| it.is_file())
        };
        let file = endings.find_map(in_checkout).unwrap_or_else(|| {
            let repository = parts.iter().position(|part| part.starts_with("terraform-provider-"));
            repository
                .map_or_else(
                    || root_module::without_home(&frame.file).into_owned(),
                    |at| parts[at + 1..].join("/"),
                )
                .into()
        });
        Some(self.shown(&file, frame.line.into()))
    }

    /// A log gives a file from its root module, and often does not say which that is.
    fn resolve(
        &mut self,
        line: &ConfigLine,
        address: Option<&str>,
        folders: &[PathBuf],
    ) -> Vec<ConfigLine> {
        let found = self.resolve_in(line, address, folders);
        if !found.is_empty() || !self.may_search || address.is_none() {
            return found;
        }
        let all = self.folders.get_or_init(|| configured_folders(&self.top));
        let holds = |folder: &&PathBuf| folder.join(&line.file).is_file();
        let all: Vec<_> = all.iter().filter(holds).cloned().collect();
        let mut found = self.resolve_in(line, address, &all);
        found.sort();
        found.dedup();
        if found.len() == 1 { found } else { Vec::new() }
    }

    fn resolve_in(
        &mut self,
        line: &ConfigLine,
        address: Option<&str>,
        folders: &[PathBuf],
    ) -> Vec<ConfigLine> {
        let mut found = Vec::new();
        for folder in folders {
            let file = normalised(&folder.join(line.file.replace('\\', "/")));
            let module = self.module(folder);
            let address = address.filter(|address| !address.contains("provider["));
            found.extend(match address.map(|address| module.block_of(address)) {
                Some(Some(block)) if block.file == file => Some(self.shown(&file, line.line)),
                // A downloaded module is not in the repository, and its call is.
                Some(Some(call)) if call.type_name.is_none() => {
                    Some(self.shown(&call.file, call.line))
                }
                Some(_) if is_configuration(&file) => None,
                _ => file.is_file().then(|| self.shown(&file, line.line)),
            });
        }
        found
    }

    /// A report gives the directory from the repository's top, and terragrunt from where it ran.
    fn folder_of(&self, root: &RootModule) -> Option<PathBuf> {
        let folders = [&self.top, &self.here].map(|base| normalised(&base.join(&root.directory)));
        let is_here =
            || root.directory.strip_prefix("~/").is_some_and(|it| self.here.ends_with(it));
        folders
            .into_iter()
            .find(|folder| folder.is_dir())
            .or_else(|| is_here().then(|| self.here.clone()))
    }

    fn module(&mut self, folder: &Path) -> Rc<Module> {
        self.modules
            .entry(folder.to_owned())
            .or_insert_with(|| Rc::new(Module::read(folder)))
            .clone()
    }

    fn shown(&self, file: &Path, line: u64) -> ConfigLine {
        let file = normalised(file.strip_prefix(&self.top).unwrap_or(file));
        ConfigLine { file: file.to_string_lossy().replace('\\', "/"), line }
    }
}

/// The blocks in which the crash may have happened.
fn blocks_of<'a>(group: &Group, failed: &[&str], module: &'a Module) -> Vec<&'a ConfigBlock> {
    let details = &group.details;
    let mut addresses: Vec<&str> = details.addresses.iter().map(String::as_str).collect();
    let Some((call, type_name)) =
        details.call.as_ref().and_then(|call| Some((call, call.type_name.as_ref()?)))
    else {
        addresses.extend(failed.iter().filter(|_| details.addresses.is_empty()));
        let mut blocks: Vec<_> = addresses.iter().filter_map(|it| module.block_of(it)).collect();
        blocks.dedup_by_key(|block| &block.address);
        return blocks;
    };
    let mut blocks: Vec<_> = module.of_type(type_name, call.kind == Kind::Resource).collect();
    let suspect = call.suspects.first().and_then(|suspect| suspect.path.names().next());
    let has_suspect =
        |block: &&ConfigBlock| block.names.iter().any(|name| Some(&**name) == suspect);
    if blocks.iter().any(has_suspect) {
        blocks.retain(has_suspect);
    }
    blocks
}

fn configured_folders(top: &Path) -> BTreeSet<PathBuf> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = walkdir::WalkDir::new(top).into_iter();
    let files = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)).flatten();
    let files = files.filter(|entry| is_configuration(entry.path()));
    files.filter_map(|entry| entry.path().parent().map(Path::to_owned)).collect()
}
