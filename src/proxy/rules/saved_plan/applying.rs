//! Holds the apply of a saved plan to the rules that the plan was made under.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::private;
use super::record::{self, FORMAT_VERSION, Record, RecordedRule};
use crate::protocol::{Call, Diagnostic, Reply, Rpc, Schemas};
use crate::rules::{Action, FILE_NAME, Inputs, ProviderRules, Rule, Scope, Stage, would_act};
use crate::value::{Schema, Value, msgpack};
use crate::workspace::{PlanFile, PlannedAction, PlannedChange};

/// Why a saved plan is not applied.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the saved plan {plan} was not applied. {reason}")]
pub struct PlanMismatch {
    plan: String,
    reason: String,
}

pub struct AppliedPlan {
    /// The file's name, for messages.
    name: String,
    /// `None` if its changes cannot be read, because it is encrypted or comes from a pipe.
    readable: Option<PlanFile>,
    entries: BTreeSet<RecordedRule>,
    coverage: Coverage,
}

/// Where the lack of an entry shows that the plan was made without a rule.
enum Coverage {
    Everywhere,
    /// The providers and types of the changes that would have carried one.
    Types(HashSet<(String, String)>),
    Nowhere,
}

/// One provider's part in an [`AppliedPlan`].
pub struct Applying {
    plan: Arc<AppliedPlan>,
    provider: String,
    /// The digests of the rules in force.
    present: HashSet<String>,
    /// The rules that the plan was made without.
    added: Vec<Arc<Rule>>,
    verdict: OnceCell<Result<(), PlanMismatch>>,
}

impl PlanMismatch {
    pub fn diagnostic(&self) -> Diagnostic {
        let summary = format!("tfbrace refused the saved plan {}", self.plan);
        Diagnostic::error(summary, &self.reason)
    }
}

impl AppliedPlan {
    /// `None` if it is no plan at all. The CLI has its own words for that.
    pub fn open(path: &Path) -> Result<Option<Self>, PlanMismatch> {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let (entries, coverage) = (BTreeSet::new(), Coverage::Nowhere);
        let mut plan = Self { name, readable: None, entries, coverage };
        // To read from a pipe would leave nothing for the CLI.
        if path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            return Ok(Some(plan));
        }
        let Ok(Some(file)) = PlanFile::open(path) else { return Ok(None) };
        plan.read_record(&file).map_err(|error| plan.unreadable(&error))?;
        plan.readable = (!file.is_encrypted).then_some(file);
        Ok(Some(plan))
    }

    fn read_record(&mut self, file: &PlanFile) -> io::Result<()> {
        match file.note::<Record>()? {
            Some(record) if record.format_version > FORMAT_VERSION => {
                return Err(io::Error::other("it was saved by a later release of tfbrace"));
            }
            Some(record) => {
                self.entries.extend(record.rules);
                self.coverage = Coverage::Everywhere;
            }
            None if file.is_encrypted => {}
            None => {
                let mut types = HashSet::new();
                for change in file.changes()? {
                    let private = change.private.as_ref();
                    self.entries.extend(private::split(private).into_iter().flat_map(|it| it.0));
                    // A provider need not plan a delete.
                    use PlannedAction::{Create, Replace, Update};
                    if matches!(change.action, Create | Update | Replace)
                        && private::has_room(private)
                    {
                        types.insert((change.provider.clone(), change.type_name().to_owned()));
                    }
                }
                self.coverage = Coverage::Types(types);
            }
        }
        Ok(())
    }

    pub fn check_guarded(&self, guarded: &[String]) -> Result<(), PlanMismatch> {
        let is_guarded = |name: &str| guarded.iter().any(|it| it.eq_ignore_ascii_case(name));
        match self.entries.iter().find(|entry| entry.is_used && !is_guarded(&entry.provider)) {
            None => Ok(()),
            Some(entry) => Err(self.mismatch(format!(
                "It was made under rules for {}, which tfbrace cannot guard here.\n\nRun `init` if \
                the provider is not installed. Otherwise `tfbrace doctor` gives the reason.",
                entry.provider.escape_debug()
            ))),
        }
    }

    fn was_made_without(&self, provider: &str, rule: &Rule, is_recorded: bool) -> bool {
        !is_recorded
            && match (&self.coverage, &rule.scope) {
                (Coverage::Everywhere, _) => true,
                (Coverage::Types(types), Scope::Resource(name)) => {
                    types.contains(&(provider.to_owned(), name.clone()))
                }
                (Coverage::Types(types), Scope::Config) => types.iter().any(|it| it.0 == provider),
                _ => false,
            }
    }

    fn mismatch(&self, reason: String) -> PlanMismatch {
        PlanMismatch { plan: self.name.clone(), reason }
    }

    fn unreadable(&self, error: &io::Error) -> PlanMismatch {
        self.mismatch(format!("tfbrace cannot read it: {error}.\n\nPlan again."))
    }
}

impl Applying {
    /// Takes the edits that the plan was made without out of `rules`. [`Self::check`] finds those
    /// that would have acted, as far as a plan shows that. No other may act unannounced.
    pub fn new(plan: Arc<AppliedPlan>, rules: &mut ProviderRules) -> Self {
        let provider = rules.source().to_lowercase();
        let own = plan.entries.iter().filter(|entry| entry.provider == provider);
        let recorded: HashSet<_> = own.map(|entry| &entry.digest).collect();
        let (mut present, mut added) = (HashSet::new(), Vec::new());
        for (rule, digest) in rules.digests() {
            let is_added = plan.was_made_without(&provider, &rule, recorded.contains(&digest));
            // A queue changes no value.
            if is_added && !matches!(*rule.action, Action::Serialize(_)) {
                added.push(rule);
            }
            present.insert(digest);
        }
        rules.retain(|rule| is_reject(rule) || !added.iter().any(|it| Arc::ptr_eq(it, rule)));
        Self { plan, provider, present, added, verdict: OnceCell::new() }
    }

    pub async fn check(
        &self,
        schemas: impl Future<Output = Result<Arc<Schemas>, Diagnostic>>,
    ) -> Result<(), PlanMismatch> {
        let judge = || async {
            self.require(&self.plan.entries)?;
            self.check_added(schemas).await
        };
        self.verdict.get_or_init(judge).await.clone()
    }

    /// Fails if one of these rules was used, and is not in force.
    pub fn require<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e RecordedRule>,
    ) -> Result<(), PlanMismatch> {
        let missing: BTreeSet<_> = (entries.into_iter())
            .filter(|it| {
                it.is_used && it.provider == self.provider && !self.present.contains(&it.digest)
            })
            .map(|entry| {
                entry
                    .name
                    .clone()
                    .unwrap_or_else(|| format!("the rule with digest {}", entry.digest))
            })
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(self.plan.mismatch(format!(
            "It was made under rules that are missing here, or have changed:\n\n{}\nPlan again, or \
            apply it with the {FILE_NAME} files that it was made with. For a built-in rule, use the \
            same release of tfbrace and the same TFBRACE_BUILTIN_RULES.",
            list(missing)
        )))
    }

    async fn check_added(
        &self,
        schemas: impl Future<Output = Result<Arc<Schemas>, Diagnostic>>,
    ) -> Result<(), PlanMismatch> {
        // A plan does not hold the provider's configuration, and an encrypted one shows nothing.
        let file = self.plan.readable.as_ref();
        let (visible, hidden): (Vec<_>, Vec<_>) =
            self.added.iter().partition(|rule| file.is_some() && rule.scope != Scope::Config);
        let mut acting: BTreeSet<_> = (hidden.into_iter())
            .filter(|rule| !rule.origin.is_builtin() && !is_reject(rule))
            .map(|rule| describe(rule))
            .collect();

        let changes = file.filter(|_| !visible.is_empty()).map(PlanFile::changes).transpose();
        let mut changes =
            changes.map_err(|error| self.plan.unreadable(&error))?.unwrap_or_default();
        changes.retain(|it| {
            it.provider == self.provider && visible.iter().any(|rule| is_about(rule, it))
        });
        // Without its schemas the provider changes nothing, and the CLI gets the reason.
        if !changes.is_empty()
            && let Ok(schemas) = schemas.await
        {
            acting.extend(visible.into_iter().filter_map(|rule| {
                let schema = rule.schema(&schemas)?;
                let mut own = changes.iter().filter(|change| is_about(rule, change));
                let change = own.find(|change| acts_on(rule, &schema, change) == Some(true))?;
                Some(format!("{}, for {}", describe(rule), change.address))
            }));
        }
        if acting.is_empty() {
            return Ok(());
        }
        Err(self.plan.mismatch(format!(
            "It was made without these rules, so it does not show what they would do:\n\n{}\nPlan \
            again under tfbrace, or apply it without them.",
            list(acting)
        )))
    }

    pub fn warn_if_unchecked(&self, call: &Call, reply: &mut Reply) {
        if call.rpc() == Rpc::ConfigureProvider && matches!(self.plan.coverage, Coverage::Nowhere) {
            reply.push(&Diagnostic::warning(
                "tfbrace cannot check which rules the saved plan was made under",
                "The plan is encrypted and was not saved under `tfbrace run`, or it comes from a \
                pipe. It is applied under the rules that are in force now.",
            ));
        }
    }
}

fn is_reject(rule: &Rule) -> bool {
    matches!(*rule.action, Action::Reject(_))
}

fn is_about(rule: &Rule, change: &PlannedChange) -> bool {
    change.action != PlannedAction::Nothing
        && matches!(rule.scope, Scope::Data(_)) == (change.action == PlannedAction::Read)
        && rule.scope.type_name() == Some(change.type_name())
}

/// The plan does not hold the configuration's values, so the planned ones stand in for them.
fn acts_on(rule: &Arc<Rule>, schema: &Schema, change: &PlannedChange) -> Option<bool> {
    let decode =
        |value: Option<&_>| msgpack::decode(AsRef::<[u8]>::as_ref(value?), &schema.ty).ok();
    let (before, after) = (decode(change.values.first())?, decode(change.values.last())?);
    let null = &Value::Null;
    let (create, delete) = ((Stage::Create, null, &after), (Stage::Delete, &before, null));
    let calls = match change.action {
        PlannedAction::Nothing => vec![],
        PlannedAction::Create => vec![create],
        PlannedAction::Read => vec![(Stage::Read, null, &after)],
        PlannedAction::Update => vec![(Stage::Update, &before, &after)],
        PlannedAction::Delete => vec![delete],
        PlannedAction::Replace => vec![delete, create],
    };
    Some(calls.into_iter().any(|(stage, prior, planned)| {
        let inputs = Inputs::new(prior.clone(), planned.clone(), planned.clone());
        let is_own_edit = !rule.origin.is_builtin() && !is_reject(rule);
        would_act(rule, schema, stage, inputs, None)
            || (is_own_edit && rule.on.contains(&stage) && rule.meets_unknown(planned))
    }))
}

fn describe(rule: &Rule) -> String {
    match rule.origin.is_builtin() {
        true => record::name(rule),
        false => format!("{} ({})", record::name(rule), rule.origin),
    }
}

/// Indented, so that the CLI does not wrap it. The text may come from the plan file.
fn list(lines: BTreeSet<String>) -> String {
    lines.iter().map(|line| format!("  {}\n", line.replace(char::is_control, " "))).collect()
}
