//! The layer that applies rules, and the guards that need none.

mod edit;
mod imports;
mod keep_state;
mod order;
mod plan;
mod queue;
mod relay;
mod upgrade;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use self::imports::Imports;
use self::queue::Queues;
use self::relay::Relays;
use super::{Concern, Next};
use crate::environment::Environment;
use crate::protocol::{Call, Diagnostic, Operation, Reply, Rpc, Subject};
use crate::rules::{Change, ProviderRules, Scope, Stage};

/// What one command's connections to one provider share.
pub struct Shared {
    rules: ProviderRules,
    queues: Queues,
    /// The summary and detail of each warning given so far.
    said: Mutex<HashSet<(String, String)>>,
    /// How many states `keep_state` has kept.
    kept: AtomicUsize,
}

/// The layer, for one connection.
pub struct Apply {
    shared: Arc<Shared>,
    relays: Relays,
    imports: Imports,
    /// Only the plan phase refreshes, which tells its plans from those that an apply repeats.
    has_refreshed: AtomicBool,
    is_stopped: AtomicBool,
    /// The resource types whose plans came from SDKv2. An apply always plans again first.
    legacy_types: Mutex<HashSet<String>>,
}

impl Shared {
    pub fn new(rules: ProviderRules) -> Self {
        Self { rules, queues: Queues::default(), said: Mutex::default(), kept: 0.into() }
    }

    fn warn_once(&self, reply: &mut Reply, warning: &Diagnostic) {
        let text = (warning.summary.clone(), warning.detail.clone());
        if reply.message.is_some() && self.said.lock().insert(text) {
            reply.push(warning);
        }
    }

    fn announce(&self, reply: &mut Reply, changes: impl IntoIterator<Item = Change>) {
        for change in changes.into_iter().filter(|change| !change.rule.quiet) {
            self.warn_once(reply, &change.announcement());
        }
    }

    /// No call would ever meet a rule for a misspelt type. It is only a warning, since a file may
    /// serve modules that lock other versions of the provider.
    fn report_mistakes(&self, call: &Call, reply: &mut Reply) {
        let Some(schemas) = &call.schemas else { return };
        let written = self.rules.iter().filter(|rule| !rule.origin.is_builtin());
        for error in written.filter_map(|rule| rule.check_type(schemas).err()) {
            let summary = "A tfbrace rule names a type that the provider lacks";
            self.warn_once(reply, &Diagnostic::warning(summary, error.indented()));
        }
    }

    fn advise(&self, scope: &Scope, reply: &mut Reply) {
        if self.rules.is_empty() {
            return;
        }
        for error in reply.errors() {
            for advice in self.rules.advice_for_error(scope, &error.to_string()) {
                let summary = format!("Known provider fault: {}", error.summary);
                self.warn_once(reply, &Diagnostic::warning(summary, advice));
            }
        }
    }
}

impl Apply {
    /// The environment and the directory are those that the provider runs with.
    pub fn new(shared: Arc<Shared>, environment: Environment, directory: PathBuf) -> Self {
        let relays = Relays::new(environment, directory);
        let (imports, has_refreshed, is_stopped, legacy_types) = Default::default();
        Self { shared, relays, imports, has_refreshed, is_stopped, legacy_types }
    }
}

impl Concern for Apply {
    async fn handle(&self, mut call: Call, next: &Next) -> Reply {
        call.follows_import = self.imports.is_completed_by(&call);
        match call.rpc() {
            Rpc::ReadResource => self.has_refreshed.store(true, Ordering::Relaxed),
            Rpc::StopProvider => self.is_stopped.store(true, Ordering::Relaxed),
            _ => {}
        }
        let scope = scope(&call);
        let rules = self.shared.rules.for_scope(&scope);
        let stage = stage(&call);
        let mut reply = match stage {
            None => next.send(call.clone()).await,
            Some(Stage::Upgrade) => self.upgrade(&call, rules, next).await,
            Some(stage) => self.edit(&call, stage, rules, next).await,
        };
        self.imports.note(&reply);
        if let Some(kept) = keep_state::answer(&call, &reply, rules, &self.shared.kept) {
            reply = kept;
        }
        if stage == Some(Stage::Plan)
            && let Some(hint) = order::hint(&call, &reply, rules)
        {
            self.shared.warn_once(&mut reply, &hint);
        }
        if stage == Some(Stage::Configure) {
            self.shared.report_mistakes(&call, &mut reply);
        }
        self.shared.advise(&scope, &mut reply);
        reply
    }
}

fn scope(call: &Call) -> Scope {
    let name = || call.type_name().unwrap_or_default().to_owned();
    match call.method.subject {
        Subject::Provider => Scope::Config,
        Subject::Resource => Scope::Resource(name()),
        Subject::DataSource => Scope::Data(name()),
        _ => Scope::Provider,
    }
}

fn stage(call: &Call) -> Option<Stage> {
    Some(match call.rpc() {
        Rpc::ValidateProviderConfig
        | Rpc::ValidateResourceConfig
        | Rpc::ValidateDataResourceConfig => Stage::Validate,
        Rpc::ConfigureProvider => Stage::Configure,
        Rpc::UpgradeResourceState => Stage::Upgrade,
        Rpc::ReadResource | Rpc::ReadDataSource => Stage::Read,
        Rpc::PlanResourceChange => Stage::Plan,
        Rpc::ApplyResourceChange => apply_stage(call.operation()?),
        _ => return None,
    })
}

fn apply_stage(operation: Operation) -> Stage {
    match operation {
        Operation::Create => Stage::Create,
        Operation::Update => Stage::Update,
        Operation::Delete => Stage::Delete,
    }
}
