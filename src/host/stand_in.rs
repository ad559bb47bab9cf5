//! tfbrace in the place of one `terraform` or `tofu` process.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, bail};

use super::arguments::{Invocation, Need};
use super::command::{become_command, command, not_started};
use super::control::{CliJob, Job};
use super::foreground::{run_with_server, run_without_server};
use super::notice::say;
use super::session::real_clis;
use super::{reattach, session};
use crate::cache::Cache;
use crate::environment::{Environment, RUN_VARIABLE};
use crate::install::{
    remember_locks, restore_locks, without_own_overrides, without_state_store_override,
};
use crate::platform;
use crate::workspace::{Flavor, Workspace};

/// What the stand-ins above this process were asked, as a hash each.
const CHAIN: &str = "TFBRACE_RUN_CHAIN";
const MAX_CHAIN: usize = 32;

pub fn is_stand_in(program: &Path) -> Option<Flavor> {
    let name = platform::command_name(program)?;
    Flavor::ALL.into_iter().find(|flavor| name == flavor.command())
}

/// tfbrace was started under the CLI's name.
pub fn stand_in(
    flavor: Flavor,
    started_as: &Path,
    args: &[OsString],
) -> anyhow::Result<ExitStatus> {
    let env = Environment::current();
    let _registered = env.get(RUN_VARIABLE).and_then(|folder| session::register(folder.as_ref()));
    // A `terraform.cmd` that asks for `terraform.exe` must not be given itself again.
    let is_as_typed = started_as.file_name() == Some(started_as.as_os_str());
    run_cli(flavor, if is_as_typed { started_as } else { flavor.command().as_ref() }, args, env)
}

pub fn run_cli(
    flavor: Flavor,
    program: &Path,
    args: &[OsString],
    mut env: Environment,
) -> anyhow::Result<ExitStatus> {
    let launch_dir = std::env::current_dir().context("cannot read the current directory")?;
    let (mut repeats, chain) = extend_chain(&env, flavor, args, &launch_dir)?;
    let has_typed_extension = |found: &PathBuf| {
        let own = found.extension().unwrap_or_default();
        program.extension().is_none_or(|typed| typed.eq_ignore_ascii_case(own))
    };
    let found = match program.parent().is_some_and(|folder| !folder.as_os_str().is_empty()) {
        true => Some(program.to_owned()),
        false => real_clis(flavor, &env).skip(repeats).find(has_typed_extension).or_else(|| {
            // No wrapper is looking for another CLI: a provisioner has run the same command again.
            repeats = 0;
            real_clis(flavor, &env).find(has_typed_extension).filter(|it| !platform::is_script(it))
        }),
    };
    let real = found.ok_or_else(|| not_started(program)(io::ErrorKind::NotFound.into()))?;
    let become_cli = |env: &Environment| become_command(command(&real, args, env));
    env.set(CHAIN, chain);
    if repeats > 0 {
        // The stand-in above is guarding this very command already.
        return become_cli(&env);
    }

    reattach::remove_inherited(&mut env);
    let invocation = Invocation::parse(args, &env);
    // The CLI has its own words for a folder that is not there.
    let Ok(dir) = platform::directory_after_entering(&launch_dir.join(&invocation.chdir)) else {
        return become_cli(&env);
    };
    let flavor =
        real.canonicalize().ok().and_then(|real| Flavor::of_program(&real)).unwrap_or(flavor);
    let mut workspace = Workspace { flavor, dir, launch_dir, env };
    workspace.confirm_flavor(&real);
    let for_state_store = match invocation.need {
        Need::Installation => None,
        _ => without_state_store_override(&workspace).context("cannot set an override aside")?,
    };
    for_state_store.iter().for_each(|hidden| workspace.env = hidden.env.clone());
    // The rewritten configuration lasts only as long as this process.
    let run_as_is = if for_state_store.is_some() { run_without_server } else { become_command };
    match invocation.need {
        Need::Nothing => run_as_is(command(&real, args, &workspace.env)),
        Need::Installation => {
            let cache = Cache::open(&workspace.env);
            let hidden = without_own_overrides(&workspace)
                .context("cannot set tfbrace's overrides aside")?;
            let Some(hidden) = hidden else { return become_cli(&workspace.env) };
            restore_locks(&workspace, &cache)?.into_iter().for_each(say);
            let status = run_without_server(command(&real, args, &hidden.env));
            remember_locks(&workspace, &cache);
            status
        }
        Need::Schemas | Need::Providers => {
            let Workspace { flavor, dir, env, .. } = workspace;
            let job =
                CliJob { flavor, dir: dir.into(), program: real.clone().into(), args: args.into() };
            run_with_server(Job::Cli(job), &real, args, &env, run_as_is)
        }
    }
}

/// A version manager's `terraform` may look for the real one in `PATH`, and find the stand-in
/// again. The same command in the same place then goes to the next candidate.
fn extend_chain(
    env: &Environment,
    flavor: Flavor,
    args: &[OsString],
    dir: &Path,
) -> anyhow::Result<(usize, String)> {
    let mut hasher = DefaultHasher::new();
    (flavor.command(), args, dir).hash(&mut hasher);
    let link = format!("{:x}", hasher.finish());
    let mut chain: Vec<_> = env.text(CHAIN).unwrap_or_default().split_whitespace().collect();
    if chain.len() >= MAX_CHAIN {
        bail!(
            "the `{}` in PATH keeps starting itself. If it is a wrapper, have it start the real CLI by its full path",
            flavor.command()
        );
    }
    let repeats = chain.iter().rev().take_while(|earlier| **earlier == link).count();
    chain.push(&link);
    Ok((repeats, chain.join(" ")))
}
