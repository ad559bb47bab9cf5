//! Variables that spare a provider work which nobody needs.

use crate::golang::Executable;
use crate::provider::Launcher;

/// Without this function a Go program can neither list its variables nor pass them on.
const LISTS_VARIABLES: &str = "syscall.Environ";

/// Only a provider that cannot show them to a subprocess, or in a result, gets any. The user's own
/// variables win.
pub fn tuned(mut launcher: Launcher, source: &str) -> Launcher {
    let executable = Executable::open(&launcher.executable).ok();
    if executable.and_then(|file| file.has_function(LISTS_VARIABLES)) != Some(false) {
        return launcher;
    }
    let user_set = |starts: &[&str]| {
        let mut names = launcher.env.iter().map(|(name, _)| name.as_encoded_bytes());
        names.any(|name| starts.iter().any(|start| name.starts_with(start.as_bytes())))
    };
    let wants_logs = launcher.log.is_on() || user_set(&["TF_LOG_SDK", "TF_LOG_PROVIDER_"]);
    let minds_memory = user_set(&["GOGC", "GOMEMLIMIT"]);
    // The SDKs format trace lines for every call, whatever `TF_LOG` says.
    if !wants_logs {
        let name = source.rsplit('/').next().unwrap_or(source).replace('-', "_").to_uppercase();
        launcher.env.set("TF_LOG_SDK", "off");
        launcher.env.set(format!("TF_LOG_PROVIDER_{name}"), "off");
    }
    // With a heap of a few megabytes, Go would collect it every few calls.
    if !minds_memory {
        launcher.env.set("GOGC", "400");
    }
    launcher
}
