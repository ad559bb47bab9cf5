//! Weighs each crash once, however many calls it cost, and saves its report.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::evidence;
use super::loss::{Loss, Surroundings};
use crate::crash::{CrashSite, Folder, Program, Report, Role, Secrets, root_module};
use crate::environment::Environment;
use crate::golang::Executable;
use crate::protocol::{Call, Rpc, Slot};
use crate::provider::{Crash, CrashKind, Launcher, LostCall};
use crate::proxy::description::Provider;
use crate::rules::{KnownCrash, ProviderRules};

const MAX_SETTINGS: usize = 32;

pub struct Filing {
    pub provider: Program,
    /// `terraform` or `tofu`.
    pub cli: &'static str,
    build: String,
    executable: PathBuf,
    dir: PathBuf,
    env: Environment,
    folder: Folder,
    rules: ProviderRules,
    secrets: Arc<Secrets>,
    /// The latest calls that configured the provider, one for each distinct configuration.
    settings: Mutex<Vec<Call>>,
    filed: Mutex<Vec<(Weak<Crash>, Arc<Filed>)>>,
}

pub struct Filed {
    /// No other crash of this provider in this command has it.
    pub number: u64,
    /// Its calls are in the crash's order, and so are `losses`.
    pub report: Report,
    pub losses: Vec<Loss>,
    /// The report with what was learnt later.
    saved: Arc<Mutex<Report>>,
    file: Option<PathBuf>,
    /// "saved in FILE", or why it was not.
    whereabouts: String,
}

impl Filed {
    pub fn reference(&self) -> String {
        let Report { fingerprint, directory, workspace, .. } = &self.report;
        let [directory, workspace] = [directory, workspace].map(|it| it.as_deref().unwrap_or("."));
        let place = root_module::line(directory, workspace);
        format!("Crash {fingerprint}, {}\n{place}", self.whereabouts)
    }

    /// Notes in the saved report that a `keep_state` rule answered the culprit's call.
    pub fn note_state_kept(&self) {
        self.rewrite(|report| {
            let culprits = report.calls.iter_mut().filter(|call| call.role == Role::Culprit);
            culprits.for_each(|call| call.state_kept = true);
        });
    }

    /// `None` if the report's file could not be changed.
    fn rewrite(&self, change: impl FnOnce(&mut Report)) -> Option<()> {
        let mut report = self.saved.lock();
        change(&mut report);
        let json = [serde_json::to_vec_pretty(&*report).ok()?, b"\n".into()].concat();
        crate::platform::replace_file(self.file.as_ref()?, &json).ok()
    }
}

impl Filing {
    pub fn new(provider: Provider, rules: ProviderRules, secrets: Arc<Secrets>) -> Self {
        let Provider { program: provider, cli, build, launcher, .. } = provider;
        let Launcher { executable, dir, env, .. } = launcher;
        let (folder, (settings, filed)) = (Folder::locate(&env, &dir), Default::default());
        Self { provider, cli, build, executable, dir, env, folder, rules, secrets, settings, filed }
    }

    pub fn observe(&self, call: &Call) {
        if call.rpc() == Rpc::ConfigureProvider {
            let mut settings = self.settings.lock();
            let config = |call: &Call| call.field(Slot::Config);
            settings.retain(|known| config(known) != config(call));
            settings.insert(0, call.clone());
            settings.truncate(MAX_SETTINGS);
        }
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text, Executable::open(&self.executable).ok().as_ref())
    }

    /// What the rules know of the crash, if it happened in this call.
    pub fn known(&self, crash: &Crash, call: &Call) -> Vec<KnownCrash> {
        let Some(trace) = &crash.trace else { return Vec::new() };
        self.rules.known_crashes(call.type_name(), trace)
    }

    pub fn file(&self, crash: &Arc<Crash>) -> Arc<Filed> {
        self.file_amended(crash, |_| {})
    }

    /// `amend` adds what else is known, before the report is saved.
    pub fn file_amended(&self, crash: &Arc<Crash>, amend: impl FnOnce(&mut Report)) -> Arc<Filed> {
        let earlier = match &crash.kind {
            CrashKind::Stalled(panic) => Some(self.file(panic)),
            _ => None,
        };
        let mut all = self.filed.lock();
        if let Some((_, filed)) = all.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(crash))
        {
            return filed.clone();
        }
        let number = all.last().map_or(0, |(_, last)| last.number + 1);
        let (mut report, losses) = self.weigh(crash);
        amend(&mut report);
        let own = || Arc::new(Mutex::new(report.clone()));
        let saved = earlier.as_ref().map_or_else(own, |earlier| earlier.saved.clone());
        let (file, whereabouts) = match earlier {
            Some(earlier) => self.amend(&earlier, &report),
            None => self.save(&report),
        };
        let filed = Arc::new(Filed { number, report, losses, saved, file, whereabouts });
        all.retain(|(known, _)| known.strong_count() > 0);
        all.push((Arc::downgrade(crash), filed.clone()));
        filed
    }

    fn weigh(&self, crash: &Crash) -> (Report, Vec<Loss>) {
        let (settings, executable) =
            (self.settings.lock().clone(), Executable::open(&self.executable).ok());
        let around =
            Surroundings { settings: &settings, env: &self.env, executable: executable.as_ref() };
        let loss = |lost: &LostCall| {
            let trace = crash.trace.as_ref().filter(|_| lost.role == Role::Culprit);
            let is_before_api = trace.and(lost.call.operation()).is_some_and(|operation| {
                self.known(crash, &lost.call).iter().any(|known| known.is_before_api(operation))
            });
            Loss::of(lost, trace.map_or(CrashSite::Unknown, CrashSite::of), is_before_api, &around)
        };
        let losses: Vec<_> = crash.calls.iter().map(loss).collect();
        let known = crash.calls.iter().flat_map(|lost| self.known(crash, &lost.call));
        known.filter_map(|known| known.panic).for_each(|text| self.secrets.allow(&text));
        let provider = self.provider.clone();
        let mut report =
            evidence::report(crash, &settings, provider, &self.secrets, executable.as_ref());
        for (call, loss) in report.calls.iter_mut().zip(&losses) {
            call.outcome = Some(loss.outcome);
        }
        let version = settings.first().and_then(|call| call.message.text(1)).map(str::to_owned);
        report.cli = Some(Program { name: self.cli.into(), version });
        report.provider_build = Some(self.build.clone());
        report.directory = Some(root_module::directory(&self.env, &self.dir));
        report.workspace = Some(root_module::workspace(&self.env, &self.dir));
        (report, losses)
    }

    fn save(&self, report: &Report) -> (Option<PathBuf>, String) {
        let shown = |path: &Path| {
            let path = path.strip_prefix(&self.dir).unwrap_or(path);
            path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        match self.folder.save(report) {
            Ok(file) => (Some(file.clone()), format!("saved in {}", shown(&file))),
            Err(error) => {
                let (folder, next) = (shown(self.folder.path()), "Set TFBRACE_CRASH_DIR");
                (None, format!("not saved in {folder}: {error}. {next} to a writable folder"))
            }
        }
    }

    /// A stall is no new crash: it shows that an earlier one was not contained after all.
    fn amend(&self, earlier: &Filed, stall: &Report) -> (Option<PathBuf>, String) {
        let rewritten = earlier.rewrite(|report| {
            report.contained = false;
            report.calls.extend(stall.calls.iter().cloned());
        });
        match rewritten {
            Some(()) => (earlier.file.clone(), earlier.whereabouts.clone()),
            None => self.save(&earlier.saved.lock()),
        }
    }
}
