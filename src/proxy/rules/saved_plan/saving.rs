//! Records the rules of a plan that is being saved.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;

use super::private;
use super::record::{self, FORMAT_VERSION, Record, RecordedRule};
use crate::protocol::{Call, Reply, Rpc, Slot};
use crate::rules::{Action, CallEdits, Input, ProviderRules, Rule, Scope, Stage};
use crate::workspace::PlanFile;

pub struct NewPlan {
    pub path: PathBuf,
    /// Whether the record will be added to the file. Otherwise the changes carry it.
    is_sealed: bool,
    /// By provider and digest.
    entries: Mutex<BTreeMap<(String, String), RecordedRule>>,
}

/// One provider's part in a [`NewPlan`].
pub struct Saving {
    plan: Arc<NewPlan>,
    provider: String,
    rules: Vec<(Arc<Rule>, String)>,
}

impl NewPlan {
    pub fn new(path: &Path, is_sealed: bool) -> Self {
        // Nothing can be added to a pipe or a device afterwards.
        let is_sealed = is_sealed && path.metadata().map_or(true, |it| it.is_file());
        Self { path: path.to_owned(), is_sealed, entries: Mutex::default() }
    }

    pub fn seal(&self) -> anyhow::Result<()> {
        if !self.is_sealed {
            return Ok(());
        }
        let mut rules = Vec::from_iter(self.entries.lock().values().cloned());
        let is_needed = rules.iter().any(|entry| entry.is_used);
        let write = || {
            let file = match PlanFile::open(&self.path) {
                Ok(Some(file)) => file,
                // The run was remote, or a wrapper has taken the file away.
                _ if !is_needed => return Ok(()),
                Ok(None) => return Err(io::Error::other("it is not a plan")),
                Err(error) => return Err(error),
            };
            if file.is_encrypted {
                rules.iter_mut().for_each(|entry| entry.name = None);
            }
            if !is_needed && file.note::<Record>()?.is_some() {
                return Ok(());
            }
            file.add_note(&Record { format_version: FORMAT_VERSION, rules })
        };
        let is_untouched = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
        };
        let written =
            write().or_else(|it| if !is_needed && is_untouched(&it) { Ok(()) } else { Err(it) });
        written.with_context(|| {
            format!(
                "do not apply {}, but plan again: tfbrace could not record its rules in it",
                self.path.display()
            )
        })
    }
}

impl Saving {
    pub fn new(plan: Arc<NewPlan>, rules: &ProviderRules) -> Self {
        let saving = Self { plan, provider: rules.source().to_lowercase(), rules: rules.digests() };
        let mut entries = saving.plan.entries.lock();
        for (_, digest) in &saving.rules {
            let (provider, digest) = saving.key(digest);
            let unused = RecordedRule { provider, digest, is_used: false, name: None };
            entries.entry(saving.key(&unused.digest)).or_insert(unused);
        }
        drop(entries);
        saving
    }

    fn key(&self, digest: &str) -> (String, String) {
        (self.provider.clone(), digest.to_owned())
    }

    pub fn note_used<'r>(&self, used: impl Iterator<Item = &'r Arc<Rule>>) {
        let mut entries = self.plan.entries.lock();
        let digest = |rule| self.rules.iter().find(|(known, _)| Arc::ptr_eq(known, rule));
        for (rule, digest) in used.filter_map(digest) {
            if let Some(entry) = entries.get_mut(&self.key(digest)).filter(|it| !it.is_used) {
                (entry.is_used, entry.name) = (true, Some(record::name(rule)));
            }
        }
    }

    /// The plan counts on a rule that waits for a value, though it announces nothing yet.
    pub fn note_undecided(&self, edits: &CallEdits, rules: &[Arc<Rule>]) {
        let config = edits.original().get(Input::Config);
        self.note_used(rules.iter().filter(|rule| {
            // A data source that waits for a value is only validated.
            let last_call = match rule.scope {
                Scope::Resource(_) => Stage::Plan,
                Scope::Data(_) => Stage::Validate,
                Scope::Config | Scope::Provider => Stage::Configure,
            };
            edits.stage() == last_call
                && !matches!(*rule.action, Action::Reject(_))
                && rule.is_undecided(config)
        }));
    }

    /// Has a planned change carry the entries of its type and of the provider's configuration.
    pub fn mark(&self, call: &Call, reply: &mut Reply) {
        if self.plan.is_sealed || call.rpc() != Rpc::PlanResourceChange || reply.is_error() {
            return;
        }
        let scope = Scope::Resource(call.type_name().unwrap_or_default().to_owned());
        let all = self.plan.entries.lock();
        let entries: Vec<_> = (self.rules.iter())
            .filter(|(rule, _)| rule.scope == scope || rule.scope == Scope::Config)
            .filter_map(|(_, digest)| all.get(&self.key(digest)).cloned())
            .collect();
        let own = reply.field(Slot::Private).filter(|_| !entries.is_empty());
        if let Some(marked) = own.and_then(|own| private::add(own.as_ref(), entries)) {
            reply.set_field(Slot::Private, marked);
        }
    }
}
