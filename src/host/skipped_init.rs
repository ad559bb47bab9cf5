//! Finishes an `init` that tfbrace did not see.
//!
//! A CLI that a provisioner starts by its full path inherits `TF_REATTACH_PROVIDERS`, so its `init`
//! neither installs nor locks those providers. That comes to light when its next command connects.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, ensure};

use super::arguments::Invocation;
use super::command::command;
use super::notice::say;
use crate::install::without_own_overrides;
use crate::platform;
use crate::workspace::{Refusal, Resolved, Workspace, lock};

/// `cli` is the program that is running `invocation` in this workspace. `resolve` looks for the
/// provider once it is installed.
pub async fn finish(
    workspace: &Workspace,
    cli: &Path,
    invocation: &Invocation,
    resolve: impl Fn() -> Result<Resolved, Refusal>,
) -> anyhow::Result<Resolved> {
    let mut args = Vec::from(
        ["init", "-backend=false", "-get=false", "-input=false", "-no-color"].map(String::from),
    );
    // The CLI notes the folders of `init -plugin-dir`.
    let noted = std::fs::read(workspace.data_dir().join("plugin_path")).unwrap_or_default();
    let folders: Vec<String> = serde_json::from_slice(&noted).unwrap_or_default();
    args.extend(folders.iter().map(|folder| format!("-plugin-dir={folder}")));

    let hidden = without_own_overrides(workspace)?;
    let env = hidden.as_ref().map_or(&workspace.env, |hidden| &hidden.env);
    let mut init = command(cli, &[], env);
    init.args(args).current_dir(&workspace.dir).stdin(Stdio::null());
    platform::with_first_limits(&mut init);
    let lock_file = workspace.dir.join(lock::FILE_NAME);
    let locks_before = std::fs::read(&lock_file);
    let output = tokio::process::Command::from(init).output().await.context("cannot run `init`")?;
    ensure!(
        output.status.success(),
        "This CLI was started by its full path inside `tfbrace run`, so its `init` skipped the \
         provider. Start it from PATH. Running `init` again for it failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let provider = resolve();
    // The CLI has read the file already, and a saved plan must agree with it until it is applied.
    if invocation.plan_out.is_some() {
        match locks_before {
            Ok(before) => std::fs::write(lock_file, before)?,
            Err(_) => std::fs::remove_file(lock_file)?,
        }
    }
    say(format_args!(
        "a CLI in {} was started by its full path, so its `init` skipped the providers that tfbrace \
         serves. tfbrace ran `init` there again. Start that CLI from PATH to avoid this",
        workspace.dir.display()
    ));
    Ok(provider?)
}
