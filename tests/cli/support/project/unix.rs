//! A project's programs and folders, by means of symbolic links.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::super::tools::{Cli, Provider, TFBRACE};
use super::Project;

pub const PREFIX: &str = "tfb";

/// Makes the CLI and tfbrace available, and returns the variables that lead into `root`.
pub fn furnish(root: &Path, cli: &Cli) -> Vec<(&'static str, OsString)> {
    symlink(&cli.path, root.join("bin").join(cli.name)).unwrap();
    symlink(TFBRACE, root.join("bin/tfbrace")).unwrap();
    vec![
        ("PATH", format!("{}:/usr/bin:/bin", root.join("bin").display()).into()),
        ("HOME", root.join("home").into()),
        ("TMPDIR", root.join("tmp").into()),
    ]
}

impl Project {
    /// Offers a provider to `init`, and returns its file in the mirror.
    pub fn mirror(&self, provider: &Provider) -> PathBuf {
        let Provider { source, version, binary } = provider;
        let system = std::env::consts::OS.replace("macos", "darwin");
        let cpu = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        let (host, source) = (self.cli.registry(), source.to_lowercase());
        let folder = self.root().join(format!("mirror/{host}/{source}/{version}/{system}_{cpu}"));
        fs::create_dir_all(&folder).unwrap();
        let file = folder.join(format!("terraform-provider-{}_v{version}", provider.name()));
        if !file.exists() {
            symlink(binary, &file).unwrap();
        }
        file
    }

    /// Writes an executable file, in place of any link that is there.
    pub fn write_program(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        let _ = fs::remove_file(&path);
        self.write(&path, content);
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Makes the CLI in `PATH` a shell script, in which `@REAL@` stands for the real one.
    pub fn wrap_cli(&self, script: &str) {
        let script = script.replace("@REAL@", self.cli.path.to_str().unwrap());
        self.write_program(
            Path::new("../bin").join(self.cli.name),
            format!("#!/bin/sh\n{script}\n"),
        );
    }

    pub(super) fn root_as_entered(&self) -> PathBuf {
        self.root().canonicalize().unwrap()
    }
}
