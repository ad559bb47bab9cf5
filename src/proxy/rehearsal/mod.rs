//! The layer that tries each planned create and update in a sealed copy of the provider. It adds
//! diagnostics to a plan's reply, and changes nothing else.

mod tally;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

pub use self::tally::Tally;
use super::connection::CliConnection;
use super::description::Rehearsing;
use super::explain::Explainer;
use super::{Concern, Next};
use crate::protocol::{Call, Diagnostic, Message, Reply, Rpc, Slot};
use crate::rehearse::{Change, Rehearser, Verdict};
use crate::rules::{ProviderRules, Scope};
use crate::workspace::Workspace;

/// What all the connections to one provider share.
pub struct Rehearsals {
    mode: Rehearsing,
    workspace: Arc<Workspace>,
    rules: ProviderRules,
    explainer: Arc<Explainer>,
    pub tally: Mutex<Tally>,
    /// By a hash of the provider's settings and the request.
    findings: Mutex<HashMap<u64, Arc<Findings>>>,
    hasher: RandomState,
    /// The plan phase is over.
    has_applied: AtomicBool,
    has_failed_to_start: AtomicBool,
}

struct Findings {
    diagnostics: Vec<Diagnostic>,
    was_tried: bool,
    /// The one that asked. It must not be kept alive, because it holds a process.
    connection: Weak<CliConnection>,
}

/// The layer, for one connection.
pub struct Rehearse {
    shared: Arc<Rehearsals>,
    connection: Arc<CliConnection>,
    configured: OnceLock<Configured>,
    is_stopped: watch::Sender<bool>,
}

struct Configured {
    settings: Option<Message>,
    rehearser: tokio::sync::Mutex<Rehearser>,
}

impl Rehearsals {
    /// `None` if nothing is to be rehearsed.
    pub fn new(
        mode: Rehearsing,
        workspace: Arc<Workspace>,
        rules: ProviderRules,
        explainer: Arc<Explainer>,
    ) -> Option<Self> {
        let (tally, findings, hasher, has_applied, has_failed_to_start) = Default::default();
        matches!(mode, Rehearsing::On { .. }).then(|| Self {
            mode,
            workspace,
            rules,
            explainer,
            tally,
            findings,
            hasher,
            has_applied,
            has_failed_to_start,
        })
    }

    /// What may turn this update into a replacement, of which a provider is not told.
    fn replacer_of(&self, change: &Change) -> Option<&'static str> {
        change.is_update().then_some(())?;
        if matches!(self.mode, Rehearsing::On { replaces: true, .. }) {
            return Some("-replace");
        }
        self.workspace.has_replacement_trigger(change.type_name()).then_some("replace_triggered_by")
    }
}

impl Rehearse {
    pub fn new(shared: Arc<Rehearsals>, connection: Arc<CliConnection>) -> Self {
        Self { shared, connection, configured: OnceLock::new(), is_stopped: Default::default() }
    }

    fn note_configuration(&self, call: &Call) -> Option<()> {
        let value = call.schema.as_ref().and_then(|it| call.value(Slot::Config, &it.ty)?.ok());
        let has_unknowns = value.is_some_and(|value| !value.is_wholly_known());
        let rehearser = Rehearser::new(self.connection.sealed_copy()?, has_unknowns).into();
        self.configured.set(Configured { settings: call.field(Slot::Config), rehearser }).ok()
    }

    async fn diagnostics(&self, call: &Call, change: &mut Change) -> Option<Vec<Diagnostic>> {
        let (Configured { settings, rehearser }, shared) = (self.configured.get()?, &self.shared);
        let fields = [settings.clone(), call.field(Slot::Config), call.field(Slot::Prior)];
        let bytes = fields.each_ref().map(|field| field.as_ref().map(Message::as_bytes));
        let key = shared.hasher.hash_one((change.type_name(), bytes));

        let mut rehearser = rehearser.lock().await;
        let known = shared.findings.lock().get(&key).cloned();
        let findings = match known {
            Some(findings) => findings,
            None => Arc::new(self.rehearse(&mut rehearser, change).await),
        };
        // An apply plans each change again, on a new connection.
        let is_repeat = matches!(shared.mode, Rehearsing::On { applies: true, .. })
            && findings.connection.as_ptr() != Arc::as_ptr(&self.connection);
        if !is_repeat {
            shared.tally.lock().count(change.type_name(), findings.was_tried);
        }
        shared.findings.lock().insert(key, findings.clone());
        Some(findings.diagnostics.clone())
    }

    /// A better error for a plan that has crashed in the real provider.
    async fn prove_plan_crash(&self, call: &Call) -> Option<Diagnostic> {
        let mut change = Change::that_crashed_in(call)?;
        let rules = self.shared.rules.for_scope(&Scope::Resource(change.type_name().into()));
        let mut rehearser = self.configured.get()?.rehearser.lock().await;
        let Ok(Verdict::Crashed(finding)) = rehearser.rehearse(&mut change, rules).await else {
            return None;
        };
        let is_same_call = finding.crash.calls.iter().all(|lost| lost.call.rpc() == call.rpc());
        finding.rehearsal.proof.filter(|_| is_same_call)?;
        Some(self.shared.explainer.clone().of_rehearsed_crash(finding, None).await)
    }

    async fn rehearse(&self, rehearser: &mut Rehearser, change: &mut Change) -> Findings {
        let Rehearsals { rules, explainer, tally, has_failed_to_start, .. } = &*self.shared;
        let scope = Scope::Resource(change.type_name().into());
        let verdict = rehearser.rehearse(change, rules.for_scope(&scope)).await;
        let was_tried = !matches!(verdict, Ok(Verdict::Untried) | Err(_));
        if !matches!(verdict, Ok(Verdict::Passed(_))) {
            tally.lock().note_unknown_needs(change.type_name());
        }
        let diagnostics = match verdict {
            Ok(Verdict::Passed(rules)) => {
                tally.lock().note_rules(rules);
                Vec::new()
            }
            Ok(Verdict::Untried) => Vec::new(),
            Ok(Verdict::Failed(errors)) => explainer.clone().of_foreseen_errors(errors).await,
            Ok(Verdict::Crashed(finding)) => {
                let replacer = self.shared.replacer_of(change);
                vec![explainer.clone().of_rehearsed_crash(finding, replacer).await]
            }
            // One error fails the plan.
            Err(_) if has_failed_to_start.swap(true, Ordering::Relaxed) => Vec::new(),
            Err(why) => vec![explainer.of_unready_copy(&why)],
        };
        Findings { diagnostics, was_tried, connection: Arc::downgrade(&self.connection) }
    }
}

impl Concern for Rehearse {
    async fn handle(&self, call: Call, next: &Next) -> Reply {
        self.shared.has_applied.fetch_or(call.is_change(), Ordering::Relaxed);
        if call.rpc() == Rpc::StopProvider {
            self.is_stopped.send_replace(true);
        }
        let mut reply = next.send(call.clone()).await;
        if call.rpc() == Rpc::ConfigureProvider && !reply.is_error() {
            self.note_configuration(&call);
        }
        if call.rpc() != Rpc::PlanResourceChange || self.shared.has_applied.load(Ordering::Relaxed)
        {
            return reply;
        }
        let mut stop = self.is_stopped.subscribe();
        if reply.crash.is_some() {
            return tokio::select! {
                biased;
                _ = stop.wait_for(|is_stopped| *is_stopped) => reply,
                error = self.prove_plan_crash(&call) => {
                    error.map_or(reply, |error| Reply::error(call.method, &error))
                }
            };
        }
        let found = match Change::planned_by(&call, &reply) {
            None if call.schema.is_some() => return reply,
            None => None,
            Some(mut change) => tokio::select! {
                biased;
                _ = stop.wait_for(|is_stopped| *is_stopped) => None,
                found = self.diagnostics(&call, &mut change) => found,
            },
        };
        match found {
            Some(diagnostics) => diagnostics.iter().for_each(|found| reply.push(found)),
            None => self.shared.tally.lock().count(call.type_name().unwrap_or_default(), false),
        }
        reply
    }
}
