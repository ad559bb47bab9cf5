//! The programs that tests run. `scripts/` finds, installs and builds them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;

pub const TFBRACE: &str = env!("CARGO_BIN_EXE_tfbrace");

/// The path that a script prints. It runs once per test binary, and one at a time across them.
fn from_script(words: &[&str]) -> PathBuf {
    static KNOWN: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let run = || {
        let lock = File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools.lock")).unwrap();
        lock.lock().unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(words[0]);
        let output = Command::new(script).args(&words[1..]).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "scripts/{} failed:\n{errors}", words.join(" "));
        PathBuf::from(String::from_utf8(output.stdout).unwrap().trim_end())
    };
    KNOWN.lock().entry(words.join(" ")).or_insert_with(run).clone()
}

/// `go`, `terraform` or `tofu`: from `PATH` if suitable, and otherwise from conda-forge.
pub fn tool(name: &str) -> PathBuf {
    from_script(&["tool", name])
}

/// A program of a conda-forge package. For `#[ignore]`d tests, since it downloads.
pub fn conda_program(package: &str, version: &str, program: &str) -> PathBuf {
    from_script(&["conda-program", package, version, program])
}

/// The Go program in `fixtures/FOLDER`, freshly built. For Windows, `scripts/test-windows` builds
/// them beforehand.
pub fn fixture(folder: &str) -> PathBuf {
    if cfg!(windows) {
        let built = format!("target/fixtures/{}.exe", folder.replace('/', "-"));
        let built = std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(built)).unwrap();
        assert!(built.exists(), "{} is missing: run scripts/test-windows", built.display());
        return built;
    }
    from_script(&["fixture", folder])
}

#[derive(Clone, Debug)]
pub struct Cli {
    /// `terraform` or `tofu`.
    pub name: &'static str,
    pub path: PathBuf,
}

impl Cli {
    pub fn terraform() -> Self {
        Self { name: "terraform", path: tool("terraform") }
    }

    pub fn tofu() -> Self {
        Self { name: "tofu", path: tool("tofu") }
    }

    pub fn both() -> [Self; 2] {
        [Self::terraform(), Self::tofu()]
    }

    /// One version of `terraform` or `tofu`, from conda-forge.
    pub fn released(name: &'static str, version: &str) -> Self {
        let package = if name == "tofu" { "opentofu" } else { name };
        Self { name, path: conda_program(package, version, name) }
    }

    pub fn is_terraform(&self) -> bool {
        self.name == "terraform"
    }

    /// The host that a short provider source stands for.
    pub fn registry(&self) -> &'static str {
        if self.is_terraform() { "registry.terraform.io" } else { "registry.opentofu.org" }
    }
}

#[derive(Clone, Debug)]
pub struct Provider {
    /// `NAMESPACE/TYPE`.
    pub source: String,
    pub version: String,
    pub binary: PathBuf,
}

impl Provider {
    /// `fixtures/faulty` 1.0.0, over protocol 5 (the SDK) or 6 (the framework).
    pub fn faulty(protocol: u8) -> Self {
        Self::fixture(&format!("faulty{protocol}"), "fixtures/faulty", "1.0.0")
    }

    /// The program in `fixtures/FOLDER`, installed under any source and version.
    pub fn fixture(folder: &str, source: &str, version: &str) -> Self {
        Self { source: source.into(), version: version.into(), binary: fixture(folder) }
    }

    /// A release from conda-forge, such as `("hashicorp/tls", "3.1.0")`.
    pub fn released(source: &str, version: &str) -> Self {
        let package = format!("terraform-provider-{}", type_of(source));
        let binary = conda_program(&package, version, &package);
        Self { source: source.into(), version: version.into(), binary }
    }

    /// The last part of the source.
    pub fn name(&self) -> &str {
        type_of(&self.source)
    }
}

fn type_of(source: &str) -> &str {
    source.rsplit('/').next().unwrap()
}
