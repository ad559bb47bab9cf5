//! What would make a CLI fail under tfbrace that works without it, found before it starts.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, ensure};

use super::arguments::Invocation;
use super::command::command;
use super::notice::say;
use crate::platform::{self, LastingPath};
use crate::proxy::Rehearsing;
use crate::proxy::rules::SavedPlan;
use crate::workspace::Workspace;

/// Programs and calls that start a process as another user, or out of sight of this one.
const ISOLATING: &str = "bwrap capsh chpst chroot daemonize doas docker firejail gosu nerdctl nsenter \
    podman runuser seteuid setpriv setresuid setreuid setuid setuidgid su sudo unshare";
const LONGEST_SCRIPT: u64 = 256 << 10;

/// A provider process takes six, and the one of the phase before still takes two. The CLI keeps a
/// connection open for each of three phases.
const DESCRIPTORS_PER_PROVIDER: u64 = 11;
const DESCRIPTORS_BESIDES: u64 = 24;

/// `program` has the CLI's name, and `folder` is the server's private one.
pub async fn check(workspace: &Workspace, program: &Path, folder: &Path) -> anyhow::Result<()> {
    check_descriptors(workspace)?;
    ensure!(
        !may_isolate(program) || reaches(workspace, program, folder).await,
        "{} starts the CLI as another user or in a sandbox, where it cannot reach tfbrace. \
         Put `tfbrace run --` right before the CLI in that wrapper",
        program.display()
    );
    Ok(())
}

/// Says why tfbrace cannot guard this invocation, which works in `dir`. It fails if the invocation
/// must not run unguarded.
pub fn step_aside(invocation: &Invocation, dir: &Path, reason: &str) -> anyhow::Result<()> {
    ensure!(invocation.rehearsing == Rehearsing::Off, "{}", cannot_rehearse(reason));
    if let Some(file) = &invocation.plan_file {
        let check = SavedPlan::to_apply(&dir.join(file)).and_then(|plan| plan.check_guarded(&[]));
        check.with_context(|| format!("providers cannot be guarded, because {reason}"))?;
    }
    say(format_args!("providers run unguarded, because {reason}"));
    Ok(())
}

pub fn cannot_rehearse(reason: &str) -> String {
    format!(
        "nothing can be rehearsed, because {reason}. To go on without that check, leave out \
         `--rehearse` and unset TFBRACE_REHEARSE"
    )
}

fn check_descriptors(workspace: &Workspace) -> anyhow::Result<()> {
    let limit = platform::descriptor_limit();
    // Reading the configuration takes time, and this is enough for over 350 provider blocks.
    if limit < 4096 {
        let count = workspace.provider_configurations().max(1) as u64;
        let needed = DESCRIPTORS_BESIDES + count * DESCRIPTORS_PER_PROVIDER;
        ensure!(
            needed <= limit,
            "tfbrace would need about {needed} open files for this configuration, and the limit \
             is {limit}. Raise `ulimit -Hn`"
        );
    }
    Ok(())
}

/// A wrapper may have side effects, so only one that gives cause is run an extra time.
fn may_isolate(program: &Path) -> bool {
    if !platform::is_script(program) {
        return platform::changes_user(program);
    }
    let text = String::from_utf8_lossy(&start_of(program, LONGEST_SCRIPT)).into_owned();
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric()));
    words.any(|word| ISOLATING.split(' ').any(|isolating| isolating == word))
}

/// Has the CLI print its version. Whatever the command, it first creates the file that
/// `TF_LOG_PATH` names, and that takes the same rights as connecting to the sockets.
async fn reaches(workspace: &Workspace, program: &Path, folder: &Path) -> bool {
    let Ok(lasting) = LastingPath::to(folder) else { return false };
    let mut trial = command(program, &["version".into()], &workspace.env);
    trial.env("TF_LOG_PATH", lasting.path.join("trial")).env("CHECKPOINT_DISABLE", "1");
    trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    platform::with_first_limits(&mut trial);
    let _ = tokio::process::Command::from(trial).status().await;
    // Root could reach the sockets, but its providers must not run as anybody else.
    folder.join("trial").metadata().is_ok_and(|file| platform::is_owner_of(&file))
}

fn start_of(program: &Path, length: u64) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(length).read_to_end(&mut start));
    start
}
