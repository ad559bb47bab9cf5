//! All the children of one provider, for one CLI process.

use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::brakes::Brakes;
use super::child::{Child, Fate};
use super::instance::Configured;
use super::seat::Seat;
use super::watch::Watcher;
use super::{Failure, Incident, Launcher, drain};
use crate::protocol::{Call, Rpc, Version};

/// Chunks of the children's output that wait for the CLI. More are dropped.
const OUTPUT_BACKLOG: usize = 1024;
/// Idle children from earlier phases that are kept, in case the CLI comes back to one.
const MAX_IDLE: usize = 16;
const MAX_INCIDENTS: usize = 100;

pub struct Pool {
    launcher: Launcher,
    /// Serves every connection that is not configured.
    pub(super) shared: Seat,
    pub(super) ledger: Arc<Ledger>,
    configured: Mutex<Vec<Weak<Configured>>>,
    children: Mutex<Vec<Arc<Child>>>,
    schema_call: OnceLock<Call>,
    output: mpsc::Sender<Bytes>,
    unread_output: tokio::sync::Mutex<mpsc::Receiver<Bytes>>,
}

/// What the crashes so far leave behind.
#[derive(Default)]
pub struct Ledger {
    pub brakes: Brakes,
    /// Those that no call's error has told the user about.
    untold: Mutex<Vec<Arc<Incident>>>,
}

impl Ledger {
    pub fn record(&self, incident: Incident) -> Arc<Incident> {
        self.brakes.engage(&incident);
        let incident = Arc::new(incident);
        let mut untold = self.untold.lock();
        if untold.len() < MAX_INCIDENTS {
            untold.push(incident.clone());
        }
        incident
    }
}

impl Pool {
    pub fn new(launcher: Launcher) -> Arc<Self> {
        let (output, unread_output) = mpsc::channel(OUTPUT_BACKLOG);
        Arc::new(Self {
            launcher,
            shared: Seat::default(),
            ledger: Arc::default(),
            configured: Mutex::default(),
            children: Mutex::default(),
            schema_call: OnceLock::new(),
            output,
            unread_output: unread_output.into(),
        })
    }

    /// Has an unconfigured child ready. Returns its protocol, and whether it contains panics.
    pub async fn start(&self) -> Result<(Version, bool), Failure> {
        let _using = self.shared.occupy();
        let child = self.shared.child(self, &Mutex::default(), Rpc::GetProviderSchema).await?;
        Ok((child.version, child.containment.is_some()))
    }

    /// Ends the child that [`Self::start`] made ready, unless it is serving a call.
    pub fn end_unused_child(&self) {
        if self.shared.is_idle() {
            self.shared.retire();
        }
    }

    pub fn was_configured(&self) -> bool {
        !self.configured.lock().is_empty()
    }

    /// From now on every child is sent this schema call before any other.
    pub fn require_schema_call(&self, call: Call) {
        let _ = self.schema_call.set(call);
    }

    /// The next frame of any child's stdio stream.
    pub async fn next_output(&self) -> Option<Bytes> {
        self.unread_output.lock().await.recv().await
    }

    /// Notes that the user has been told of a crash, and so of any like it.
    pub fn mark_told(&self, is_alike: impl Fn(&Incident) -> bool) {
        self.ledger.untold.lock().retain(|incident| !is_alike(incident));
    }

    /// Ends every child. Returns the crashes that cost no call, or only calls that were sent again.
    pub async fn shut_down(&self) -> Vec<Arc<Incident>> {
        let children = std::mem::take(&mut *self.children.lock());
        children.iter().for_each(|child| child.seal(Fate::Retired));
        join_all(children.iter().map(|child| child.until_ended())).await;
        std::mem::take(&mut self.ledger.untold.lock())
    }

    pub(super) fn schema_call(&self) -> Option<&Call> {
        self.schema_call.get()
    }

    pub(super) async fn launch(&self) -> Result<Arc<Child>, Failure> {
        let started = self.launcher.start(self.output.clone()).await;
        let started =
            started.map_err(|incident| Failure::Unstarted(self.ledger.record(incident)))?;
        let child = Arc::new(Child::new(started.version, started.link, started.containment));
        let watcher = Watcher {
            child: child.clone(),
            ledger: self.ledger.clone(),
            log: self.launcher.log.clone(),
            patience: drain::patience(&self.launcher.env),
        };
        tokio::spawn(watcher.watch(started.process));
        let mut children = self.children.lock();
        children.retain(|child| !child.has_ended());
        children.push(child.clone());
        Ok(child)
    }

    /// A reattached CLI never says that it is done with a provider. So when it configures another
    /// instance, the child that served the same alias in the phase before is ended. A wrong guess
    /// only costs a restart.
    pub(super) fn enrol(&self, newcomer: &Arc<Configured>) {
        let mut all = self.configured.lock();
        all.retain(|known| known.strong_count() > 0);
        let idle: Vec<_> = all
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|known| known.was_done_before(newcomer))
            .collect();
        let superseded = (idle.iter().find(|known| known.is_twin_of(newcomer)))
            .or_else(|| idle.iter().find(|known| known.is_provisional()))
            .or_else(|| idle.first().filter(|_| idle.len() >= MAX_IDLE));
        if let Some(superseded) = superseded {
            superseded.seat.retire();
        }
        all.push(Arc::downgrade(newcomer));
    }
}
