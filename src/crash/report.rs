//! The record of one crash. It holds shapes and masked text, never a value.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::outcome::Role;
use super::trace::{Trace, fingerprint_without_trace};
use super::{CrashSite, Outcome, Rehearsal, Reproduction, Request, Secrets, Shape, Suspect};
use crate::golang::Executable;
use crate::protocol::Operation;

/// Raised only for a change that an older reader would misread. New fields need none.
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format_version: u64,
    pub fingerprint: String,
    pub time: Timestamp,
    /// Its name is the source address, such as `registry.terraform.io/hashicorp/vault`.
    pub provider: Program,
    /// A digest of the provider's files, which tells two builds of one version apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_build: Option<String>,
    /// Its name is `terraform` or `tofu`.
    pub cli: Option<Program>,
    /// The root module, from the top of its repository. Reports of 0.1.0 lack it and the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// Set for a death with no trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
    /// Whether the other calls in flight were able to finish.
    #[serde(default)]
    pub contained: bool,
    #[serde(default)]
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// Such as `exit status 1` or `signal: killed`.
    pub status: String,
    pub fatal_line: Option<String>,
}

/// A call that was in flight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The method's name in protocol 6.
    pub rpc: String,
    #[serde(default, with = "operation_name")]
    pub operation: Option<Operation>,
    pub kind: Kind,
    pub type_name: Option<String>,
    pub role: Role,
    /// Reports of 0.1.0 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// It is the read that completes an import.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_import: bool,
    /// A `keep_state` rule answered it, so the command went on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub state_kept: bool,
    /// Of the configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prior_shape: Option<Shape>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    /// Set if it crashed in a sealed copy of the provider, where it had no effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<Rehearsal>,
    /// Set if a scan found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<Reproduction>,
}

/// What a call is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Resource,
    Data,
    /// The provider's own configuration.
    Config,
    Ephemeral,
    Function,
    #[serde(other)]
    Other,
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("the report has format version {0}; a newer tfbrace is needed to read it")]
    Newer(u64),
    #[error("not a crash report, or a damaged one: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl Report {
    /// Masks the trace's message, after taking its fingerprint.
    pub fn of_trace(
        provider: Program,
        trace: &Trace,
        secrets: &Secrets,
        executable: Option<&Executable>,
    ) -> Self {
        let masked = Trace { message: secrets.mask(&trace.message, executable), ..trace.clone() };
        Self { trace: Some(masked), ..Self::new(provider, trace.fingerprint()) }
    }

    /// For a death with no trace. Masks the fatal line, after taking its fingerprint.
    pub fn of_exit(
        provider: Program,
        exit: Exit,
        secrets: &Secrets,
        executable: Option<&Executable>,
    ) -> Self {
        let reason = exit.fatal_line.as_ref().unwrap_or(&exit.status);
        let fingerprint = fingerprint_without_trace(short_source(&provider.name), reason);
        let fatal_line = exit.fatal_line.map(|line| secrets.mask(&line, executable));
        Self { exit: Some(Exit { fatal_line, ..exit }), ..Self::new(provider, fingerprint) }
    }

    fn new(provider: Program, fingerprint: String) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            fingerprint,
            time: Timestamp::now(),
            provider,
            provider_build: None,
            cli: None,
            directory: None,
            workspace: None,
            trace: None,
            exit: None,
            contained: false,
            calls: Vec::new(),
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self, ReportError> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u64,
        }
        match serde_json::from_slice::<Header>(json)?.format_version {
            ..=FORMAT_VERSION => Ok(serde_json::from_slice(json)?),
            newer => Err(ReportError::Newer(newer)),
        }
    }

    /// The provider's `namespace/type`, which is the same in both CLIs' registries.
    pub fn short_source(&self) -> &str {
        short_source(&self.provider.name)
    }

    pub fn is_about(&self, source: &str, version: Option<&str>) -> bool {
        self.short_source().eq_ignore_ascii_case(short_source(source))
            && self.provider.version.as_deref() == version
    }

    /// Whether the crash was in this call, in the read that ends a create. An import runs that read too.
    pub fn is_in_closing_read(&self, call: &Call) -> bool {
        let by_trace = || self.trace.as_ref().map(CrashSite::of) == Some(CrashSite::ClosingRead);
        call.role == Role::Culprit
            && call.rpc == "ApplyResourceChange"
            && call.operation == Some(Operation::Create)
            && call.outcome.map_or_else(by_trace, |outcome| outcome == Outcome::Created)
    }

    /// The calls in which the crash may have happened.
    pub fn accused(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.role != Role::Bystander)
    }
}

/// Without the host of either CLI's own registry.
pub fn short_source(source: &str) -> &str {
    ["registry.terraform.io/", "registry.opentofu.org/"]
        .iter()
        .find_map(|host| source.strip_prefix(host))
        .unwrap_or(source)
}

/// Such as `hashicorp/vault 5.9.0`.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(short_source(&self.name))?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

impl Call {
    /// Takes the operation and the shapes from `request`. The suspects are left to the caller.
    pub fn new(
        rpc: &str,
        kind: Kind,
        type_name: Option<&str>,
        role: Role,
        request: Option<&Request<'_>>,
    ) -> Self {
        let shape = |value| Shape::of(value, request.map(|request| &request.schema.block));
        Self {
            rpc: rpc.to_owned(),
            operation: request.and_then(Request::operation),
            kind,
            type_name: type_name.map(str::to_owned),
            role,
            outcome: None,
            follows_import: false,
            state_kept: false,
            shape: request.and_then(Request::wanted).map(shape),
            prior_shape: request.and_then(Request::state).map(shape),
            suspects: Vec::new(),
            rehearsal: None,
            reproduction: None,
        }
    }

    /// The block with placeholders for its values, to paste into an upstream bug report.
    pub fn skeleton(&self) -> Option<String> {
        let keyword = match self.kind {
            Kind::Resource => "resource",
            Kind::Data => "data",
            Kind::Ephemeral => "ephemeral",
            Kind::Config | Kind::Function | Kind::Other => "",
        };
        let header = match (keyword, &self.type_name) {
            ("", _) | (_, None) => "provider \"…\"".to_owned(),
            (_, Some(name)) => format!("{keyword} {name:?} \"example\""),
        };
        let body = self.shape.as_ref().or(self.prior_shape.as_ref())?.to_hcl_body();
        let body: String = body.lines().flat_map(|line| ["  ", line, "\n"]).collect();
        Some(format!("{header} {{\n{body}}}\n"))
    }
}

/// A name that only a later release knows is read as no operation.
mod operation_name {
    use serde::{Deserialize, Deserializer, Serialize as _, Serializer};

    use crate::protocol::Operation::{self, Create, Delete, Update};

    const NAMES: [(Operation, &str); 3] =
        [(Create, "create"), (Update, "update"), (Delete, "delete")];

    pub fn serialize<S: Serializer>(it: &Option<Operation>, to: S) -> Result<S::Ok, S::Error> {
        NAMES.iter().find(|(known, _)| Some(*known) == *it).map(|(_, name)| name).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Operation>, D::Error> {
        let name = Option::<String>::deserialize(from)?;
        Ok(NAMES.iter().find(|(_, known)| Some(*known) == name.as_deref()).map(|(it, _)| *it))
    }
}
