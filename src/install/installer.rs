//! Works out the edits of `install` and `uninstall`, and then makes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::edit::{self, Entries, Methods, MirrorMethod};
use super::mirrors::{self, Mirror};
use super::store::{self, EditedFiles, Store};
use crate::environment::Environment;
use crate::platform;
use crate::workspace::config::{Config, ConfigFile, FileError};
use crate::workspace::own_override::{self, Record};
use crate::workspace::{Flavor, InvalidSource, Source, small_file};

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{0}. Nothing was changed")]
    File(FileError),
    #[error(transparent)]
    Source(#[from] InvalidSource),
    #[error("{0} is part of the CLI and cannot be guarded. Name a provider that `init` installs")]
    BuiltIn(String),
    #[error("there is no home directory to keep the overrides in. Set {}", platform::HOME_VARIABLE)]
    NoHome,
    #[error("the CLI cannot be pointed at {}. Set {} to a folder with a UTF-8 name and no `$`", .0.display(), platform::DATA_VARIABLE)]
    OddFolder(PathBuf),
    #[error("{} is not a provider's executable. Give `--binary` the path of one", .0.display())]
    NotAProvider(PathBuf),
    #[error("{0}. Run `tfbrace install` again")]
    Shadows(String),
    #[error("cannot write {}: {error}. Check its folder's permissions and that no program has it open, or use `tfbrace run`, which needs no set-up", path.display())]
    Write { path: PathBuf, error: io::Error },
}

/// Not derived, since the error would then be printed a second time, as the cause.
impl From<FileError> for InstallError {
    fn from(error: FileError) -> Self {
        Self::File(error)
    }
}

pub struct Installer {
    env: Environment,
    dir: PathBuf,
    store: Store,
    /// Held, where the system allows, so that two commands do not undo each other's edits.
    _lock: Option<fs::File>,
}

/// Edits that have not been made yet.
#[derive(Default)]
pub struct Edits {
    pub changes: Vec<FileEdit>,
    /// What the user should know, a sentence each.
    pub notes: Vec<String>,
    records: Vec<Record>,
}

/// The edit of one file.
pub struct FileEdit {
    /// The providers that are added or removed.
    pub sources: BTreeSet<String>,
    /// All that tfbrace then has in the file.
    pub block: String,
    file: ConfigFile,
    text: String,
}

impl FileEdit {
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn is_needed(&self) -> bool {
        self.text != self.file.text() || self.file.original.had_mark
    }
}

impl Installer {
    /// `dir` is the current directory.
    pub fn open(env: &Environment, dir: &Path) -> Result<Self, InstallError> {
        let store = Store::locate(env).ok_or(InstallError::NoHome)?;
        let _lock = platform::home(env).and_then(|home| platform::lock_folder(&home).ok());
        Ok(Self { env: env.clone(), dir: dir.into(), store, _lock })
    }

    fn config(&self, flavor: Flavor) -> Config {
        Config::load(flavor, &self.env, &self.dir)
    }

    fn mirrors(&self) -> Vec<Mirror> {
        mirrors::implied(&self.env, &self.dir, &self.store)
    }

    /// Guards `sources` for each of `flavors`. `tfbrace` is where this program is to be found.
    pub fn edits_to_install(
        &self,
        sources: &[String],
        flavors: &[Flavor],
        tfbrace: &Path,
        binary: Option<&Path>,
    ) -> Result<Edits, InstallError> {
        if let Some(binary) =
            binary.filter(|it| which::which(it).is_err() || own_override::is_tfbrace(it))
        {
            return Err(InstallError::NotAProvider(binary.into()));
        }
        let mut edits = Edits::default();
        let mut wanted: BTreeMap<PathBuf, (ConfigFile, BTreeSet<String>)> = BTreeMap::new();
        for &flavor in flavors {
            let keys = keys(sources, flavor, flavors)?;
            if keys.is_empty() {
                continue;
            }
            let mut file = self.target(flavor)?;
            if let Some(hidden) = self.hidden_by(&file) {
                let (hidden, new) = (hidden.display(), file.path.display());
                let reason = format!(
                    "creating {new} for Terraform would make OpenTofu stop reading {hidden}. \
                     First move that file to ~/{}",
                    platform::TOFU_FILE
                );
                if flavors == [flavor] {
                    return Err(InstallError::Shadows(reason));
                }
                edits.notes.push(format!("Terraform is not guarded: {reason}."));
                continue;
            }
            // Once Terraform's file exists, OpenTofu reads it unless it has its own.
            if file.original.was_absent
                && let Some((shared, _)) = wanted.values().find(|(it, _)| it.original.was_absent)
            {
                file = ConfigFile::read(&shared.path)?;
            }
            let real = platform::follow_links(&file.path);
            wanted.entry(real).or_insert((file, BTreeSet::new())).1.extend(keys);
        }

        for (file, sources) in wanted.into_values() {
            // The others are made again too, which mends them if tfbrace has moved.
            let mut binaries =
                BTreeMap::from_iter(file.own_entries().into_iter().filter_map(|(key, folder)| {
                    let key =
                        Source::parse(&key, Flavor::Terraform).ok().map(|_| key.to_lowercase())?;
                    Some((key, Record::read(Path::new(&folder)).and_then(|record| record.binary)))
                }));
            binaries.extend(sources.iter().map(|key| (key.clone(), binary.map(Into::into))));
            let mut entries = Entries::new();
            for (key, binary) in binaries {
                let record = Record::new(key.clone(), tfbrace.into(), binary);
                entries.insert(key, override_path(&self.store.folder(&record))?);
                edits.records.push(record);
            }
            if file.original.had_mark {
                edits.notes.push(format!(
                    "The CLI ignores a file with a byte order mark, so {} is saved without its own \
                     until `tfbrace uninstall`.",
                    file.path.display()
                ));
            }
            edits.changes.push(self.change(file, sources, &entries)?);
        }
        Ok(edits)
    }

    /// Removes `sources` for both CLIs, or with `None` everything from every file ever edited.
    pub fn edits_to_uninstall(&self, sources: Option<&[String]>) -> Result<Edits, InstallError> {
        let short = |text: &String| Source::parse(text, Flavor::Terraform).map(|it| it.short());
        let sources: Option<Vec<_>> =
            sources.map(|it| it.iter().map(short).collect()).transpose()?;
        let mut edits = Edits::default();
        for (path, _) in self.edited_files(sources.is_none()) {
            let file = ConfigFile::read(&path)?;
            let (gone, kept): (Entries, Entries) =
                file.own_entries().into_iter().partition(|(key, _)| {
                    sources.as_ref().is_none_or(|it| short(key).is_ok_and(|key| it.contains(&key)))
                });
            if !gone.is_empty() {
                edits.changes.push(self.change(file, gone.into_keys().collect(), &kept)?);
            }
        }
        Ok(edits)
    }

    /// What a file names is made before the file is written, and deleted only after.
    pub fn commit(&self, edits: &Edits) -> Result<(), InstallError> {
        if edits.changes.is_empty() {
            return Ok(());
        }
        let failed = |path: &Path| {
            let path = path.to_owned();
            move |error| InstallError::Write { path, error }
        };
        let mut edited = self.store.edited_files();
        for change in &edits.changes {
            let known = edited.files.entry(platform::follow_links(change.path())).or_default();
            if change.file.own_entries().is_empty() {
                *known = change.file.original;
            }
            known.had_mark |= change.file.original.had_mark;
        }
        let is_left_in = edits.changes.iter().any(|change| !change.block.is_empty());
        let prepared = if is_left_in { self.prepare(edits, &mut edited) } else { Ok(()) };
        let written = prepared.map_err(failed(&self.store.root)).and_then(|()| {
            edits.changes.iter().filter(|change| change.is_needed()).try_for_each(|change| {
                let original = edited.files.get(&platform::follow_links(change.path()));
                let as_before = original.copied().filter(|_| change.block.is_empty());
                let written =
                    edit::write(&change.file, &change.text, as_before.unwrap_or_default());
                written.map_err(failed(change.path()))
            })
        });
        self.store.remove_unused(&Vec::from_iter(
            self.edited_files(true).into_iter().map(|(_, text)| text),
        ));
        written
    }

    fn prepare(&self, edits: &Edits, edited: &mut EditedFiles) -> io::Result<()> {
        edits.records.iter().try_for_each(|record| self.store.create_override(record))?;
        self.mirrors().iter().try_for_each(Mirror::create)?;
        self.store.save(edited)
    }

    fn change(
        &self,
        file: ConfigFile,
        sources: BTreeSet<String>,
        entries: &Entries,
    ) -> Result<FileEdit, InstallError> {
        let mut methods = Methods::default();
        for Mirror { path, target, include } in
            self.mirrors().into_iter().filter(|_| !entries.is_empty())
        {
            let (path, target) = (override_path(&path)?, target.display().to_string());
            methods.mirrors.push(MirrorMethod { path, target, include });
        }
        // What another project's own mirror put there stays until the last `uninstall`.
        let private = |text: &String| {
            Source::parse(text, Flavor::Terraform).ok().filter(|it| !it.is_public())
        };
        let mut exclude = mirrors::exclusions(&self.env, &self.dir);
        exclude.extend(file.own_exclusions().iter().filter_map(private));
        methods.exclude = exclude.iter().map(Source::to_string).collect();
        let (text, block) = edit::with_entries(&file, entries, &methods)?;
        Ok(FileEdit { sources, block, file, text })
    }

    /// The CLI allows one `provider_installation` block in all its files.
    fn target(&self, flavor: Flavor) -> Result<ConfigFile, InstallError> {
        let config = self.config(flavor);
        let (main, others) = config.files.split_first().ok_or(InstallError::NoHome)?;
        let main = ConfigFile::read(main)?;
        for other in others.iter().filter(|_| !main.has_installation()) {
            if small_file::text(other).contains("provider_installation") {
                let other = ConfigFile::read(other)?;
                if other.has_installation() {
                    return Ok(other);
                }
            }
        }
        Ok(main)
    }

    /// OpenTofu reads its file under `XDG_CONFIG_HOME` only while Terraform's does not exist.
    fn hidden_by(&self, new: &ConfigFile) -> Option<PathBuf> {
        let tofus = self.config(Flavor::OpenTofu).files.into_iter().next()?;
        let is_hidden =
            new.original.was_absent && tofus.exists() && tofus.ends_with("opentofu/tofurc");
        is_hidden.then_some(tofus)
    }

    /// The files in use here, or also elsewhere, that point into a store, with their text.
    fn edited_files(&self, also_elsewhere: bool) -> Vec<(PathBuf, String)> {
        let here = Flavor::ALL.into_iter().flat_map(|flavor| self.config(flavor).files);
        let elsewhere = self.store.edited_files().files.into_keys().filter(|_| also_elsewhere);
        let mut seen = BTreeSet::new();
        let files = here.chain(elsewhere).filter(|file| seen.insert(platform::follow_links(file)));
        let texts = files.map(|file| (small_file::text(&file), file));
        texts
            .filter(|(text, _)| store::is_mentioned(text))
            .map(|(text, file)| (file, text))
            .collect()
    }
}

/// How `flavor` is told of each source. One that names another chosen CLI's registry is that CLI's.
fn keys(
    sources: &[String],
    flavor: Flavor,
    chosen: &[Flavor],
) -> Result<Vec<String>, InstallError> {
    let mut keys = Vec::new();
    for text in sources {
        let source = Source::parse(text, flavor)?;
        if source.is_built_in() {
            return Err(InstallError::BuiltIn(text.clone()));
        }
        if !chosen.iter().any(|&other| other != flavor && other.default_host() == source.host) {
            keys.push(source.key(flavor));
        }
    }
    Ok(keys)
}

/// Terraform expands `$NAME` in an override's path, and offers no escape.
fn override_path(path: &Path) -> Result<String, InstallError> {
    let text = path.to_str().filter(|text| !text.contains('$'));
    text.map(Into::into).ok_or_else(|| InstallError::OddFolder(path.into()))
}
