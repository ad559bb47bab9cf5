//! What to do when no attribute is to blame. It says only what the trace shows.

use super::request::Request;
use super::site::CrashSite;
use super::suspect::empty_values;
use super::trace::{Class, Trace};

const REPORT: &str = "Try the provider's latest version. If that crashes too, \
                      `tfbrace triage --bug-report` writes a report for its maintainers.";

/// One to three sentences, from the trace alone or with the request.
pub fn advice(trace: &Trace, request: Option<&Request<'_>>) -> String {
    advice_at(CrashSite::of(trace), trace, request)
}

/// For a caller that knows the site better than the trace says.
pub fn advice_at(site: CrashSite, trace: &Trace, request: Option<&Request<'_>>) -> String {
    let guesses = || match request.map(empty_values).unwrap_or_default().join(", ") {
        empty if empty.is_empty() => REPORT.to_owned(),
        empty => format!("As a guess, set or remove what is empty: {empty}. {REPORT}"),
    };
    match (trace.class, site) {
        (Class::NilDereference, _) if lacks_client(trace) => {
            "The provider seems to have no client for this type. Check that the provider block \
             has the address and the credentials that it needs."
                .into()
        }
        (Class::ConcurrentMapAccess, _) => {
            "Calls that ran at once raced inside the provider. A `serialize` rule for the type \
             usually avoids that."
                .into()
        }
        (Class::OutOfMemory, _) => {
            "The provider ran out of memory. Lower `-parallelism`, or give it more.".into()
        }
        (_, CrashSite::ReadingReply | CrashSite::ClosingRead) => format!(
            "The provider crashed on what the API sent back, so a change to the configuration may \
             not help. {REPORT}"
        ),
        (_, CrashSite::Waiting) => {
            format!("The provider crashed while it polled the API, or retried a request. {REPORT}")
        }
        (_, CrashSite::BuildingRequest) => {
            format!("The provider crashed while it built its request to the API. {}", guesses())
        }
        (_, CrashSite::Unknown) => format!("This is a bug in the provider. {}", guesses()),
    }
}

/// The framework hands each resource its client in the resource's own `Configure` method.
fn lacks_client(trace: &Trace) -> bool {
    let configures = |name: &str| name.ends_with(").Configure") && !name.contains("rovider).");
    trace.own_frames().any(|frame| configures(&frame.function))
}
