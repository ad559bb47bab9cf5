//! Recognises, at plan time, a shape that has crashed this build of the provider before.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::suspect::{Fit, candidates};
use super::{Folder, Kind, Request, Suspect};
use crate::protocol::Operation;

/// The explained crashes of one provider version while it applied a change, by resource type.
#[derive(Debug, Default)]
pub struct History(BTreeMap<String, Vec<PastCrash>>);

#[derive(Debug)]
struct PastCrash {
    fingerprint: String,
    operation: Option<Operation>,
    suspects: Vec<Suspect>,
}

/// Its text form is the detail of the warning.
#[derive(Debug)]
pub struct Recurrence {
    pub fingerprint: String,
    /// The place in the value that is being planned.
    pub suspect: Suspect,
}

impl History {
    /// Reads the folder once. One that cannot be read counts as empty. A report that does not say
    /// which build crashed counts for every build of its version.
    pub fn load(folder: &Folder, source: &str, version: Option<&str>, build: &str) -> Self {
        let mut history = Self::default();
        let mut seen = BTreeSet::new();
        for report in folder.load().unwrap_or_default().into_iter().map(|saved| saved.report) {
            let is_this_build =
                report.provider_build.as_ref().is_none_or(|crashed| crashed == build);
            let calls =
                report.accused().filter(|_| is_this_build && report.is_about(source, version));
            for call in calls.filter(|call| call.kind == Kind::Resource) {
                let Some(type_name) = &call.type_name else { continue };
                let places: Vec<_> = call.suspects.iter().map(Suspect::to_string).collect();
                let key = (type_name.clone(), call.operation.map(|o| o as u8), places);
                if call.rpc == "ApplyResourceChange" && !key.2.is_empty() && seen.insert(key) {
                    history.0.entry(type_name.clone()).or_default().push(PastCrash {
                        fingerprint: report.fingerprint.clone(),
                        operation: call.operation,
                        suspects: call.suspects.clone(),
                    });
                }
            }
        }
        history
    }

    /// Whether a plan of this type is worth decoding for [`History::check`].
    pub fn knows(&self, type_name: &str) -> bool {
        self.0.contains_key(type_name)
    }

    /// `request.planned` is the planned state of the provider's reply.
    pub fn check(&self, request: &Request<'_>) -> Option<Recurrence> {
        let crashes = self.0.get(request.type_name)?;
        if request.planned.map(|v| v.canonical()) == request.prior.map(|v| v.canonical()) {
            return None;
        }
        let present = candidates(request);
        crashes.iter().find_map(|crash| {
            let same_operation = crash.operation == request.operation();
            let again = |recorded: &Suspect| {
                let mut alike = present.iter().filter(|now| now.is_like(recorded));
                alike.find(|now| same_operation || now.fit == Fit::Strong)
            };
            // When several causes were equally likely, only all of them together are known to crash.
            let all = crash.suspects.iter().map(again).collect::<Option<Vec<_>>>()?;
            let suspect = all.first()?.accuse(request);
            Some(Recurrence { fingerprint: crash.fingerprint.clone(), suspect })
        })
    }
}

impl fmt::Display for Recurrence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fingerprint, suspect } = self;
        write!(
            f,
            "{suspect}. This provider version crashed on that here before (crash {fingerprint}), \
             and will probably crash again during the apply.\nNext: {}.",
            suspect.next_step()
        )
    }
}
