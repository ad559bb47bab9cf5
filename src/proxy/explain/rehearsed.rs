//! The errors of a rehearsal.

use std::sync::Arc;

use super::account::{Account, anchor};
use super::explainer::Explainer;
use super::phrases::{coded, doing};
use crate::crash::{self, Cause, Code, Outcome, Proof, Rehearsal, Report, Role, Suspect};
use crate::protocol::{CRASHED, Diagnostic, Severity};
use crate::provider::{CrashKind, Unready};
use crate::rehearse::Finding;

/// A longer list is in the report.
const MOST_CAUSES: usize = 8;
const STATE: &str = "State: unchanged. This was a rehearsal, in a sealed copy of the provider.";
const FORESEEN: &str = "The provider gave this error in a rehearsal, before it had called its API.";
const UNLESS_REPLACED: &str = "tfbrace cannot tell whether that replaces this resource. If it does, this update is never made.";

impl Explainer {
    pub async fn of_rehearsed_crash(
        self: Arc<Self>,
        found: Finding,
        replacer: Option<&'static str>,
    ) -> Diagnostic {
        // Weighing the evidence may read much of a large binary.
        let error = tokio::task::spawn_blocking(move || self.rehearsed(&found, replacer));
        let unexplained = || Diagnostic::error(format!("{CRASHED} in a rehearsal"), STATE);
        error.await.ok().flatten().unwrap_or_else(unexplained)
    }

    /// They are only warnings: an earlier step of the apply may supply what is missing, such as a
    /// file. They are masked, because more people read a plan than an apply.
    pub async fn of_foreseen_errors(self: Arc<Self>, errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let warning = move |error: Diagnostic| {
            let [summary, detail] = [&error.summary, &error.detail].map(|it| self.filing.mask(it));
            let detail = format!("{detail}\n\n{FORESEEN}");
            Diagnostic::warning(
                format!("The apply is likely to fail: {summary}"),
                detail.trim_start(),
            )
            .at(&error.path)
        };
        let warnings = tokio::task::spawn_blocking(|| errors.into_iter().map(warning).collect());
        warnings.await.unwrap_or_default()
    }

    pub fn of_unready_copy(&self, why: &Unready) -> Diagnostic {
        let reason = match why {
            Unready::Unsealable(why) => format!("it cannot be sealed, because {why}."),
            Unready::Unconfigured(errors) => {
                let errors = Vec::from_iter(errors.iter().map(ToString::to_string)).join("\n");
                format!(
                    "a second copy refused the configuration that the first took:\n\n{}",
                    errors.trim_end()
                )
            }
            Unready::Crashed(crash) => match &crash.kind {
                CrashKind::Exited { launch: Some(why), .. } => {
                    format!("a second copy did not start: {why}.")
                }
                _ => "a second copy crashed while it was being configured.".into(),
            },
            Unready::Hung | Unready::TooManyStarts => {
                "a second copy did not finish its configuration. \
                The first may hold a lock that it waits for."
                    .into()
            }
        };
        let detail = format!(
            "The changes of {} have not been checked: {reason}\n\nNext: to plan without that check, \
             leave out `--rehearse` and unset TFBRACE_REHEARSE.",
            self.filing.provider
        );
        Diagnostic::error("tfbrace cannot rehearse this plan", detail)
    }

    fn rehearsed(&self, found: &Finding, replacer: Option<&'static str>) -> Option<Diagnostic> {
        let Finding { crash, rehearsal, .. } = found;
        let call = &crash.calls.first()?.call;
        let filed = self.filing.file_amended(crash, |report| record(found, report));
        let account = self.account(crash, &filed, Some(call), false);
        let suspects = &filed.report.calls.first()?.suspects;
        let (cause, next) = match rehearsal.proof {
            Some(proof) => (proved(suspects, proof), cure(suspects, proof)),
            None => unproved(&account, suspects, rehearsal),
        };
        let state = match replacer {
            Some(it) => format!("{STATE}\nThis is a warning because of `{it}`: {UNLESS_REPLACED}"),
            None => STATE.into(),
        };
        let summary = format!("{CRASHED} in a rehearsal of {}", doing(call));
        let mut error = account.error(summary, [cause, state, format!("Next: {next}")]);
        if let Some(first) = suspects.first().filter(|first| !first.in_provider) {
            error = error.at(&anchor(call, first));
        }
        Some(match replacer {
            Some(_) => Diagnostic { severity: Severity::Warning, ..error },
            None => coded(error, Code(Role::Culprit, Outcome::Unchanged)),
        })
    }
}

fn record(Finding { causes, rehearsal, .. }: &Finding, report: &mut Report) {
    let Some(call) = report.calls.first_mut() else { return };
    // The suspects have those keys of a JSON document that are no secret.
    let masked = |cause: &Suspect| {
        let is_same =
            |it: &&Suspect| it.path == cause.path && it.json_keys.len() == cause.json_keys.len();
        let safe = call.suspects.iter().filter(is_same).flat_map(|it| &it.json_keys);
        let key = |key: &String| safe.clone().find(|it| *it == key).cloned().unwrap_or("*".into());
        Suspect { json_keys: cause.json_keys.iter().map(key).collect(), ..cause.clone() }
    };
    if rehearsal.proof.is_some() {
        call.suspects = causes.iter().map(masked).collect();
    }
    (call.outcome, call.rehearsal) = (Some(Outcome::Unchanged), Some(rehearsal.clone()));
}

fn proved(causes: &[Suspect], proof: Proof) -> String {
    let these = if causes.len() == 1 { "that" } else { "these" };
    let listed = crash::list_causes(&causes[..causes.len().min(MOST_CAUSES)]);
    let more = if causes.len() > MOST_CAUSES { ", and more" } else { "" };
    format!("Cause: {listed}{more}.\nWith {these} put right, the change {}.", proof.reach.words())
}

fn cure(causes: &[Suspect], proof: Proof) -> String {
    let by_hand = |cause: &Suspect| match cause.cause {
        Cause::EmptyBlock if !proof.is_by_rules => Some("set something in the block"),
        Cause::EmptyString | Cause::NullElement if !proof.is_by_rules => {
            Some("give the element a value")
        }
        _ => cause.cure(),
    };
    match (causes.first().and_then(by_hand), proof.is_by_rules) {
        (Some(cure), true) => format!("{cure}, or run `tfbrace fix`."),
        (None, true) => "run `tfbrace fix`.".into(),
        (Some(cure), false) => format!("{cure}."),
        // Another order may pass, and yet pair the elements wrongly.
        (None, false) => "look for a provider version that has a fix.".into(),
    }
}

fn unproved(account: &Account, suspects: &[Suspect], rehearsal: &Rehearsal) -> (String, String) {
    let smallest = rehearsal.smallest_part.as_ref().map(|names| match &names[..] {
        [] => "It crashes with nothing set, too.".into(),
        names => format!("It still crashes with only these set: {}.", names.join(", ")),
    });
    let tried = "No edit that was tried gets the change as far as the API.".to_owned();
    let cause = Vec::from_iter(account.cause(suspects).into_iter().chain([tried]).chain(smallest));
    let next = match (&account.known[..], &account.crash.trace) {
        ([known, ..], _) => known.steps(),
        ([], Some(trace)) => crash::advice(trace, None),
        ([], None) => {
            "`tfbrace triage --bug-report` writes a report for the provider's maintainers.".into()
        }
    };
    (cause.join("\n"), next)
}
