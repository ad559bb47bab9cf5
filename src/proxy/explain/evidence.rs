//! An incident as a report: shapes, suspects and masked text.

use std::path::Path;
use std::process::ExitStatus;

use crate::crash::{self, Exit, Kind, Program, Report, Request, Secrets};
use crate::golang::Executable;
use crate::platform;
use crate::protocol::{Call, Rpc, Slot, Subject};
use crate::provider::{Ending, Incident, Role};
use crate::value::{Schema, Value, json};

/// A request's values, as far as they can be decoded.
pub struct Values<'a> {
    type_name: &'a str,
    schema: &'a Schema,
    config: Option<Value>,
    pub planned: Option<Value>,
    prior: Option<Value>,
}

impl<'a> Values<'a> {
    pub fn of(call: &'a Call) -> Option<Self> {
        let schema = call.schema.as_deref()?;
        let value = |slot| call.value(slot, &schema.ty)?.ok();
        let stored = || json::decode(call.field(Slot::RawState)?.get(1)?.as_ref(), &schema.ty).ok();
        Some(Self {
            type_name: call.type_name().unwrap_or_default(),
            schema,
            config: value(Slot::Config),
            planned: value(Slot::Planned),
            prior: value(Slot::Prior).or_else(stored),
        })
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            type_name: self.type_name,
            schema: self.schema,
            config: self.config.as_ref(),
            planned: self.planned.as_ref(),
            prior: self.prior.as_ref(),
        }
    }
}

/// Its calls are in the incident's order. `settings` are the calls that configured the provider.
pub fn report(
    incident: &Incident,
    settings: &[Call],
    provider: Program,
    secrets: &Secrets,
    executable: &Path,
) -> Report {
    let executable = Executable::open(executable).ok();
    let settings: Vec<_> = settings.iter().filter_map(Values::of).collect();
    let settings: Vec<_> = settings.iter().map(Values::request).collect();
    settings.iter().for_each(|request| secrets.remember_request(request));
    let calls = incident.calls.iter().map(|(call, role)| {
        let values = Values::of(call);
        let request = values.as_ref().map(Values::request);
        request.iter().for_each(|request| secrets.remember_request(request));
        let mut record = crash::Call::new(
            call.method.name,
            kind(call),
            call.type_name(),
            *role,
            request.as_ref(),
        );
        record.follows_import = call.follows_import;
        if let (Some(trace), Some(request), true) =
            (&incident.trace, &request, *role != Role::Bystander)
        {
            let settings = if record.kind == Kind::Config { &[] } else { &settings[..] };
            record.suspects = crash::suspects(trace, request, settings, executable.as_ref());
        }
        record
    });
    let calls = calls.collect();

    let report = match (&incident.trace, &incident.ending) {
        (Some(trace), _) => Report::of_trace(provider, trace, secrets, executable.as_ref()),
        (None, Ending::Contained { .. }) => {
            let exit = Exit { status: "a panic whose trace was lost".into(), fatal_line: None };
            Report::of_exit(provider, exit, secrets, None)
        }
        (None, Ending::Exited { status, last_words, launch }) => {
            let status = match (status, launch) {
                (Some(status), _) => describe(*status),
                (None, Some(_)) => "a failed start".into(),
                (None, None) => "a lost connection".into(),
            };
            let exit = Exit { status, fatal_line: last_words.clone() };
            Report::of_exit(provider, exit, secrets, executable.as_ref())
        }
    };
    Report { calls, contained: matches!(incident.ending, Ending::Contained { .. }), ..report }
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), platform::ending_signal(status)) {
        (Some(code), None) => format!("exit status {code}"),
        // Such as "signal: 9 (SIGKILL)".
        _ => status.to_string().replacen(':', "", 1),
    }
}

fn kind(call: &Call) -> Kind {
    match call.method.subject {
        Subject::Resource => Kind::Resource,
        Subject::DataSource => Kind::Data,
        Subject::Ephemeral => Kind::Ephemeral,
        Subject::Function => Kind::Function,
        _ if matches!(call.rpc(), Rpc::ConfigureProvider | Rpc::ValidateProviderConfig) => {
            Kind::Config
        }
        _ => Kind::Other,
    }
}
