//! Warns at plan time of a shape that has crashed this build of the provider before.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::explain::Values;
use super::{Concern, Next};
use crate::crash::{Folder, History, Program};
use crate::protocol::{Call, Diagnostic, Reply, Rpc, Slot};
use crate::rules::{ProviderRules, Scope, Stage};
use crate::value::Path;

pub struct WarnOfKnownShapes {
    folder: Folder,
    provider: Program,
    build: String,
    rules: ProviderRules,
    history: OnceLock<History>,
    /// A hash of each configuration that has had its warning, since an apply plans it again.
    warned: Mutex<HashSet<u64>>,
}

impl WarnOfKnownShapes {
    pub fn new(folder: Folder, provider: Program, build: String, rules: ProviderRules) -> Self {
        Self { folder, provider, build, rules, history: OnceLock::new(), warned: Mutex::default() }
    }

    fn history(&self) -> &History {
        let Program { name, version } = &self.provider;
        self.history
            .get_or_init(|| History::load(&self.folder, name, version.as_deref(), &self.build))
    }

    /// A rule that acts only at apply leaves the shape in the plan.
    fn is_handled_at_apply(&self, type_name: &str, path: &Path) -> bool {
        self.rules.for_scope(&Scope::Resource(type_name.into())).iter().any(|rule| {
            let mut names = rule.route.iter().flat_map(|route| route.names()).zip(path.names());
            rule.route.is_some()
                && [Stage::Create, Stage::Update].iter().any(|stage| rule.is_foreseen(*stage))
                && names.all(|(ours, theirs)| ours == theirs)
        })
    }

    fn warning(&self, call: &Call, reply: &Reply) -> Option<Diagnostic> {
        let mut values = Values::of(call)?;
        values.planned = Some(reply.value(Slot::Planned, &call.schema.as_ref()?.ty)?.ok()?);
        let recurrence = self.history().check(&values.request())?;
        if self.is_handled_at_apply(call.type_name()?, &recurrence.suspect.path) {
            return None;
        }
        let mut warned = self.warned.lock();
        let hash = warned.hasher().hash_one((call.type_name(), call.field(Slot::Config)?.as_ref()));
        warned.insert(hash).then_some(())?;
        let summary = "This shape has crashed the provider before";
        Some(Diagnostic::warning(summary, recurrence.to_string()).at(&recurrence.suspect.path))
    }
}

impl Concern for WarnOfKnownShapes {
    async fn handle(&self, call: Call, next: &Next) -> Reply {
        let is_known = |name| self.history().knows(name);
        if call.rpc() != Rpc::PlanResourceChange || !call.type_name().is_some_and(is_known) {
            return next.send(call).await;
        }
        let mut reply = next.send(call.clone()).await;
        if let Some(warning) = self.warning(&call, &reply) {
            reply.push(&warning);
        }
        reply
    }
}
