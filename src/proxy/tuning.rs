//! Variables that spare a provider, or the CLI, work which nobody needs. The user's own win.

use std::path::Path;

use sysinfo::System;

use crate::environment::Environment;
use crate::provider::Launcher;

const GIB: u64 = 1 << 30;
/// A smaller executable is no Go program, but may be a script that starts a large one.
const SMALLEST: u64 = 2 << 20;
/// From this size, a provider has a costly schema and a heap that must not be multiplied.
const LARGE: u64 = 100 << 20;

/// Each part of the SDKs gathers a line's fields before it looks at any level but its own.
const SDK_LOGGERS: [&str; 5] =
    ["SDK", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "SDK_PROTO"];

/// By how many per cent the heap grows between two collections. Go's default is 100, with which a
/// heap of a few megabytes is collected every few calls.
const GROWTH: &str = "GOGC";
const MORE_GROWTH: &str = "400";
const LESS_GROWTH: &str = "30";
const LIMIT: &str = "GOMEMLIMIT";
/// Holds the limit that tfbrace gave the CLI, to tell it from one that a wrapper has set since.
const LIMIT_OF_CLI: &str = "TFBRACE_RUN_GOMEMLIMIT";

pub fn is_large(executable: &Path) -> bool {
    size(executable) >= LARGE
}

pub fn tuned(mut launcher: Launcher, source: &str) -> Launcher {
    // The SDKs format trace lines for every call, whatever `TF_LOG` says.
    if !launcher.log.is_on() && !asks_for_a_logger(&launcher.env) {
        let name = source.rsplit('/').next().unwrap_or(source).replace('-', "_").to_uppercase();
        // SDKv2 calls a provider "provider" if its author has not told it the name.
        let own = [&*format!("PROVIDER_{name}"), "PROVIDER_PROVIDER"];
        for logger in SDK_LOGGERS.into_iter().chain(own) {
            launcher.env.set(format!("TF_LOG_{logger}"), "off");
        }
    }
    if is_small(&launcher.executable) {
        collect_less_often(&mut launcher.env, free_memory());
    }
    launcher
}

/// For a large provider with many aliases, each of which has a process. Those stay until their
/// phase ends, where the stock CLI would end each after its last resource.
pub fn frugal(mut tuned: Launcher) -> Launcher {
    if !tunes_collector(&tuned.env) {
        tuned.env.set(GROWTH, LESS_GROWTH);
    }
    tuned
}

/// For a CLI that only reads. It holds the schemas of these providers.
pub fn tune_cli<'a>(env: &mut Environment, providers: impl IntoIterator<Item = &'a Path>) {
    if providers.into_iter().all(is_small)
        && let Some(limit) = collect_less_often(env, free_memory())
    {
        env.set(LIMIT_OF_CLI, limit);
    }
}

/// Undoes [`tune_cli`], in the environment of any process.
pub fn untune_cli(env: &mut Environment) {
    let Some(limit) = env.remove(LIMIT_OF_CLI) else { return };
    for (name, own) in [(GROWTH, MORE_GROWTH.as_ref()), (LIMIT, &*limit)] {
        if env.get(name) == Some(own) {
            env.remove(name);
        }
    }
}

/// Trades memory for time, where there is some to spare. Returns the limit that it has set.
///
/// Near the limit Go collects as often as it must. A heap that is half of the free memory would not
/// fit with Go's defaults either, since they let it double.
fn collect_less_often(env: &mut Environment, free: u64) -> Option<String> {
    if free < 2 * GIB || tunes_collector(env) {
        return None;
    }
    let limit = format!("{}GiB", free / 2 / GIB);
    env.set(GROWTH, MORE_GROWTH);
    env.set(LIMIT, &limit);
    Some(limit)
}

/// Within the container's limit, if there is one. It is 0 if the system does not tell.
fn free_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    // sysinfo would panic without a total.
    let container = (system.total_memory() > 0).then(|| system.cgroup_limits()).flatten();
    let left = container.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
    system.available_memory().min(left)
}

fn asks_for_a_logger(env: &Environment) -> bool {
    let mut wanted = env.iter().filter(|(_, level)| *level != "off");
    wanted.any(|(name, _)| {
        [&b"TF_LOG_SDK"[..], b"TF_LOG_PROVIDER_"]
            .iter()
            .any(|it| name.as_encoded_bytes().starts_with(it))
    })
}

fn tunes_collector(env: &Environment) -> bool {
    env.get(GROWTH).or(env.get(LIMIT)).is_some()
}

fn is_small(executable: &Path) -> bool {
    (SMALLEST..LARGE).contains(&size(executable))
}

fn size(executable: &Path) -> u64 {
    executable.metadata().map_or(0, |file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heap_may_grow_to_half_of_the_free_memory_if_that_is_plenty() {
        for (free, limit) in
            [(0, None), (2 * GIB - 1, None), (2 * GIB, Some("1GiB")), (15 * GIB, Some("7GiB"))]
        {
            let mut env = Environment::default();
            collect_less_often(&mut env, free);
            assert_eq!((env.text("GOGC"), env.text(LIMIT)), (limit.and(Some("400")), limit));
        }
    }
}
