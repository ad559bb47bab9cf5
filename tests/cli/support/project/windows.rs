//! A project's programs and folders, without symbolic links.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use zip::CompressionMethod::Stored;
use zip::write::SimpleFileOptions;

use super::super::tools::{Cli, Provider, TFBRACE};
use super::Project;

/// Many users' names have a space or an accent.
pub const PREFIX: &str = "tfb é ";

/// Makes the CLI and tfbrace available, and returns the variables that lead into `root`.
pub fn furnish(root: &Path, cli: &Cli) -> Vec<(&'static str, OsString)> {
    let system = PathBuf::from(std::env::var_os("SystemRoot").unwrap());
    let tfbrace = std::path::absolute(TFBRACE).unwrap();
    let mut path = vec![root.join("bin"), tfbrace.parent().unwrap().into()];
    if cli.path.file_stem().unwrap() == cli.name {
        path.push(cli.path.parent().unwrap().into());
    } else {
        fs::copy(&cli.path, root.join("bin").join(cli.name).with_extension("exe")).unwrap();
    }
    path.push(system.join("System32"));
    // No variable moves the usual file, and that belongs to whoever runs the tests.
    let configuration = root.join("home").join("terraform.rc");
    fs::write(&configuration, "").unwrap();
    vec![
        ("Path", std::env::join_paths(path).unwrap()),
        ("PATHEXT", ".COM;.EXE;.BAT;.CMD".into()),
        ("ComSpec", system.join(r"System32\cmd.exe").into()),
        ("SystemRoot", system.into()),
        ("USERPROFILE", root.join("home").into()),
        ("LOCALAPPDATA", root.join("home").join("Local").into()),
        ("TMP", root.join("tmp").into()),
        ("TEMP", root.join("tmp").into()),
        ("TF_CLI_CONFIG_FILE", configuration.into()),
    ]
}

impl Project {
    /// Offers a provider to `init`, and returns its file in the mirror. The CLI would try to link
    /// to one that is not zipped.
    pub fn mirror(&self, provider: &Provider) -> PathBuf {
        let Provider { source, version, binary } = provider;
        let folder = self.root().join(format!("mirror/{}/{source}", self.cli.registry()));
        fs::create_dir_all(&folder).unwrap();
        let name = format!("terraform-provider-{}", provider.name());
        let file = folder.join(format!("{name}_{version}_windows_amd64.zip"));
        let mut archive = zip::ZipWriter::new(File::create(&file).unwrap());
        let options = SimpleFileOptions::default().compression_method(Stored);
        archive.start_file(format!("{name}_v{version}.exe"), options).unwrap();
        std::io::copy(&mut File::open(binary).unwrap(), &mut archive).unwrap();
        archive.finish().unwrap();
        file
    }

    pub(super) fn root_as_entered(&self) -> PathBuf {
        self.root().into()
    }
}
