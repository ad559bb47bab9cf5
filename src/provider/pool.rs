//! All the processes of one provider, for one CLI process.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::crash::{Crash, Failure};
use super::launch::{Launcher, Started};
use super::process::{ProviderProcess, StopReason};
use super::seal::Start;
use super::stall;
use super::watch::{StallNotice, Supervision, Watcher};
use crate::plugin::ProviderLog;
use crate::protocol::Call;

/// Chunks of the processes' output that wait for the CLI. More are dropped.
const OUTPUT_BACKLOG: usize = 1024;

pub struct Pool {
    launcher: Launcher,
    later_launcher: OnceLock<Launcher>,
    supervision: Arc<Supervision>,
    processes: Mutex<Vec<Arc<ProviderProcess>>>,
    schema_call: OnceLock<Call>,
    output: mpsc::Sender<Bytes>,
    unread_output: tokio::sync::Mutex<mpsc::Receiver<Bytes>>,
}

impl Pool {
    pub fn new(launcher: Launcher, stall_notice: StallNotice) -> Arc<Self> {
        let (output, unread_output) = mpsc::channel(OUTPUT_BACKLOG);
        Arc::new(Self {
            supervision: supervision(&launcher, stall_notice),
            launcher,
            later_launcher: OnceLock::new(),
            processes: Mutex::default(),
            schema_call: OnceLock::new(),
            output,
            unread_output: unread_output.into(),
        })
    }

    /// From now on every process is sent this schema call before any other.
    pub fn require_schema_call(&self, call: &Call) {
        self.schema_call.get_or_init(|| call.clone());
    }

    /// From now on every process that is not for sealing is started so.
    pub fn change_launcher(&self, launcher: &Launcher) {
        self.later_launcher.get_or_init(|| launcher.clone());
    }

    /// The next frame of any process's stdio stream.
    pub async fn next_output(&self) -> Option<Bytes> {
        self.unread_output.lock().await.recv().await
    }

    /// Notes that the user has been told of a crash, and so of any like it.
    pub fn mark_reported(&self, is_alike: impl Fn(&Crash) -> bool) {
        self.supervision.unreported.lock().retain(|crash| !is_alike(crash));
    }

    /// Waits until each process that has been told to end has exited.
    pub async fn until_retired_have_exited(&self) {
        let mut retired = self.processes.lock().clone();
        retired.retain(|process| process.state.borrow().stop_reason == Some(StopReason::Retired));
        join_all(retired.iter().map(|process| process.until_ended())).await;
    }

    /// Ends every process. Returns the crashes that cost no call, or only calls that were sent again.
    pub async fn shut_down(&self) -> Vec<Arc<Crash>> {
        let processes = std::mem::take(&mut *self.processes.lock());
        processes.iter().for_each(|process| process.stop(StopReason::Retired));
        join_all(processes.iter().map(|process| process.until_ended())).await;
        std::mem::take(&mut self.supervision.unreported.lock())
    }

    pub(super) fn schema_call(&self) -> Option<&Call> {
        self.schema_call.get()
    }

    pub(super) fn panics_leave_locks(&self) -> bool {
        self.supervision.leaves_locks.load(Ordering::Relaxed)
    }

    pub(super) async fn launch(&self) -> Result<Arc<ProviderProcess>, Failure> {
        let launcher = self.later_launcher.get().unwrap_or(&self.launcher);
        let started = launcher.start(self.output.clone(), None).await;
        let started =
            started.map_err(|crash| Failure::Unstarted(self.supervision.record(crash)))?;
        Ok(self.supervise(started, self.supervision.clone()))
    }

    /// Its seal is not closed yet. The user hears nothing of it: not its output, logs or crashes.
    pub(super) async fn launch_for_sealing(
        &self,
        start: Start,
    ) -> Result<Arc<ProviderProcess>, Arc<Crash>> {
        let launcher = Launcher { log: ProviderLog::off().into(), ..self.launcher.clone() };
        let started = launcher.start(mpsc::channel(1).0, Some(start)).await?;
        Ok(self.supervise(started, supervision(&launcher, Box::new(drop))))
    }

    fn supervise(&self, started: Started, supervision: Arc<Supervision>) -> Arc<ProviderProcess> {
        let Started { process: handle, link, version, containment, seal } = started;
        let process = Arc::new(ProviderProcess::new(handle.pid, version, link, containment, seal));
        tokio::spawn(Watcher::new(process.clone(), supervision).watch(handle));
        let mut processes = self.processes.lock();
        processes.retain(|process| !process.state.borrow().has_ended);
        processes.push(process.clone());
        process
    }
}

fn supervision(launcher: &Launcher, stall_notice: StallNotice) -> Arc<Supervision> {
    Arc::new(Supervision {
        log: launcher.log.clone(),
        patience: stall::patience(&launcher.env),
        stall_notice,
        leaves_locks: false.into(),
        unreported: Mutex::default(),
    })
}
