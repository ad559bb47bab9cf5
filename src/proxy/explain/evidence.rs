//! A crash as a report: shapes, suspects and masked text.

use std::process::ExitStatus;

use super::values::Values;
use crate::crash::{self, Exit, Kind, Program, Report, Role, Secrets};
use crate::golang::Executable;
use crate::platform;
use crate::protocol::{Call, Rpc, Subject};
use crate::provider::{Crash, CrashKind, LostCall};

/// Its calls are in the crash's order. `settings` are the calls that configured the provider.
pub fn report(
    crash: &Crash,
    settings: &[Call],
    provider: Program,
    secrets: &Secrets,
    executable: Option<&Executable>,
) -> Report {
    let settings: Vec<_> = settings.iter().filter_map(Values::of).collect();
    let settings: Vec<_> = settings.iter().map(Values::request).collect();
    settings.iter().for_each(|request| secrets.remember_request(request));
    let calls = crash.calls.iter().map(|LostCall { call, role, .. }| {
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
            (&crash.trace, &request, *role != Role::Bystander)
        {
            let settings = if record.kind == Kind::Config { &[] } else { &settings[..] };
            record.suspects = crash::suspects(trace, request, settings, executable);
        }
        record
    });
    let calls = calls.collect();

    let report = match (&crash.trace, &crash.kind) {
        (Some(trace), _) => Report::of_trace(provider, trace, secrets, executable),
        (None, CrashKind::Contained | CrashKind::Stalled(_)) => {
            let exit = Exit { status: "a panic whose trace was lost".into(), fatal_line: None };
            Report::of_exit(provider, exit, secrets, None)
        }
        (None, CrashKind::Exited { status, last_words, launch }) => {
            let status = match (status, launch) {
                (Some(status), _) => describe(*status),
                (None, Some(_)) => "a failed start".into(),
                (None, None) => "a lost connection".into(),
            };
            let exit = Exit { status, fatal_line: last_words.clone() };
            Report::of_exit(provider, exit, secrets, executable)
        }
    };
    Report { calls, contained: matches!(crash.kind, CrashKind::Contained), ..report }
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
