//! Why a provider may not be run here, and what to do about it.

use std::path::PathBuf;

use super::config::FileError;
use super::source::{Flavor, Source};

/// Each text is one line, since in plugin mode the CLI shows no more than that.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("cannot read {}: {reason}. Restore it from version control, or delete it and run `init` again", file.display())]
    LockFile { file: PathBuf, reason: String },

    #[error("the lock file selects no version of {}. Run `tfbrace run -- {} init`", provider.short(), flavor.command())]
    NotLocked { provider: Source, flavor: Flavor },

    #[error("a plain `terraform init` removed {} {version} from the lock file. Run `tfbrace run -- terraform init`, which puts it back", provider.short())]
    LockLost { provider: Source, version: String },

    #[error("a plain `terraform init` removed {} {version} from the lock file, and tfbrace has put it back. Run this command again, and in future use `tfbrace run -- terraform init`", provider.short())]
    LockRestored { provider: Source, version: String },

    #[error("{} {version} is in the lock file but is not installed. Run `tfbrace run -- {} init`", provider.short(), flavor.command())]
    NotInstalled { provider: Source, version: String, flavor: Flavor },

    #[error("the package in {} matches none of the checksums in the lock file. Delete that folder and run `tfbrace run -- {} init`", folder.display(), flavor.command())]
    Checksum { folder: PathBuf, flavor: Flavor },

    #[error("the locked version {version} of {} does not meet {constraint}. Run `tfbrace run -- {} init -upgrade`", provider.short(), flavor.command())]
    Constraint { provider: Source, version: String, constraint: String, flavor: Flavor },

    #[error("{} holds no file named terraform-provider-{}. Put the provider there, or remove its `dev_overrides` entry", folder.display(), provider.type_name)]
    EmptyOverride { provider: Source, folder: PathBuf },

    #[error("{}, given with `--binary`, is gone. Run `tfbrace install {source} --binary PATH` or `tfbrace uninstall {source}`", binary.display(), source = provider.short())]
    BinaryGone { provider: Source, binary: PathBuf },

    #[error("cannot read {}: {error}. Check its permissions, or install the provider again", path.display())]
    Unreadable { path: PathBuf, error: std::io::Error },

    #[error(
        "Terraform 0.13 starts the providers itself here, because {reason}. A later Terraform can be guarded"
    )]
    Legacy { reason: String },

    #[error("{} keeps the state here, and Terraform would ask to migrate the state if tfbrace stood in for it", provider.short())]
    KeepsState { provider: Source },

    #[error("the CLI configuration may override it, and {0}")]
    Configuration(FileError),

    #[error("cannot enter {}: {error}. Work in the root module's directory", path.display())]
    NoFolder { path: PathBuf, error: std::io::Error },

    #[error("tfbrace is no longer at {}. Run `tfbrace install {address}` from its new place, or remove the `dev_overrides` entry for {address} from the CLI configuration", path.display())]
    Moved { address: String, path: PathBuf },

    #[error("cannot tell which provider {} stands for. Remove it, and run `tfbrace install SOURCE`", path.display())]
    UnknownLaunch { path: PathBuf },
}
