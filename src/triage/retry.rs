//! What a crashed run left behind, and whether it is safe to run again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::address::{import_block, mode, resource_type};
use super::occurrence::{LogPosition, RootModule};
use crate::crash::{Call, Kind, Outcome, Report, Role};
use crate::protocol::Operation;

/// One `plan` or `apply` in a log, or the reports of one root module that no log accounts for.
pub struct Run {
    pub source: LogPosition,
    pub root_module: Option<RootModule>,
    pub resources: Vec<Resource>,
    /// False if the log does not show what became of every change.
    pub(super) is_complete: bool,
    /// The reports that its errors name, without `.json`.
    pub(super) reports: BTreeSet<String>,
    /// The other files that tell of it.
    pub(super) also_in: Vec<Arc<str>>,
}

#[derive(Clone)]
pub struct Resource {
    /// A report has none.
    pub address: Option<String>,
    pub type_name: Option<String>,
    /// Such as `data`. None for a managed resource.
    pub(super) mode: Option<String>,
    /// As the CLI names it: `create`, `update`, `delete` or `read`. None if no change had started.
    pub action: Option<String>,
    pub involvement: Involvement,
    pub state: Outcome,
    /// The ID of an object that the state lacks, in quotes.
    pub id: Option<String>,
    /// Calls in reports that are alike are listed once.
    pub count: usize,
}

/// How a crash touched a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Involvement {
    Crashed,
    Refused,
    Unknown,
}

/// The run that one report shows.
pub(super) struct Reported {
    /// The file's name without `.json`, as tfbrace gave it.
    pub name: String,
    /// Equal for copies of one report.
    pub id: String,
    pub run: Run,
}

impl Involvement {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Crashed => "crashed",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }
}

impl Resource {
    pub(super) fn at(
        address: String,
        action: Option<String>,
        involvement: Involvement,
        state: Outcome,
    ) -> Self {
        let type_name = resource_type(&address).map(str::to_owned);
        let mode = mode(&address).map(str::to_owned);
        Self {
            address: Some(address),
            type_name,
            mode,
            action,
            involvement,
            state,
            id: None,
            count: 1,
        }
    }

    /// None for a call that was sent again, or that is about no resource. A report of 0.1.0 has no
    /// outcomes, so its creates count as not recorded.
    fn of_call(report: &Report, call: &Call) -> Option<Self> {
        let is_change = call.rpc == "ApplyResourceChange" && call.rehearsal.is_none();
        let operation = call.operation.filter(|_| is_change);
        let state = match (call.outcome, operation) {
            (None | Some(Outcome::Unchanged), _) if call.role == Role::Bystander && !is_change => {
                return None;
            }
            (Some(outcome), _) => outcome,
            _ if report.is_in_closing_read(call) => Outcome::Created,
            (None, _) if !is_change => Outcome::Unchanged,
            (None, Some(Operation::Update | Operation::Delete)) => Outcome::MaybeChanged,
            (None, _) => Outcome::MaybeCreated,
        };
        let action = match operation {
            Some(Operation::Update) => Some("update"),
            Some(Operation::Delete) => Some("delete"),
            _ => is_change.then_some("create"),
        };
        let involvement = match (call.role, state) {
            (Role::Culprit, _) => Involvement::Crashed,
            (_, Outcome::NeverSent) => Involvement::Refused,
            _ => Involvement::Unknown,
        };
        let (type_name, action) = (Some(call.type_name.clone()?), action.map(str::to_owned));
        let mode = match call.kind {
            Kind::Resource => None,
            Kind::Data => Some("data".to_owned()),
            Kind::Ephemeral => Some("ephemeral".to_owned()),
            Kind::Config | Kind::Function | Kind::Other => return None,
        };
        Some(Self {
            address: None,
            type_name,
            mode,
            action,
            involvement,
            state,
            id: None,
            count: 1,
        })
    }

    /// The address, with `NAME` for a name that is not known.
    pub fn label(&self) -> String {
        let mode = self.mode.as_ref().map(|mode| format!("{mode}.")).unwrap_or_default();
        let unnamed = || format!("{mode}{}.NAME", self.type_name.as_deref().unwrap_or("TYPE"));
        self.address.clone().unwrap_or_else(unnamed)
    }

    /// Whether the object may exist although the state lacks it, so that a retry makes another.
    pub fn may_be_orphan(&self) -> bool {
        matches!(self.state, Outcome::Created | Outcome::MaybeCreated)
            || self.state == Outcome::Unknown && self.is_create()
    }

    /// A retry destroys a tainted object, and creates it again.
    pub fn is_tainted(&self) -> bool {
        self.state == Outcome::Recorded && self.action.as_deref() != Some("update")
    }

    /// Whether the crash was in the read that ends its create. An import runs that read too.
    pub fn crashed_in_read(&self) -> bool {
        self.involvement == Involvement::Crashed && self.state == Outcome::Created
    }

    pub fn import(&self) -> Option<String> {
        // Some providers make the ID from the name, before they find that the name is taken.
        let caution = match (&self.id, self.state) {
            (None, _) | (_, Outcome::Created) => "",
            _ => {
                "# An object with this ID may be someone else's. Import it only if this run made it.\n"
            }
        };
        let block = || caution.to_owned() + &import_block(&self.label(), self.id.as_deref());
        (self.may_be_orphan() && !self.crashed_in_read()).then(block)
    }

    /// All that a report tells of it.
    fn call(&self) -> impl PartialEq {
        (&self.type_name, &self.mode, &self.action, self.involvement, self.state)
    }

    fn is_create(&self) -> bool {
        self.action.as_deref() == Some("create")
    }

    fn was_sent_to_create(&self) -> bool {
        self.may_be_orphan()
            || self.is_tainted()
            || self.is_create() && self.involvement == Involvement::Crashed
    }
}

impl Run {
    pub(super) fn new(source: LogPosition, root_module: Option<RootModule>) -> Self {
        Self {
            source,
            root_module,
            resources: Vec::new(),
            is_complete: true,
            reports: BTreeSet::new(),
            also_in: Vec::new(),
        }
    }

    pub(super) fn of_report(
        report: &Report,
        source: LogPosition,
        root: Option<RootModule>,
    ) -> Self {
        let resources = report.calls.iter().filter_map(|call| Resource::of_call(report, call));
        Self { resources: resources.collect(), ..Self::new(source, root) }
    }

    /// False if an object may exist that the state does not have, which a retry would create again.
    pub fn is_safe_to_retry(&self) -> bool {
        self.is_complete && !self.resources.iter().any(Resource::may_be_orphan)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<str>> {
        [&self.source.name].into_iter().chain(&self.also_in)
    }

    /// Adds the creates that the reports show and a log that was cut short does not.
    fn complete_from(&mut self, reports: &[&Run]) {
        let mut shown = HashMap::<Option<String>, usize>::new();
        for resource in self.resources.iter().filter(|it| it.was_sent_to_create()) {
            *shown.entry(resource.type_name.clone()).or_default() += 1;
        }
        let mut creates: Vec<_> = reports.iter().flat_map(|run| &run.resources).collect();
        creates.retain(|it| it.was_sent_to_create());
        // If it is not clear which are missing, it is those that need care.
        creates.sort_by_key(|it| it.may_be_orphan());
        for create in creates {
            match shown.get_mut(&create.type_name) {
                Some(left @ 1..) => *left -= 1,
                _ => self.resources.push(create.clone()),
            }
        }
    }

    fn absorb(&mut self, other: Self) {
        for resource in other.resources {
            let is_alike = |it: &&mut Resource| it.call() == resource.call();
            match self.resources.iter_mut().find(is_alike) {
                Some(alike) => alike.count += resource.count,
                None => self.resources.push(resource),
            }
        }
        self.also_in.push(other.source.name);
    }
}

/// Joins each report to the run whose errors name it. The others make a run for each root module.
pub(super) fn join(mut runs: Vec<Run>, mut reported: Vec<Reported>) -> Vec<Run> {
    let mut ids = BTreeSet::new();
    reported.retain(|report| ids.insert(report.id.clone()));
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (at, report) in reported.iter().enumerate() {
        by_name.entry(&report.name).or_default().push(at);
    }
    let mut is_joined = vec![false; reported.len()];
    for run in &mut runs {
        // Root modules that crash in the same second give their reports the same name.
        let is_own = |at: &&usize| match (&run.root_module, &reported[**at].run.root_module) {
            (Some(ours), Some(theirs)) => theirs.refines(ours),
            _ => true,
        };
        let sole = |name: &String| {
            let mut own = by_name.get(name.as_str())?.iter().filter(is_own);
            own.next().copied().filter(|_| own.next().is_none())
        };
        let own: Vec<usize> = run.reports.iter().filter_map(sole).collect();
        own.iter().for_each(|&at| is_joined[at] = true);
        let own: Vec<&Run> = own.into_iter().map(|at| &reported[at].run).collect();
        run.complete_from(&own);
        run.also_in.extend(own.iter().map(|report| report.source.name.clone()));
        let mut roots = own.iter().filter_map(|report| report.root_module.as_ref());
        if let Some(root) = roots.next().filter(|&first| roots.all(|root| root == first)) {
            run.root_module = Some(root.clone());
        }
    }
    let mut rest = BTreeMap::new();
    for (Reported { run, .. }, _) in reported.into_iter().zip(is_joined).filter(|(_, is)| !is) {
        let new = || Run::new(run.source.clone(), run.root_module.clone());
        rest.entry(run.root_module.clone()).or_insert_with(new).absorb(run);
    }
    runs.extend(rest.into_values());
    runs
}
