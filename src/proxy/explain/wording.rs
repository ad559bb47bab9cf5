//! The words of the errors that stand in for a provider's reply.

use std::io::ErrorKind;
use std::sync::Arc;

use super::{Explainer, Values};
use crate::crash::{self, Cause, Code, Outcome, Report, Suspect};
use crate::platform::{self, Signal};
use crate::protocol::{
    CRASHED, Call, Diagnostic, NOT_SENT, OUTCOME_UNKNOWN, Operation, Rpc, Subject,
};
use crate::provider::{Ending, Incident, LaunchError, Role};
use crate::value::{Path, Step};

/// The report has the rest of a longer message.
const MAX_MESSAGE_LINES: usize = 8;
const MAX_MESSAGE_BYTES: usize = 1500;

/// One crash, to be told to each call that it failed.
pub struct Account<'a> {
    pub incident: &'a Incident,
    pub report: &'a Report,
    pub whereabouts: &'a str,
    pub explainer: &'a Explainer,
}

impl Account<'_> {
    /// `has_state` says that the error comes with a state, which the CLI will record.
    pub fn of_sent(&self, call: &Call, role: Role, has_state: bool) -> Diagnostic {
        let (doing, suspects) = (doing(call), self.suspects(call));
        let state = format!("State: {}", state(call, has_state, self.explainer.cli));
        let error = match role {
            Role::Culprit => {
                let lines = [self.cause(suspects), state, self.next(call, suspects)];
                let error = self.error(format!("{CRASHED} while {doing}"), &lines);
                let first = suspects.iter().take(1).filter(|first| !first.in_provider);
                first.fold(error, |error, first| error.at(&anchor(call, first)))
            }
            Role::Candidate => {
                let count = self.report.accused().count();
                let mut cause = format!(
                    "Likely cause: not known. {count} calls were in flight, and nothing shows which \
                     one it was. The outcome of this one is unknown."
                );
                if !suspects.is_empty() {
                    cause += &format!(" If it was this one: {}.", list(suspects));
                }
                let next = "Next: check the state as above. With `-parallelism=1`, the same crash \
                            would name its call.";
                let summary = format!("{CRASHED} during one of {count} calls, while {doing}");
                self.error(summary, &[cause, state, next.into()])
            }
            Role::Bystander => {
                let what = match self.incident.ending {
                    Ending::Contained { .. } => {
                        "The provider panicked in another call. This one then stopped making \
                         progress, probably on a lock that the other left held, and was ended."
                    }
                    Ending::Exited { .. } => {
                        "The provider crashed in another call, and this one died with it."
                    }
                };
                let detail =
                    format!("{what} Its outcome is unknown.\n\n{state}\n\n{}", self.reference());
                Diagnostic::error(format!("{OUTCOME_UNKNOWN} while {doing}"), detail)
            }
        };
        coded(error, Code(role, outcome(call, has_state)))
    }

    /// The crash came while a child was being started or configured again for this call.
    pub fn of_unsent(&self, call: &Call) -> Diagnostic {
        let stage =
            self.incident.calls.first().map_or("starting".into(), |(replayed, _)| doing(replayed));
        let state = format!("State: unchanged. The call for {} was not sent.", doing(call));
        let next = match self.incident.trace {
            Some(_) => self.next(call, &[]),
            None => {
                "Next: check that the provider is built for this system and can run here; `init` \
                     installs it again. TF_LOG=debug shows what it printed."
                    .into()
            }
        };
        let error = self.error(format!("{CRASHED} while {stage}"), &[state, next]);
        coded(error, Code(Role::Culprit, Outcome::NeverSent))
    }

    pub fn notice(&self) -> String {
        format!("{} No call failed. {}", self.headline().replace('\n', " ") + ".", self.reference())
    }

    fn error(&self, summary: String, lines: &[String]) -> Diagnostic {
        let (headline, mut lines) = (self.headline(), lines.join("\n"));
        if headline.contains(crash::secrets::MASK) {
            lines +=
                "\nMasked: `***` may hide a secret. TF_LOG_PROVIDER=debug logs the whole text.";
        }
        let detail = [headline, lines, self.reference()].join("\n\n");
        Diagnostic::error(summary, detail)
    }

    fn reference(&self) -> String {
        format!("Crash {}, {}", self.report.fingerprint, self.whereabouts)
    }

    fn headline(&self) -> String {
        let provider = &self.report.provider;
        if let Some(trace) = &self.report.trace {
            let place = trace.top().map_or(String::new(), |top| {
                format!(" in {} ({}:{})", top.short_function(), top.file_name(), top.line)
            });
            return format!("{provider} panicked{place}:\n{}", shortened(&trace.message));
        }
        let status = self.report.exit.as_ref().map_or("", |exit| &exit.status);
        let mut text = match &self.incident.ending {
            Ending::Exited { launch: Some(error), status: Some(_), .. } => {
                format!("{provider} did not start: {error} ({status})")
            }
            Ending::Exited { launch: Some(error), .. } => {
                format!("{provider} did not start: {error}")
            }
            _ => format!("{provider} ended with {status}"),
        };
        if let Some(line) = self.report.exit.as_ref().and_then(|exit| exit.fatal_line.as_ref()) {
            text += &format!(", after printing:\n{}", shortened(line));
        }
        text
    }

    fn suspects(&self, call: &Call) -> &[Suspect] {
        let position =
            self.incident.calls.iter().position(|(known, _)| Arc::ptr_eq(&known.head, &call.head));
        position
            .and_then(|index| self.report.calls.get(index))
            .map_or(&[], |record| &record.suspects)
    }

    fn cause(&self, suspects: &[Suspect]) -> String {
        let was_killed = matches!(
            self.incident.ending,
            Ending::Exited { status: Some(status), .. } if platform::was_ended_by(status, Signal::Kill)
        );
        match suspects {
            [] if was_killed => {
                "Likely cause: it was killed, most often by the kernel for lack of memory.".into()
            }
            [] => "Likely cause: not known; nothing in the request points to one.".into(),
            _ => format!("Likely cause: {}.", list(suspects)),
        }
    }

    fn next(&self, call: &Call, suspects: &[Suspect]) -> String {
        let Some(trace) = &self.incident.trace else {
            return "Next: run again with TF_LOG=debug to see what the provider was doing. If it was \
                    killed, give it more memory or lower `-parallelism`."
                .into();
        };
        let functions: Vec<_> = trace.frames.iter().map(|frame| frame.short_function()).collect();
        let functions: Vec<&str> = functions.iter().map(AsRef::as_ref).collect();
        let mut steps =
            self.explainer.rules.advice_for_crash(call.type_name(), &trace.message, &functions);
        if steps.is_empty() {
            let values = Values::of(call);
            let general = || crash::advice(trace, values.as_ref().map(Values::request).as_ref());
            steps.push(
                suspects.first().map_or_else(general, |first| format!("{}.", first.next_step())),
            );
        }
        format!("Next: {}", steps.join("\n"))
    }
}

/// The error for a process that the system never started, which is no crash of the provider's.
pub fn unlaunched(incident: &Incident, provider: &str) -> Option<Diagnostic> {
    let Ending::Exited { launch: Some(error), .. } = &incident.ending else { return None };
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
    Some(coded(
        Diagnostic::error("Provider did not start", detail),
        Code(Role::Bystander, Outcome::NeverSent),
    ))
}

pub fn refused(call: &Call) -> Diagnostic {
    let name = call.type_name().unwrap_or_default();
    unsent(
        call,
        &format!("The provider crashed while changing another {name}. Fix that, and apply again."),
    )
}

pub fn interrupted(call: &Call) -> Diagnostic {
    unsent(
        call,
        "The command was interrupted while the provider was being restarted after a crash.",
    )
}

pub fn unavailable(call: &Call, provider: &str) -> Diagnostic {
    unsent(
        call,
        &format!(
            "{provider} keeps ending as soon as it starts. TF_LOG=debug shows what it printed."
        ),
    )
}

pub fn unconfigured(call: &Call, provider: &str, errors: &[Diagnostic]) -> Diagnostic {
    let errors: Vec<_> = errors.iter().map(|error| error.to_string().trim().to_owned()).collect();
    let reason = format!(
        "{provider} had to be restarted, and then refused the configuration that it took before. \
         Run the command again. It said:\n\n{}",
        errors.join("\n\n")
    );
    unsent(call, &reason)
}

/// For a fault in tfbrace's own explaining, which must not hide the crash.
pub fn unexplained() -> Diagnostic {
    let detail = "tfbrace could not explain this crash. The outcome of the call is unknown: check the \
                  object before you apply again, and import it if it is new.";
    coded(Diagnostic::error(CRASHED, detail), Code(Role::Candidate, Outcome::Unknown))
}

fn unsent(call: &Call, reason: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("{NOT_SENT}: {}", doing(call)), reason);
    coded(error, Code(Role::Bystander, Outcome::NeverSent))
}

fn coded(error: Diagnostic, code: Code) -> Diagnostic {
    Diagnostic { detail: format!("{}\n{code}", error.detail), ..error }
}

fn outcome(call: &Call, has_state: bool) -> Outcome {
    match (call.rpc(), call.operation()) {
        (Rpc::ApplyResourceChange, _) if has_state => Outcome::Recorded,
        (Rpc::ApplyResourceChange, Some(Operation::Create)) => Outcome::MaybeCreated,
        (Rpc::ApplyResourceChange, _) => Outcome::MaybeChanged,
        _ if call.method.repeatable => Outcome::Unchanged,
        _ => Outcome::Unknown,
    }
}

/// Such as "creating aws_instance".
fn doing(call: &Call) -> String {
    let verb = match call.operation().filter(|_| call.rpc() == Rpc::ApplyResourceChange) {
        Some(Operation::Create) => "creating",
        Some(Operation::Update) => "updating",
        Some(Operation::Delete) => "deleting",
        None => call.method.doing,
    };
    let kind = match call.method.subject {
        Subject::Provider => return verb.into(),
        Subject::Resource => "",
        Subject::DataSource => "data source ",
        Subject::Ephemeral => "ephemeral resource ",
        Subject::List => "list ",
        Subject::Action => "action ",
        Subject::StateStore => "state store ",
        Subject::Function => "function ",
    };
    format!("{verb} {kind}{}", call.type_name().unwrap_or_default()).trim_end().into()
}

fn state(call: &Call, has_state: bool, cli: &str) -> String {
    match (call.rpc(), call.operation(), has_state) {
        (Rpc::ApplyResourceChange, Some(Operation::Create), false) => format!(
            "nothing was recorded. The object may exist already; look for it, and if so, import it \
             (`{cli} import ADDRESS ID`) before you apply again."
        ),
        (Rpc::ApplyResourceChange, Some(Operation::Create), true) => format!(
            "the object was recorded as tainted, so it needs no import, and the next apply replaces \
             it. Check it; if it is complete, run `{cli} untaint ADDRESS`."
        ),
        (Rpc::ApplyResourceChange, Some(Operation::Delete), _) => {
            "the prior state was kept. The object may be gone already; check it, or plan again to see.".into()
        }
        (Rpc::ApplyResourceChange, _, false) => {
            "the prior state was kept. Part of the change may have been made; check the object, or \
             plan again to see."
                .into()
        }
        (Rpc::ApplyResourceChange, _, true) => {
            "the object's new ID was recorded. Part of the change may be missing; check the object.".into()
        }
        _ if call.method.repeatable => "unchanged.".into(),
        _ => "unchanged. The call may have had effects of its own, so it was not sent again; check \
              them before you repeat the command."
            .into(),
    }
}

/// OpenTofu finds a block's line only from a path that goes on into the block.
fn anchor(call: &Call, suspect: &Suspect) -> Path {
    let nested = call.schema.as_ref().and_then(|schema| suspect.nested_in(&schema.block));
    let mut path = suspect.path.clone();
    if suspect.cause == Cause::EmptyBlock && nested.is_some_and(|nested| nested.is_block) {
        path.push(Step::Attribute("_".into()));
    }
    path
}

fn list(suspects: &[Suspect]) -> String {
    suspects.iter().map(Suspect::to_string).collect::<Vec<_>>().join("; or ")
}

fn shortened(message: &str) -> String {
    let lines = message.lines().take(MAX_MESSAGE_LINES).collect::<Vec<_>>().join("\n");
    let start = &lines[..lines.floor_char_boundary(MAX_MESSAGE_BYTES)];
    format!("{start}{}", if start.len() < message.trim_end().len() { " …" } else { "" })
}
