//! The objects that recorded crashes may have left behind.

use std::collections::BTreeSet;

use super::finding::known_crashes;
use crate::crash::{Call, Outcome, Report, Role};
use crate::protocol::Operation;
use crate::rules::Rules;

/// A create that a crash cost, and that may have made its object.
#[derive(Debug, PartialEq)]
pub struct Leftover<'a> {
    pub fingerprint: &'a str,
    pub type_name: &'a str,
    /// `Created`, `MaybeCreated` or `Recorded`.
    pub outcome: Outcome,
    /// The crash was in the read that ends the create, which an import runs too.
    pub crashed_in_read: bool,
}

/// One for each crash, type and outcome. Every record counts, since each run can leave its own.
pub fn leftovers<'a>(reports: &[&'a Report], rules: &Rules) -> Vec<Leftover<'a>> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for &report in reports {
        for call in report.calls.iter().filter(|call| is_create(call)) {
            let type_name = call.type_name.as_deref().unwrap_or("object");
            let crashed_in_read = report.is_in_closing_read(call);
            if let Some(outcome @ (Outcome::Created | Outcome::MaybeCreated | Outcome::Recorded)) =
                call.outcome.or_else(|| presumed_outcome(report, call, rules))
                && seen.insert((&report.fingerprint, type_name, outcome as u8, crashed_in_read))
            {
                all.push(Leftover {
                    fingerprint: &report.fingerprint,
                    type_name,
                    outcome,
                    crashed_in_read,
                });
            }
        }
    }
    all
}

fn is_create(call: &Call) -> bool {
    call.rpc == "ApplyResourceChange" && call.operation == Some(Operation::Create)
}

/// For a create whose report has no outcome, as those of 0.1.0 do not.
fn presumed_outcome(report: &Report, call: &Call, rules: &Rules) -> Option<Outcome> {
    let is_harmless = match call.role {
        Role::Bystander => report.contained,
        Role::Candidate => false,
        Role::Culprit => {
            let rules =
                rules.for_provider(&report.provider.name, report.provider.version.as_deref());
            known_crashes(report, &rules).iter().any(|it| it.is_before_api(Operation::Create))
        }
    };
    (!is_harmless).then_some(Outcome::MaybeCreated)
}
