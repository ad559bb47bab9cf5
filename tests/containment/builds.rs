//! `fixtures/containment`, built in the ways in which providers are.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support;

/// Without the SDK, which older releases cannot build.
const SOURCES: [&str; 3] = ["main.go", "scenarios.go", "lookalike.go"];

#[derive(Clone, Copy, Debug)]
pub enum Linking {
    Stripped,
    PositionIndependent,
    /// By the C linker, with C's threads and start-up code.
    Cgo,
}

/// The plugin on the current Go, or the one that `arm64.sh` has built.
pub fn current() -> PathBuf {
    std::env::var_os("CONTAINMENT_PLUGIN")
        .map_or_else(|| support::fixture("containment"), Into::into)
}

pub fn build(older_go: Option<&str>, linking: Linking) -> PathBuf {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/containment");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("containment/{}-{linking:?}", older_go.unwrap_or("current")));
    fs::create_dir_all(&folder).unwrap();
    let mut go = match older_go {
        None => {
            let mut go = Command::new(support::tool("go"));
            go.current_dir(sources);
            go
        }
        Some(version) => {
            let (module, sums) = (format!("older/{version}.mod"), format!("older/{version}.sum"));
            let own = SOURCES.map(|file| (file, file));
            for (from, to) in own.into_iter().chain([(&*module, "go.mod"), (&*sums, "go.sum")]) {
                fs::copy(sources.join(from), folder.join(to)).unwrap();
            }
            let mut go = Command::new(support::conda_program("go-nocgo", version, "go"));
            // The user's settings may name flags that this release does not have.
            go.current_dir(&folder).env("GOENV", "off").env_remove("GOFLAGS").env_remove("GOROOT");
            go
        }
    };
    let (cgo, mode, linker) = match linking {
        Linking::Stripped => ("0", "exe", "internal"),
        Linking::PositionIndependent => ("0", "pie", "internal"),
        Linking::Cgo => ("1", "pie", "external"),
    };
    let binary = folder.join("plugin");
    go.env("CGO_ENABLED", cgo).env("CC", "cc").args(["build", "-buildmode", mode, "-ldflags"]);
    go.arg(format!("-s -w -linkmode={linker}")).args(["-trimpath", "-o"]).arg(&binary);
    let output = go.args(SOURCES).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    binary
}
