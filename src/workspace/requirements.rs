//! What the whole configuration asks of its providers' versions.
//!
//! Test files are not read: no CLI holds the lock file to them outside `init`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::outline;
use super::source::{Flavor, Source};
use super::version::{Term, Version};

const RESOURCE_KINDS: [&str; 4] = ["resource", "data", "ephemeral", "action"];

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub source: Source,
    /// Empty if any version will do.
    pub constraint: String,
    pub file: PathBuf,
}

impl Requirement {
    /// A term that cannot be read is the CLI's to report, and counts as met.
    pub fn allows(&self, version: &Version) -> bool {
        self.constraint.split(',').filter_map(Term::parse).all(|term| term.allows(version))
    }

    /// Whether it may ask for exactly this version, which is the only way to get a prerelease.
    pub fn names(&self, version: &Version) -> bool {
        let mut terms = self.constraint.split(',').filter(|term| !term.trim().is_empty());
        terms.any(|term| Term::parse(term).is_none_or(|term| term.names(version)))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Only what can carry a constraint, which spares most files a closer look.
    Declared,
    /// Also the providers that resources and `provider` blocks imply.
    Implied,
}

/// Reads the root module and the installed modules that it calls, each folder once.
pub fn read(flavor: Flavor, root: &Path, data_dir: &Path, scope: Scope) -> Vec<Requirement> {
    let installed = installed_modules(data_dir);
    let mut calls_by_folder = HashMap::new();
    let mut requirements = Vec::new();
    let mut pending = vec![(String::new(), root.to_owned())];
    while let Some((prefix, folder)) = pending.pop() {
        let calls = calls_by_folder.entry(folder).or_insert_with_key(|folder| {
            let module = Module::read(flavor, folder, scope);
            requirements.extend(module.requirements(flavor));
            module.calls
        });
        // The manifest alone will not do: it keeps modules that are no longer called.
        for call in calls.iter() {
            let key = format!("{prefix}{call}");
            pending.extend(installed.get(&key).map(|folder| (key + ".", root.join(folder))));
        }
    }
    requirements
}

/// Whether the word is anywhere in the root module or in an installed one.
pub fn mentions(flavor: Flavor, root: &Path, data_dir: &Path, word: &str) -> bool {
    every_file(flavor, root, data_dir).any(|file| {
        memchr::memmem::find(&fs::read(file).unwrap_or_default(), word.as_bytes()).is_some()
    })
}

/// Whether a resource of this type has `replace_triggered_by`, in any of those modules.
pub fn has_trigger(flavor: Flavor, root: &Path, data_dir: &Path, type_name: &str) -> bool {
    const TRIGGER: &str = "replace_triggered_by";
    every_file(flavor, root, data_dir).any(|file| {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        if file.extension().is_some_and(|extension| extension == "json") {
            return text.contains(TRIGGER) && text.contains(&format!("\"{type_name}\""));
        }
        let blocks =
            outline::items(&text).filter(|it| it.names.starts_with(&["resource", type_name]));
        let mut settings = blocks.flat_map(|block| block.items());
        settings.any(|it| it.names == ["lifecycle"] && it.attribute(TRIGGER).is_some())
    })
}

fn every_file(flavor: Flavor, root: &Path, data_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let installed = installed_modules(data_dir).into_values().map(|folder| root.join(folder));
    let folders = BTreeSet::from_iter(installed.chain([root.to_owned()]));
    folders.into_iter().flat_map(move |folder| files(flavor, &folder))
}

/// About how many provider configurations the root module has, in all or of one local name.
/// A `for_each` counts as ten.
pub fn provider_blocks(flavor: Flavor, root: &Path, name: Option<&str>) -> usize {
    let names = Vec::from_iter(["provider"].into_iter().chain(name));
    let count = |file: PathBuf| -> usize {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        if file.extension().is_some_and(|extension| extension == "json") {
            return text.matches("\"alias\"").count();
        }
        let blocks = outline::items(&text).filter(|it| it.is_block && it.names.starts_with(&names));
        blocks.map(|block| if block.attribute("for_each").is_some() { 10 } else { 1 }).sum()
    };
    files(flavor, root).into_iter().map(count).sum()
}

/// Whether either CLI finds configuration files in the folder.
pub fn has_module(folder: &Path) -> bool {
    !files(Flavor::OpenTofu, folder).is_empty()
}

fn installed_modules(data_dir: &Path) -> HashMap<String, PathBuf> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Vec<Record>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Record {
        key: String,
        dir: PathBuf,
    }
    let bytes = fs::read(data_dir.join("modules/modules.json")).unwrap_or_default();
    let manifest: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
    manifest.modules.into_iter().map(|record| (record.key, record.dir)).collect()
}

/// A module's files in the order in which they apply: override files last.
fn files(flavor: Flavor, folder: &Path) -> Vec<PathBuf> {
    let mut chosen = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let plain = name.strip_suffix(".json").unwrap_or(&name);
        let Some((stem, extension)) = plain.rsplit_once('.') else { continue };
        let is_tofu = extension == "tofu" && flavor == Flavor::OpenTofu;
        if name.starts_with('.') || !(is_tofu || extension == "tf") {
            continue;
        }
        let is_override = stem == "override" || stem.ends_with("_override");
        let slot = (is_override, format!("{stem}.tf{}", &name[plain.len()..]));
        // `x.tofu` hides `x.tf`.
        if is_tofu || !chosen.contains_key(&slot) {
            chosen.insert(slot, entry.path());
        }
    }
    chosen.into_values().collect()
}

/// Later declarations replace earlier ones, which is what override files do.
#[derive(Default)]
struct Module {
    /// `required_providers`, by local name.
    required: BTreeMap<String, Declaration>,
    /// The `version` of `provider` blocks, by local name and alias.
    configured: BTreeMap<(String, String), Declaration>,
    /// The local names that resources and `provider` blocks refer to.
    used: BTreeSet<String>,
    calls: BTreeSet<String>,
}

struct Declaration {
    /// `None` if it is written in a way that we cannot read.
    source: Option<String>,
    constraint: String,
    file: PathBuf,
}

impl Module {
    fn read(flavor: Flavor, folder: &Path, scope: Scope) -> Self {
        let mut module = Self::default();
        for file in files(flavor, folder) {
            let bytes = fs::read(&file).unwrap_or_default();
            let mentions = |word: &str| memchr::memmem::find(&bytes, word.as_bytes()).is_some();
            if scope == Scope::Declared && !mentions("provider") && !mentions("module") {
                continue;
            }
            if file.extension().is_some_and(|extension| extension == "json") {
                module.add_json(&serde_json::from_slice(&bytes).unwrap_or_default(), &file);
            } else {
                module.add_hcl(&String::from_utf8_lossy(&bytes), &file);
            }
        }
        if scope == Scope::Implied {
            for name in std::mem::take(&mut module.used) {
                let implied = Declaration::new(Some(&name), None, folder);
                module.required.entry(name).or_insert(implied);
            }
        }
        module
    }

    fn add_hcl(&mut self, text: &str, file: &Path) {
        for block in outline::items(text) {
            let literal = |name| block.attribute(name).and_then(outline::literal);
            match block.names[..] {
                ["module", name] => drop(self.calls.insert(name.into())),
                ["provider", name] => self.configure(
                    name,
                    literal("alias"),
                    block.attribute("version").map(constraint),
                    file,
                ),
                [kind, type_name, _] if RESOURCE_KINDS.contains(&kind) => {
                    self.refer(block.attribute("provider"), type_name);
                }
                ["terraform"] => {
                    let lists = block.items().filter(|item| item.names == ["required_providers"]);
                    for entry in lists.flat_map(|list| list.items()) {
                        let [name] = entry.names[..] else { continue };
                        let source = entry.attribute("source").map_or(Some(name), outline::literal);
                        let shorthand = Some(entry.value).filter(|it| !it.starts_with('{'));
                        let version = entry.attribute("version").or(shorthand).map(constraint);
                        self.require(name, source, version, file);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_json(&mut self, root: &Value, file: &Path) {
        let within = |name| move |(key, value)| if key == name { members(value) } else { vec![] };
        let blocks = |name| members(root).into_iter().flat_map(within(name));
        self.calls.extend(blocks("module").map(|(name, _)| name.to_owned()));
        for (name, bodies) in blocks("provider") {
            for body in each(bodies) {
                self.configure(name, body["alias"].as_str(), body["version"].as_str(), file);
            }
        }
        for (type_name, named) in RESOURCE_KINDS.into_iter().flat_map(blocks) {
            for (_, body) in members(named) {
                self.refer(body["provider"].as_str(), type_name);
            }
        }
        for (name, entry) in blocks("terraform").flat_map(within("required_providers")) {
            let version = entry.get("version").unwrap_or(entry).as_str();
            self.require(name, entry["source"].as_str().or(Some(name)), version, file);
        }
    }

    fn refer(&mut self, provider: Option<&str>, type_name: &str) {
        let name = provider.and_then(|it| it.split('.').next()).or(type_name.split('_').next());
        self.used.extend(name.map(|name| name.trim_matches('"').into()));
    }

    fn require(&mut self, name: &str, source: Option<&str>, version: Option<&str>, file: &Path) {
        self.required.insert(name.into(), Declaration::new(source, version, file));
    }

    fn configure(&mut self, name: &str, alias: Option<&str>, version: Option<&str>, file: &Path) {
        self.used.insert(name.into());
        if version.is_some() {
            let key = (name.into(), alias.unwrap_or_default().into());
            self.configured.insert(key, Declaration::new(Some(name), version, file));
        }
    }

    fn requirements(&self, flavor: Flavor) -> impl Iterator<Item = Requirement> {
        let configured = self.configured.iter().map(|((name, _), declaration)| (name, declaration));
        self.required.iter().chain(configured).filter_map(move |(name, declaration)| {
            let source = self.required.get(name).unwrap_or(declaration).source.as_ref()?;
            Some(Requirement {
                source: Source::parse(source, flavor).ok()?,
                constraint: declaration.constraint.clone(),
                file: declaration.file.clone(),
            })
        })
    }
}

impl Declaration {
    fn new(source: Option<&str>, version: Option<&str>, file: &Path) -> Self {
        let constraint = version.unwrap_or_default().into();
        Self { source: source.map(Into::into), constraint, file: file.into() }
    }
}

/// An expression that is not a plain literal stays as it is written, and so cannot be read.
fn constraint(expression: &str) -> &str {
    outline::literal(expression).unwrap_or(expression)
}

/// In HCL's JSON form, a list of objects may stand wherever an object may.
fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn members(value: &Value) -> Vec<(&str, &Value)> {
    let objects = each(value).iter().filter_map(Value::as_object);
    objects.flatten().map(|(name, value)| (name.as_str(), value)).collect()
}
