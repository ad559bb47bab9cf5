//! The error that tells one call of the crash that cost it.

use super::filing::Filed;
use super::phrases::{REPLACED_OBJECT, coded, doing};
use super::state_line::StateLine;
use super::values::Values;
use crate::crash::{self, Cause, Code, Outcome, Role, Suspect};
use crate::platform::{self, Signal};
use crate::protocol::{CRASHED, Call, Diagnostic, OUTCOME_UNKNOWN, Operation, Rpc};
use crate::provider::{Crash, CrashKind};
use crate::rules::KnownCrash;
use crate::value::{Path, Step};

/// The report has the rest of a longer message.
const MAX_MESSAGE_LINES: usize = 8;
const MAX_MESSAGE_BYTES: usize = 1500;

const REHEARSE: &str = "\n`tfbrace run --rehearse` finds this crash during a plan, and can prove its \
    cause, if it comes before the provider calls its API.";

pub struct Account<'a> {
    pub crash: &'a Crash,
    pub filed: &'a Filed,
    pub cli: &'a str,
    /// What the rules know of this crash in this call.
    pub known: Vec<KnownCrash>,
    pub follows_delete: bool,
}

impl Account<'_> {
    /// For the crash's call of this index.
    pub fn of_sent(&self, index: usize) -> Diagnostic {
        let (lost, loss) = (&self.crash.calls[index], &self.filed.losses[index]);
        let (call, doing) = (&lost.call, doing(&lost.call));
        let suspects = &self.filed.report.calls[index].suspects;
        let is_culprit = lost.role == Role::Culprit;
        let state = StateLine {
            call,
            loss,
            cli: self.cli,
            follows_delete: self.follows_delete,
            own_crash: is_culprit.then_some(&self.filed.report.fingerprint),
            has_import_advice: is_culprit && self.known.iter().any(|it| it.next.contains("import")),
        };
        let error = match lost.role {
            Role::Culprit => {
                let mut next = self.next(call, suspects, loss.site);
                if self.known.is_empty()
                    && loss.id.is_none()
                    && !self.was_killed()
                    && may_be_rehearsed(call, loss.site)
                {
                    next += REHEARSE;
                }
                let lines = self.cause(suspects).into_iter().chain([state.text(), next]);
                let error = self.error(format!("{CRASHED} while {doing}"), lines);
                let first = suspects.iter().take(1).filter(|first| !first.in_provider);
                first.fold(error, |error, first| error.at(&anchor(call, first)))
            }
            Role::Candidate => {
                let count = self.filed.report.accused().count();
                let summary = format!("{CRASHED} during one of {count} calls, while {doing}");
                self.error(summary, [shared_cause(count, suspects), state.text(), self.narrowing()])
            }
            Role::Bystander => {
                let what = match self.crash.kind {
                    CrashKind::Contained | CrashKind::Stalled(_) => {
                        "The provider panicked in another call. This one then stopped making \
                         progress, probably on a lock that the other left held, and was ended."
                    }
                    CrashKind::Exited { .. } => {
                        "The provider crashed in another call, and this one died with it."
                    }
                };
                let (state, reference) = (state.text(), self.filed.reference());
                let detail = format!(
                    "{what} Its outcome is unknown.\n\n{}\n\n{reference}",
                    state.trim_end()
                );
                Diagnostic::error(format!("{OUTCOME_UNKNOWN} while {doing}"), detail)
            }
        };
        coded(error, Code(lost.role, loss.outcome))
    }

    /// The crash came while a process was being started or configured again for this call.
    pub fn of_unsent(&self, call: &Call) -> Diagnostic {
        let replayed = self.crash.calls.first().map(|replayed| &replayed.call);
        let replaced = if self.follows_delete { REPLACED_OBJECT } else { "" };
        let state = format!("State: the call for {} was never sent. {replaced}", doing(call));
        let next = match (&self.crash.trace, replayed) {
            (Some(_), Some(replayed)) => self.next(replayed, &[], crash::CrashSite::Unknown),
            (Some(trace), None) => format!("Next: {}", crash::advice(trace, None)),
            (None, _) => {
                "Next: check that the provider is built for this system and can run here; \
                 `init` installs it again. TF_LOG=debug shows what it printed."
                    .into()
            }
        };
        let stage = replayed.map_or("starting".into(), doing);
        let error = self.error(format!("{CRASHED} while {stage}"), [state.trim_end().into(), next]);
        coded(error, Code(Role::Culprit, Outcome::NeverSent))
    }

    /// A line for the user about a crash that failed no call.
    pub fn notice(&self) -> String {
        let headline = self.headline().replace('\n', " ");
        let reference = self.filed.reference().replace('\n', ". ");
        format!("{}. No call failed. {reference}", headline.trim_end_matches('.'))
    }

    pub fn error(&self, summary: String, lines: impl IntoIterator<Item = String>) -> Diagnostic {
        let headline = self.headline();
        let masked = (headline.contains(crash::secrets::MASK)).then(|| {
            "Masked: `***` may hide a secret. TF_LOG_PROVIDER=debug logs the whole text.".into()
        });
        let lines = Vec::from_iter(lines.into_iter().chain(masked)).join("\n");
        let detail = [&headline, lines.trim_end(), &self.filed.reference()].join("\n\n");
        Diagnostic::error(summary, detail)
    }

    fn headline(&self) -> String {
        let report = &self.filed.report;
        let provider = &report.provider;
        if let Some(trace) = &report.trace {
            let place = trace.top().map(|top| format!(" in {}", crash::place(top)));
            let caller = crash::caller_in_provider(trace);
            let caller = caller.map(|frame| format!("\nCalled from {}.", crash::place(frame)));
            let [place, caller] = [place, caller].map(Option::unwrap_or_default);
            return format!("{provider} panicked{place}:\n{}{caller}", shortened(&trace.message));
        }
        let status = report.exit.as_ref().map_or("", |exit| &exit.status);
        let mut text = match &self.crash.kind {
            CrashKind::Exited { launch: Some(error), status: Some(_), .. } => {
                format!("{provider} did not start: {error} ({status})")
            }
            CrashKind::Exited { launch: Some(error), .. } => {
                format!("{provider} did not start: {error}")
            }
            _ => format!("{provider} ended with {status}"),
        };
        if let Some(line) = report.exit.as_ref().and_then(|exit| exit.fatal_line.as_ref()) {
            text += &format!(", after printing:\n{}", shortened(line));
        }
        text
    }

    fn was_killed(&self) -> bool {
        matches!(
            self.crash.kind,
            CrashKind::Exited { status: Some(status), .. } if platform::was_ended_by(status, Signal::Kill)
        )
    }

    /// `None` where known advice has the cause among its own words.
    pub fn cause(&self, suspects: &[Suspect]) -> Option<String> {
        let known = self.known.iter().find_map(|known| known.cause.clone());
        let cause = match (suspects, known) {
            ([], Some(known)) => known,
            ([_, ..], Some(known)) => format!("{}. {known}", list(suspects)),
            ([_, ..], None) => format!("{}.", list(suspects)),
            _ if !self.known.is_empty() => return None,
            _ if self.was_killed() => {
                "it was killed, most often by the kernel for lack of memory.".into()
            }
            _ => "not known; nothing in the request points to one.".into(),
        };
        Some(format!("Likely cause: {cause}"))
    }

    fn next(&self, call: &Call, suspects: &[Suspect], site: crash::CrashSite) -> String {
        let step = match (&self.crash.trace, suspects.first()) {
            _ if !self.known.is_empty() => {
                Vec::from_iter(self.known.iter().map(KnownCrash::steps)).join("\n")
            }
            (_, Some(first)) => format!("{}.", first.next_step()),
            (Some(trace), None) => {
                let values = Values::of(call);
                crash::advice_at(site, trace, values.as_ref().map(Values::request).as_ref())
            }
            (None, None) if self.was_killed() => {
                "give it more memory, or lower `-parallelism`.".into()
            }
            (None, None) => "TF_LOG=debug shows what the provider was doing when it ended.".into(),
        };
        let way_past = match (call.rpc(), call.follows_import) {
            (Rpc::ReadResource, true) => {
                "\nThis is the read that completes an import, so the object cannot be adopted until \
                 the crash is cured."
            }
            (Rpc::ReadResource, false) => {
                "\nTo plan the other resources meanwhile, run `tfbrace fix --allow-stale`. It writes \
                 a keep_state rule, which hides this resource's drift."
            }
            _ => "",
        };
        format!("Next: {step}{way_past}")
    }

    /// Provoking the crash again is worth it only where that cannot orphan an object.
    fn narrowing(&self) -> String {
        let is_create = |index: usize| {
            let loss = &self.filed.losses[index];
            loss.may_be_orphan() || loss.outcome == Outcome::Recorded
        };
        let step = match (0..self.crash.calls.len()).any(is_create) {
            _ if self.was_killed() => "If it was killed for lack of memory, give it more.",
            true => "`tfbrace triage --bug-report` writes a report for the provider's maintainers.",
            false => "With `-parallelism=1`, the same crash would name its call.",
        };
        format!("Next: check the state as above. {step}")
    }
}

fn may_be_rehearsed(call: &Call, site: crash::CrashSite) -> bool {
    let is_early = matches!(site, crash::CrashSite::BuildingRequest | crash::CrashSite::Unknown);
    let is_written = call.is_change() && call.operation().is_some_and(|it| it != Operation::Delete);
    cfg!(contains_panics) && is_early && is_written
}

fn shared_cause(count: usize, suspects: &[Suspect]) -> String {
    let own = match suspects {
        [] => String::new(),
        _ => format!(" If it was this one: {}.", list(suspects)),
    };
    format!(
        "Likely cause: not known. {count} calls were in flight, and nothing shows which one it was. \
         The outcome of this one is unknown.{own}"
    )
}

/// OpenTofu finds a block's line only from a path that goes on into the block.
pub fn anchor(call: &Call, suspect: &Suspect) -> Path {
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
