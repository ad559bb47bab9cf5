//! The crashes of one scan. Each is saved once, after it has come again in a process in which no
//! call had been refused anything.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::case::Shrunk;
use super::cli_calls::{CliCalls, Phase, TryOutcome};
use super::reproduction::{ConfirmedCrash, Writer};
use super::target::Target;
use crate::protocol::Subject;
use crate::provider::{Crash, CrashKind, Pool, SealedClient, Unready, Wear};
use crate::value::Name;

/// Of the times that one crash is taken up, and then does not come again.
const MOST_DOUBTS: usize = 3;

pub struct Findings {
    pool: Arc<Pool>,
    /// Its calls all crash before they reach out, so one process lasts.
    confirmer: SealedClient,
    pub until: Phase,
    pub writer: Arc<Writer>,
    by_identity: RefCell<HashMap<String, ClaimState>>,
    /// A resource that is valid, for the module of a crash in the provider block.
    pub example: RefCell<Option<String>>,
    /// The reports. It is locked while one is written, which goes on if the scan is dropped.
    saved: Arc<Mutex<Vec<PathBuf>>>,
    pub count: Cell<usize>,
    /// Why one could not be written.
    pub failure: Cell<Option<anyhow::Error>>,
}

#[derive(Default)]
struct ClaimState {
    is_taken: bool,
    doubts: usize,
}

/// The right to save one crash. Unless it is kept, dropping it lets another case of that crash be taken up.
pub struct Claim<'a> {
    findings: &'a Findings,
    identity: String,
    is_kept: bool,
}

/// Crashes with the same one get the same fingerprint.
pub fn identity(crash: &Crash) -> String {
    match (&crash.trace, &crash.kind) {
        (Some(trace), _) => trace.fingerprint(),
        (None, CrashKind::Exited { last_words: Some(words), .. }) => {
            crate::crash::trace::fingerprint_without_trace("", words)
        }
        (None, CrashKind::Exited { status, .. }) => format!("{status:?}"),
        (None, _) => String::new(),
    }
}

impl Findings {
    pub fn new(pool: Arc<Pool>, confirmer: SealedClient, until: Phase, writer: Writer) -> Self {
        let (by_identity, example, saved, count, failure) = Default::default();
        Self {
            pool,
            confirmer,
            until,
            writer: writer.into(),
            by_identity,
            example,
            saved,
            count,
            failure,
        }
    }

    pub fn claim(&self, crash: &Crash) -> Option<Claim<'_>> {
        let (identity, mut all) = (identity(crash), self.by_identity.borrow_mut());
        let known = all.entry(identity.clone()).or_default();
        let is_free = !known.is_taken && known.doubts < MOST_DOUBTS;
        known.is_taken |= is_free;
        is_free.then(|| Claim { findings: self, identity, is_kept: false })
    }

    pub async fn confirm_and_save(
        &self,
        mut claim: Claim<'_>,
        target: &Target,
        shrunk: Shrunk,
        place: &[Name],
    ) -> Result<(), Unready> {
        // A process is configured only once.
        let unconfigured = SealedClient::from_start(self.pool.clone(), Vec::new());
        let (client, until) = match target.subject {
            Subject::Provider => (&unconfigured, Phase::Last),
            _ => (&self.confirmer, self.until),
        };
        let mut calls = CliCalls::new(client, target, Wear::Panicked, until);
        let TryOutcome::Crashed(phase, crash) =
            calls.run(&shrunk.case.config, shrunk.state.as_ref()).await?
        else {
            return Ok(());
        };
        if identity(&crash) == claim.identity {
            claim.is_kept = true;
            let Shrunk { case, state, proof } = shrunk;
            let (target, place, example) =
                (target.clone(), place.into(), self.example.borrow().clone());
            let finding =
                ConfirmedCrash { crash, phase, target, case, state, proof, place, example };
            let (writer, mut saved) = (self.writer.clone(), self.saved.clone().lock_owned().await);
            // Weighing the evidence may read much of a large binary.
            let save = move || writer.save(&finding).map(|file| saved.push(file));
            match tokio::task::spawn_blocking(save).await.map_err(anyhow::Error::from).flatten() {
                Ok(()) => self.count.update(|count| count + 1),
                Err(error) => self.failure.set(Some(error)),
            }
        }
        Ok(())
    }

    pub async fn into_reports(self) -> Vec<PathBuf> {
        std::mem::take(&mut *self.saved.lock().await)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.is_kept
            && let Some(known) = self.findings.by_identity.borrow_mut().get_mut(&self.identity)
        {
            *known = ClaimState { is_taken: false, doubts: known.doubts + 1 };
        }
    }
}
