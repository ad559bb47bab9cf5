//! Turns a failure of the provider's process into a diagnostic and a report.

mod evidence;
mod wording;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use self::evidence::Values;
use self::wording::Account;
use crate::crash::{Folder, Program, Report, Secrets, root_module};
use crate::environment::Environment;
use crate::protocol::{Call, Operation, Reply, Rpc, Slot};
use crate::provider::{Failure, Incident, Pool, Role};
use crate::rules::ProviderRules;

const MAX_SETTINGS: usize = 32;

pub struct Explainer {
    pub provider: Program,
    pub build: String,
    pub cli: &'static str,
    pub executable: PathBuf,
    pub dir: PathBuf,
    pub env: Environment,
    pub folder: Folder,
    pub rules: ProviderRules,
    pub secrets: Arc<Secrets>,
    pub pool: Arc<Pool>,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Memory {
    /// The latest calls that configured the provider, one for each distinct configuration.
    settings: Mutex<Vec<Call>>,
    /// One crash can fail many calls, and has one report.
    filed: Mutex<Vec<(Weak<Incident>, Arc<Filed>)>>,
}

struct Filed {
    report: Report,
    /// "saved in FILE", or why it was not.
    whereabouts: String,
}

impl Explainer {
    pub fn observe(&self, call: &Call) {
        if call.rpc() == Rpc::ConfigureProvider {
            let mut settings = self.memory.settings.lock();
            let config = |call: &Call| call.field(Slot::Config);
            settings.retain(|known| config(known) != config(call));
            settings.insert(0, call.clone());
            settings.truncate(MAX_SETTINGS);
        }
    }

    pub async fn answer(self: Arc<Self>, call: Call, failure: Failure) -> Reply {
        let method = call.method;
        // Weighing the evidence may read much of a large binary.
        let answering = tokio::task::spawn_blocking(move || self.answer_now(&call, failure));
        answering.await.unwrap_or_else(|_| Reply::error(method, &wording::unexplained()))
    }

    /// A line for the user about a crash that failed no call.
    pub fn notice(&self, incident: &Arc<Incident>) -> String {
        match wording::unlaunched(incident, &self.provider.to_string()) {
            Some(error) => {
                format!("{}. No call failed.", error.detail.lines().next().unwrap_or(""))
            }
            None => self.account(incident, &self.file(incident)).notice(),
        }
    }

    fn answer_now(&self, call: &Call, failure: Failure) -> Reply {
        let provider = self.provider.to_string();
        let error = match failure {
            Failure::Crashed { incident, role, doubtful } => {
                let kept = doubtful.filter(|reply| is_worth_keeping(call, reply));
                let filed = self.tell(&incident);
                let error = self.account(&incident, &filed).of_sent(call, role, kept.is_some());
                if let Some(mut reply) = kept {
                    reply.push(&error);
                    return *reply;
                }
                let crash = (role == Role::Culprit).then(|| filed.report.fingerprint.clone());
                return Reply { crash, ..Reply::error(call.method, &error) };
            }
            Failure::Unstarted(incident) => match wording::unlaunched(&incident, &provider) {
                Some(error) => {
                    self.pool.mark_told(|other| wording::unlaunched(other, &provider).is_some());
                    error
                }
                None => self.account(&incident, &self.tell(&incident)).of_unsent(call),
            },
            Failure::Unconfigured(errors) => wording::unconfigured(call, &provider, &errors),
            Failure::Refused => wording::refused(call),
            Failure::Interrupted => wording::interrupted(call),
            Failure::Unavailable => wording::unavailable(call, &provider),
        };
        Reply::error(call.method, &error)
    }

    fn account<'a>(&'a self, incident: &'a Incident, filed: &'a Filed) -> Account<'a> {
        Account {
            incident,
            report: &filed.report,
            whereabouts: &filed.whereabouts,
            explainer: self,
        }
    }

    /// An earlier crash of the same kind, whose calls were sent again, needs no word of its own.
    fn tell(&self, incident: &Arc<Incident>) -> Arc<Filed> {
        let kind = |incident: &Incident| incident.trace.as_ref().map(|trace| trace.fingerprint());
        self.pool.mark_told(|other| kind(other) == kind(incident));
        self.file(incident)
    }

    fn file(&self, incident: &Arc<Incident>) -> Arc<Filed> {
        let mut all = self.memory.filed.lock();
        all.retain(|(known, _)| known.strong_count() > 0);
        if let Some((_, filed)) =
            all.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(incident))
        {
            return filed.clone();
        }
        let settings = self.memory.settings.lock().clone();
        let mut report = evidence::report(
            incident,
            &settings,
            self.provider.clone(),
            &self.secrets,
            &self.executable,
        );
        report.provider_build = Some(self.build.clone());
        report.cli = Some(Program {
            name: self.cli.into(),
            version: settings.first().and_then(|call| call.message.text(1)).map(str::to_owned),
        });
        report.directory = Some(root_module::directory(&self.env, &self.dir));
        report.workspace = Some(root_module::workspace(&self.env, &self.dir));
        let shown = |path: &std::path::Path| {
            path.strip_prefix(&self.dir).unwrap_or(path).display().to_string()
        };
        let whereabouts = match self.folder.save(&report) {
            Ok(file) => format!("saved in {}", shown(&file)),
            Err(error) => format!(
                "not saved in {}: {error}. Set TFBRACE_CRASH_DIR to a writable folder",
                shown(self.folder.path())
            ),
        };
        let filed = Arc::new(Filed { report, whereabouts });
        all.push((Arc::downgrade(incident), filed.clone()));
        filed
    }
}

/// A doubtful state is kept only if the object would be orphaned without it: it is new, or has a
/// new ID. Otherwise the prior state is the safer one, because the next plan then tries again.
fn is_worth_keeping(call: &Call, reply: &Reply) -> bool {
    let has_new_id = || {
        let ty = &call.schema.as_ref()?.ty;
        let (prior, new) =
            (call.value(Slot::Prior, ty)?.ok()?, reply.value(Slot::State, ty)?.ok()?);
        Some(prior.get("id")? != new.get("id")?)
    };
    call.rpc() == Rpc::ApplyResourceChange
        && reply.has_value(Slot::State)
        && match call.operation() {
            Some(Operation::Create) => true,
            Some(Operation::Update) => has_new_id() == Some(true),
            _ => false,
        }
}
