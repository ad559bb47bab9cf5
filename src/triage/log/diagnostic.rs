//! What the CLI and tfbrace say about a crash, as opposed to the trace itself.

use std::sync::LazyLock;

use regex::Regex;

use super::own_error::{code_in, id_in, outcome_in_old_words, reference_in};
use crate::crash::trace::rpc_name;
use crate::crash::{Code, Outcome, Role};
use crate::protocol::{CRASHED, NOT_SENT, OUTCOME_UNKNOWN};
use crate::triage::address::{mode, resource_type};
use crate::triage::occurrence::{ConfigLine, RootModule};

pub(super) const NO_RESPONSE: &str = "Plugin did not respond";
/// Above a provider's trace, and below it.
pub(super) const BANNER: &str = "Stack trace from the ";
pub(super) const FOOTER: &str = " plugin crashed";

/// An error of the CLI, from its text or from a `-json` record.
#[derive(Default)]
pub(super) struct LoggedError {
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    pub place: Option<ConfigLine>,
    /// The terragrunt unit that printed it.
    pub unit: Option<RootModule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorKind {
    /// The stock CLI lost its provider during this call.
    NoResponse,
    /// The same, unless the user interrupted the run.
    Cancelled,
    /// tfbrace blames this call.
    Crashed,
    /// The provider caught a panic in this call.
    Recovered,
    /// tfbrace saw this call die, and cannot blame it.
    Bystander,
    /// tfbrace did not send this call, because of an earlier crash.
    Refused,
    Other,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

impl LoggedError {
    pub fn kind(&self) -> ErrorKind {
        let Self { summary, detail, .. } = self;
        if let Some(Code(role, outcome)) = code_in(detail) {
            let is_of_crash = self.tells_of_guarded_crash() || summary.starts_with(NOT_SENT);
            match (role, outcome) {
                (_, Outcome::NeverSent | Outcome::Unchanged) if !is_of_crash => ErrorKind::Other,
                (Role::Culprit, _) => ErrorKind::Crashed,
                (Role::Bystander, Outcome::NeverSent) => ErrorKind::Refused,
                _ => ErrorKind::Bystander,
            }
        } else if summary.starts_with(NO_RESPONSE)
            // Before Terraform 0.14.
            || summary.contains("rpc error: code = Unavailable desc = transport is closing")
        {
            ErrorKind::NoResponse
        } else if summary.starts_with("Request cancelled") && self.rpc().is_some() {
            ErrorKind::Cancelled
        } else if summary.starts_with(CRASHED) {
            if summary.contains("during one of") {
                ErrorKind::Bystander
            } else {
                ErrorKind::Crashed
            }
        } else if summary.starts_with(OUTCOME_UNKNOWN)
            || detail.contains("\nState: nothing was recorded")
        {
            ErrorKind::Bystander
        } else if summary.starts_with(NOT_SENT) {
            ErrorKind::Refused
        } else if [summary, detail].iter().any(|text| text.contains("runtime/panic.go:")) {
            ErrorKind::Recovered
        } else {
            ErrorKind::Other
        }
    }

    /// Whether this is tfbrace's error for a call that was in the provider when it crashed.
    pub fn tells_of_guarded_crash(&self) -> bool {
        self.summary.starts_with(CRASHED) || self.summary.starts_with(OUTCOME_UNKNOWN)
    }

    /// The same, but for a call that was open when tfbrace shut the provider down. That error is
    /// whole, and names no crash.
    pub fn implies_guarded_crash(&self) -> bool {
        self.summary.starts_with(CRASHED)
            || self.tells_of_guarded_crash() && code_in(&self.detail).is_none()
    }

    /// What tfbrace says became of the call.
    pub fn outcome(&self) -> Option<Outcome> {
        let refused = || self.summary.starts_with(NOT_SENT).then_some(Outcome::NeverSent);
        let coded = code_in(&self.detail).map(|Code(_, outcome)| outcome);
        coded.or_else(refused).or_else(|| outcome_in_old_words(&self.detail))
    }

    /// Whether the call may have left an object that the state lacks, for all that the error says.
    pub fn may_be_of_create(&self) -> bool {
        match self.outcome() {
            Some(Outcome::Unknown) => self.address.as_deref().is_none_or(|it| mode(it).is_none()),
            Some(outcome) => matches!(outcome, Outcome::Created | Outcome::MaybeCreated),
            None if self.tells_of_guarded_crash() => true,
            None => match self.kind() {
                ErrorKind::NoResponse | ErrorKind::Cancelled => {
                    self.rpc().is_none_or(|rpc| rpc == "ApplyResourceChange")
                }
                _ => false,
            },
        }
    }

    /// Whether a paste has lost its line ends, so that one error cannot be told from the next.
    pub fn is_run_together(&self) -> bool {
        self.kind() != ErrorKind::Other && self.detail.is_empty() && self.summary.len() > 300
    }

    pub fn report_name(&self) -> Option<String> {
        reference_in(&self.detail)?.1.map(str::to_owned)
    }

    pub fn object_id(&self) -> Option<String> {
        id_in(&self.detail).map(str::to_owned)
    }

    /// The call that the stock CLI says it lost.
    pub fn rpc(&self) -> Option<&str> {
        let (_, rest) = self.detail.split_once("GRPCProvider).")?;
        rest.split(|c: char| !c.is_ascii_alphabetic()).next().map(rpc_name)
    }

    /// The provider's name, by the convention that a type starts with it.
    pub fn provider(&self) -> Option<&str> {
        let address = self.address.as_deref()?;
        match address.split_once("provider[\"") {
            Some((_, source)) => source.split('"').next()?.rsplit('/').next(),
            None => resource_type(address)?.split('_').next(),
        }
    }
}

/// A provider as its binary is named: `terraform-provider-NAME_vVERSION_x5.exe`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Plugin {
    pub name: String,
    pub version: Option<String>,
}

impl Plugin {
    pub fn named_in(text: &str) -> Option<Self> {
        static BINARY: LazyLock<Regex> = LazyLock::new(|| {
            let version = r"[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z]+(?:[.-][0-9]+)*)?";
            pattern(&format!(r"terraform-provider-([A-Za-z0-9-]{{1,64}})(?:[_.]v?({version}))?"))
        });
        let found = BINARY.captures(text)?;
        let version = found.get(2).map(|version| version.as_str().to_owned());
        Some(Self { name: found[1].to_lowercase(), version })
    }
}
