//! The errors of calls that no crash of their own has cost.

use std::io::ErrorKind;

use super::phrases::{REPLACED_OBJECT, coded, doing};
use crate::crash::{Code, Outcome, Role};
use crate::protocol::{CRASHED, Call, Diagnostic, NOT_SENT, OUTCOME_UNKNOWN};
use crate::provider::{Crash, CrashKind, LaunchError};
use crate::proxy::admission::Refusal;

const NEVER_SENT: Code = Code(Role::Bystander, Outcome::NeverSent);

pub fn refused(call: &Call, refusal: Refusal, follows_delete: bool) -> Diagnostic {
    let name = call.type_name().unwrap_or_default();
    let reason = match refusal {
        Refusal::DeleteAfterOrphan => format!(
            "The provider crashed while creating another {name}. This delete may begin a \
             replacement, whose create could crash too. Cure that crash, and apply again."
        ),
        Refusal::TwoOrphans => format!(
            "Two crashes while creating {name} may each have left an object outside the state. \
             Cure them, and apply again."
        ),
        Refusal::NoTurn => "Since the provider's process ended, calls that could end it again run \
                            one at a time, and this one waited too long. Run the command again."
            .into(),
        Refusal::Interrupted => {
            "The command was interrupted while this call waited for the provider.".into()
        }
    };
    unsent(call, &reason, follows_delete)
}

pub fn too_many_restarts(call: &Call, provider: &str, follows_delete: bool) -> Diagnostic {
    let reason = format!(
        "{provider} has crashed too often to be started again, since each start may be a login. \
         Cure those crashes, and run the command again."
    );
    unsent(call, &reason, follows_delete)
}

pub fn unconfigured(
    call: &Call,
    provider: &str,
    errors: &[Diagnostic],
    follows_delete: bool,
) -> Diagnostic {
    let errors: Vec<_> = errors.iter().map(|error| error.to_string().trim().to_owned()).collect();
    let reason = format!(
        "{provider} had to be restarted, and then refused the configuration that it took before. \
         Run the command again. It said:\n\n{}",
        errors.join("\n\n")
    );
    unsent(call, &reason, follows_delete)
}

/// The error for a process that the system never started, which is no crash of the provider's.
pub fn unlaunched(crash: &Crash, provider: &str) -> Option<Diagnostic> {
    let CrashKind::Exited { launch: Some(error), .. } = &crash.kind else { return None };
    let next = match error {
        LaunchError::Foreign => "remove .terraform/providers, and run `init` on this system.",
        LaunchError::Spawn(error) => match error.kind() {
            ErrorKind::PermissionDenied => {
                "check that the file is executable, and that its file system is not mounted `noexec`."
            }
            ErrorKind::NotFound => {
                "run `init` again. If the file is there, this system lacks its loader or C library."
            }
            _ => {
                "check the limits on open files (`ulimit -n`), processes (`ulimit -u`) and memory, \
                 or lower `-parallelism`."
            }
        },
        _ => return None,
    };
    let detail = format!(
        "{provider} did not start: {error}\n\nState: unchanged. The call was not sent.\nNext: {next}"
    );
    Some(coded(Diagnostic::error("Provider did not start", detail), NEVER_SENT))
}

/// For a call that was open when tfbrace shut the provider down.
pub fn abandoned(call: &Call) -> Diagnostic {
    let detail = "The provider was shut down while this call was running, so its outcome is unknown. \
                  Check the object before you apply again, and import it if it is new.";
    let error = Diagnostic::error(format!("{OUTCOME_UNKNOWN} while {}", doing(call)), detail);
    coded(error, Code(Role::Bystander, Outcome::Unknown))
}

/// For a fault in tfbrace's own explaining, which must not hide the crash.
pub fn unexplained() -> Diagnostic {
    let detail = "tfbrace could not explain this crash. The outcome of the call is unknown: check the \
                  object before you apply again, and import it if it is new.";
    coded(Diagnostic::error(CRASHED, detail), Code(Role::Candidate, Outcome::Unknown))
}

fn unsent(call: &Call, reason: &str, follows_delete: bool) -> Diagnostic {
    let replaced = if follows_delete { format!(" {REPLACED_OBJECT}") } else { String::new() };
    let detail = format!("{reason}\n\nState: the call was never sent.{replaced}\n");
    coded(Diagnostic::error(format!("{NOT_SENT}: {}", doing(call)), detail), NEVER_SENT)
}
