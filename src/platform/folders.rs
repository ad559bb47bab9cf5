//! Where each system keeps the CLIs' files, and tfbrace's.

use std::path::{Path, PathBuf};

use crate::environment::Environment;

/// The names, in Go's spelling, of the platforms that a CLI on this machine may be built for.
pub fn package_platforms() -> Vec<String> {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "powerpc64" => "ppc64le",
        other => other,
    };
    match std::env::consts::OS {
        // Under Rosetta, the CLI's architecture need not be tfbrace's.
        "macos" => [architecture, "amd64", "arm64"].map(|name| format!("darwin_{name}")).into(),
        system => vec![format!("{system}_{architecture}")],
    }
}

pub const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
pub const DATA_VARIABLE: &str = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" };
pub const TEMP_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

pub fn home(env: &Environment) -> Option<PathBuf> {
    env.get(HOME_VARIABLE).map(PathBuf::from).or_else(std::env::home_dir)
}

/// The folder that holds `.terraformrc` and `.terraform.d`, or their Windows counterparts.
pub fn cli_home(_env: &Environment) -> Option<PathBuf> {
    #[cfg(windows)]
    return super::system::application_data();
    #[cfg(unix)]
    home(_env)
}

/// Where OpenTofu looks for its files if [`cli_home`] has none.
pub fn tofu_config_home(env: &Environment) -> Option<PathBuf> {
    env.get("XDG_CONFIG_HOME").filter(|_| cfg!(unix)).map(|xdg| Path::new(xdg).join("opentofu"))
}

pub const TERRAFORM_FILE: &str = if cfg!(windows) { "terraform.rc" } else { ".terraformrc" };
pub const TOFU_FILE: &str = if cfg!(windows) { "tofu.rc" } else { ".tofurc" };
pub const CONFIG_FOLDER: &str = if cfg!(windows) { "terraform.d" } else { ".terraform.d" };

/// Where programs keep a user's data.
pub fn data_home(env: &Environment) -> Option<PathBuf> {
    let chosen = env.get(DATA_VARIABLE).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = if cfg!(windows) { r"AppData\Local" } else { ".local/share" };
    chosen.or_else(|| Some(home(env)?.join(usual)))
}

pub fn cache_home(env: &Environment) -> Option<PathBuf> {
    let folder = |name| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if cfg!(windows) {
        return folder("LOCALAPPDATA");
    }
    let caches = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(caches)))
}

/// The system's usual places for the CLIs' data, each of which may hold a `plugins` mirror.
pub fn cli_data_folders(env: &Environment, home: &Path) -> Vec<PathBuf> {
    if cfg!(windows) {
        return vec![home.join("HashiCorp").join("Terraform")];
    }
    let tofus = env.get("XDG_DATA_HOME").map(|data| Path::new(data).join("opentofu")).into_iter();
    if cfg!(target_os = "macos") {
        let below = |top: &Path| top.join("Library/Application Support/io.terraform");
        return tofus.chain([home, Path::new("/")].map(below)).collect();
    }
    let shared = env.get("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".as_ref());
    let shared = std::env::split_paths(shared).filter(|path| path.is_absolute());
    tofus.chain(data_home(env).into_iter().chain(shared).map(|it| it.join("terraform"))).collect()
}

/// A path that leads each process to its own working directory.
pub const OWN_DIRECTORY: Option<&str> =
    if cfg!(target_os = "linux") { Some("/proc/self/cwd") } else { None };
