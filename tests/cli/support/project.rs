//! A scratch root module with its own home, environment, provider mirror and mock API.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;

use super::api::Api;
use super::process::{Outcome, PATIENCE, Run, comes_true};
use super::tools::{Cli, Provider};

#[cfg_attr(unix, path = "project/unix.rs")]
#[cfg_attr(windows, path = "project/windows.rs")]
mod system;

/// Under `root()`: `module/` (the working directory), `home/`, `tmp/`, `mirror/`, and `bin/` with
/// the CLI and tfbrace. `.git/` marks it as a repository's root.
pub struct Project {
    pub cli: Cli,
    pub api: Api,
    /// The root module.
    pub dir: PathBuf,
    /// All that commands get. Nothing is inherited.
    pub env: BTreeMap<String, OsString>,
    root: TempDir,
}

impl Project {
    /// An initialised module with `config` as its `main.tf`.
    #[track_caller]
    pub fn new(cli: Cli, provider: Provider, config: &str) -> Self {
        let project = Self::uninitialised(cli, &[provider], config);
        project.init();
        project
    }

    /// The providers are in the mirror and required by `versions.tf`, but not installed.
    pub fn uninitialised(cli: Cli, providers: &[Provider], config: &str) -> Self {
        // Not under `target/`: a socket's path must be short.
        let root = tempfile::Builder::new().prefix(system::PREFIX).tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for folder in ["module", "home", "tmp", "mirror", "bin", ".git"] {
            fs::create_dir(path(folder)).unwrap();
        }
        let api = Api::start();
        let env: [(&str, OsString); 4] = [
            ("FIXTURE_API", api.url().into()),
            ("TF_INPUT", "0".into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ];
        let env = env.into_iter().chain(system::furnish(root.path(), &cli));
        let env = env.map(|(name, value)| (name.to_owned(), value)).collect();
        let project = Self { cli, api, dir: path("module"), env, root };

        let mut required = String::new();
        for provider in providers {
            project.mirror(provider);
            let (name, Provider { source, version, .. }) = (provider.name(), provider);
            required += &format!("    {name} = {{ source = {source:?}, version = {version:?} }}\n");
        }
        let versions = format!("terraform {{\n  required_providers {{\n{required}  }}\n}}\n");
        project.write("versions.tf", versions);
        project.configure(config);
        project
    }

    /// The arguments of an `init` that installs from the mirror alone.
    pub fn init_arguments(&self) -> String {
        let mirror = format!("-plugin-dir={}", self.root().join("mirror").display());
        shell_words::join(["init", &mirror])
    }

    #[track_caller]
    pub fn init(&self) -> Outcome {
        self.stock(&self.init_arguments()).passed()
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    /// Writes a file, relative to the module, and the folders that lead to it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.dir.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Replaces `main.tf`. `@API@` stands for the mock's `127.0.0.1:PORT`.
    pub fn configure(&self, config: &str) {
        self.write("main.tf", config.replace("@API@", &self.api.address()));
    }

    /// Replaces `.tfbrace.hcl`.
    pub fn rules(&self, rules: &str) {
        self.write(".tfbrace.hcl", rules);
    }

    /// Any command line, split as a shell would. `@CLI@` stands for `terraform` or `tofu`.
    pub fn command(&self, line: &str) -> Run {
        let words = shell_words::split(&line.replace("@CLI@", self.cli.name)).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.dir).env_clear().envs(&self.env);
        Run::new(command)
    }

    /// The CLI alone: `stock("apply -auto-approve")`.
    #[track_caller]
    pub fn stock(&self, arguments: &str) -> Outcome {
        self.command(&format!("@CLI@ {arguments}")).finish()
    }

    /// The CLI under `tfbrace run`.
    #[track_caller]
    pub fn guarded(&self, arguments: &str) -> Outcome {
        self.guarded_command(arguments).finish()
    }

    pub fn guarded_command(&self, arguments: &str) -> Run {
        self.command(&format!("tfbrace run -- @CLI@ {arguments}"))
    }

    /// tfbrace alone: `tfbrace("fix --yes")`.
    #[track_caller]
    pub fn tfbrace(&self, arguments: &str) -> Outcome {
        self.command(&format!("tfbrace {arguments}")).finish()
    }

    /// The live processes that work somewhere under `root()`: their IDs and programs.
    pub fn processes(&self) -> Vec<(u32, PathBuf)> {
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        let wanted = wanted.with_cwd(UpdateKind::Always).with_exe(UpdateKind::Always);
        let (mut system, root) = (System::new(), self.root_as_entered());
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let ours = system.processes().values().filter_map(|process| {
            let entry = (process.pid().as_u32(), process.exe()?.to_owned());
            process.cwd()?.starts_with(&root).then_some(entry)
        });
        ours.collect()
    }

    #[track_caller]
    pub fn leaves_no_process(&self) {
        let ended = comes_true(PATIENCE / 4, || self.processes().is_empty());
        assert!(ended, "still running: {:?}", self.processes());
    }

    /// Every file, link and socket under a folder of `root()`.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.root().join(folder)).into_iter().flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).map(|e| e.into_path()).collect()
    }

    /// The state file, or null if there is none yet.
    pub fn state(&self) -> Value {
        let text = fs::read_to_string(self.dir.join("terraform.tfstate")).unwrap_or_default();
        if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() }
    }

    /// The root module's managed instances (`attributes`, `private`, `status`) by address.
    pub fn instances(&self) -> BTreeMap<String, Value> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut instances = BTreeMap::new();
        for resource in list(&self.state()["resources"]).iter().filter(|r| r["mode"] == "managed") {
            let [kind, name] = ["type", "name"].map(|key| resource[key].as_str().unwrap());
            for instance in list(&resource["instances"]) {
                let index = instance.get("index_key").map(|key| format!("[{key}]"));
                instances.insert(format!("{kind}.{name}{}", index.unwrap_or_default()), instance);
            }
        }
        instances
    }

    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        let instances = self.instances();
        let instance = instances.get(address);
        instance.unwrap_or_else(|| panic!("no {address} in {instances:#?}"))["attributes"].clone()
    }

    /// The value of an output in the state.
    pub fn output(&self, name: &str) -> Value {
        self.state()["outputs"][name]["value"].clone()
    }

    /// The crash reports in the default folder.
    pub fn reports(&self) -> Vec<Value> {
        let entries = fs::read_dir(self.dir.join(".tfbrace/crashes")).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        paths.iter().map(|path| serde_json::from_str(&self.read(path)).unwrap()).collect()
    }
}
