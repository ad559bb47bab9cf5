//! Compiles `proto/` without protoc, lists the files of the built-in rule pack, says whether the
//! target can contain panics, and sizes the stack on Windows.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PACK: &str = "src/rules/builtin";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(contains_panics)");
    let target = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    if matches!((&*target.0, &*target.1), ("linux", "x86_64" | "aarch64")) {
        println!("cargo::rustc-cfg=contains_panics");
    }

    // The limits on nesting assume the 8 MiB that a main thread has elsewhere.
    match (&*target.0, &*env::var("CARGO_CFG_TARGET_ENV")?) {
        ("windows", "msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        ("windows", _) => println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608"),
        _ => {}
    }

    println!("cargo::rerun-if-changed=proto");
    prost_build::Config::new()
        .bytes(["."])
        .compile_fds(protox::compile(["provider.proto"], ["proto"])?)?;

    println!("cargo::rerun-if-changed={PACK}");
    let mut entries = Vec::new();
    for file in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(PACK))? {
        let path = file?.path();
        if let (Some(stem), Some("hcl")) =
            (path.file_stem(), path.extension().and_then(|e| e.to_str()))
        {
            entries.push(format!("({stem:?}, include_str!({path:?})),"));
        }
    }
    entries.sort();
    let list = PathBuf::from(env::var("OUT_DIR")?).join("builtin_rules.rs");
    Ok(fs::write(list, format!("&[{}]", entries.concat()))?)
}
