//! A running provider, and the calls that are open on it.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};

use super::contain::{Containment, Verdict};
use super::crash::Failure;
use super::seal::Seal;
use crate::plugin::{Exchange, Link, LinkError};
use crate::protocol::{Call, Operation, Reply, Rpc, Version};

/// Without containment, only the process's death shows that a panic was unwinding when it
/// answered. Go needs far less than this to die, unless the machine is overloaded.
const UNGATED_HOLD: Duration = Duration::from_millis(50);

pub struct ProviderProcess {
    pub pid: u32,
    pub version: Version,
    pub link: Link,
    pub containment: Option<Containment>,
    pub seal: Option<Seal>,
    pub state: watch::Sender<State>,
}

#[derive(Default)]
pub struct State {
    /// By HTTP/2 stream ID.
    pub open: BTreeMap<u32, OpenCall>,
    /// Once set, no more calls are sent.
    pub stop_reason: Option<StopReason>,
    pub has_ended: bool,
    /// Another process has taken its place, so it ends with its last call.
    pub is_superseded: bool,
    /// Since its last panic, calls have been waiting for locks, and none has got one.
    pub is_blocked: bool,
    /// A call has been taken away from it for waiting too long.
    pub has_given_up_a_call: bool,
    /// A change has given up waiting for it to come unblocked.
    pub takes_no_changes: bool,
    /// Since a panic it has been sent a delete, which may have begun a replacement.
    pub may_owe_a_create: bool,
    /// By resource type, the stream of the first create that was sent after a panic.
    pub first_creates: HashMap<String, u32>,
    /// A handler whose call was given up may still be running, and may yet panic.
    pub has_cancelled_calls: bool,
    /// The CLI has sent Stop, which cancels the provider's contexts for good.
    pub was_interrupted: bool,
    pub has_seen_schema_call: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    /// No longer needed.
    Retired,
    /// Dead, dying, or out of reach.
    Lost,
}

pub struct OpenCall {
    pub call: Call,
    pub sent: Instant,
    /// Its reply, while that is being held until it can be trusted.
    pub reply: Option<Reply>,
    pub outcome: oneshot::Sender<Result<Reply, Failure>>,
}

/// Keeps a call open for as long as somebody waits for it.
struct Registration<'a> {
    process: &'a ProviderProcess,
    stream_id: u32,
}

impl State {
    pub fn has_open_changes(&self) -> bool {
        self.open.values().any(|open| open.call.is_change())
    }

    /// For a create, the first of its type since a panic, if that is still open.
    pub fn create_ahead_of(&self, call: &Call) -> Option<&OpenCall> {
        let first = self.open.get(self.first_creates.get(call.type_name()?)?)?;
        (call.operation() == Some(Operation::Create)).then_some(first)
    }
}

impl ProviderProcess {
    pub fn new(
        pid: u32,
        version: Version,
        link: Link,
        containment: Option<Containment>,
        seal: Option<Seal>,
    ) -> Self {
        Self { pid, version, link, containment, seal, state: watch::Sender::default() }
    }

    pub fn has_panicked(&self) -> bool {
        self.containment.as_ref().is_some_and(Containment::has_panicked)
    }

    pub fn stop(&self, reason: StopReason) {
        self.state.send_modify(|state| _ = state.stop_reason.get_or_insert(reason));
    }

    pub async fn until(&self, holds: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    pub async fn until_ended(&self) {
        self.until(|state| state.has_ended).await;
    }

    /// Sends a call once. `None` if nothing was sent, because the process is ending.
    pub async fn send(&self, call: &Call) -> Option<Result<Reply, Failure>> {
        let (exchange, mut outcome) = self.register_call(call)?;
        let registration = Registration { process: self, stream_id: exchange.stream_id };
        let outcome = tokio::select! {
            biased;
            outcome = &mut outcome => outcome,
            reply = registration.trusted_reply(exchange, call) => match reply {
                Some(reply) => return Some(Ok(reply)),
                None => {
                    // The watcher says what became of the call, once the process has gone.
                    self.stop(StopReason::Lost);
                    outcome.await
                }
            },
        };
        Some(outcome.unwrap_or(Err(Failure::Abandoned)))
    }

    fn register_call(
        &self,
        call: &Call,
    ) -> Option<(Exchange, oneshot::Receiver<Result<Reply, Failure>>)> {
        self.state.borrow().stop_reason.is_none().then_some(())?;
        let exchange = self.link.send(call).inspect_err(|_| self.stop(StopReason::Lost)).ok()?;
        let (outcome, receiver) = oneshot::channel();
        let open = OpenCall { call: call.clone(), sent: Instant::now(), reply: None, outcome };
        self.state.send_modify(|state| {
            state.was_interrupted |= call.rpc() == Rpc::StopProvider;
            match (call.is_change() && self.has_panicked()).then(|| call.operation()).flatten() {
                Some(Operation::Delete) => state.may_owe_a_create = true,
                Some(Operation::Create) => {
                    let type_name = call.type_name().unwrap_or_default().to_owned();
                    state.first_creates.entry(type_name).or_insert(exchange.stream_id);
                }
                _ => {}
            }
            state.open.insert(exchange.stream_id, open);
        });
        Some((exchange, receiver))
    }

    /// `None` if a stream was cut because its next event cannot be trusted.
    async fn receive(
        &self,
        mut exchange: Exchange,
        call: &Call,
    ) -> Result<Option<Reply>, LinkError> {
        if let Some(streams) = &call.streams {
            let headers = exchange.headers().await?;
            // Headers with a status are the whole reply.
            if !headers.contains_key(tonic::Status::GRPC_STATUS) {
                streams.send_headers(headers);
            }
            while let Some(frame) = exchange.next_frame().await? {
                if !self.is_trusted(false).await {
                    return Ok(None);
                }
                streams.send_frame(frame).await;
            }
        }
        exchange.finish(call).await.map(Some)
    }

    /// A panicking goroutine's deferred functions can wake a handler, which then reports a success
    /// that never was.
    async fn is_trusted(&self, is_change: bool) -> bool {
        match &self.containment {
            Some(containment) => containment.gate().await == Verdict::Trusted,
            None if is_change => {
                tokio::time::sleep(UNGATED_HOLD).await;
                self.state.borrow().stop_reason != Some(StopReason::Lost)
            }
            None => true,
        }
    }
}

impl Registration<'_> {
    async fn trusted_reply(&self, exchange: Exchange, call: &Call) -> Option<Reply> {
        let reply = match self.process.receive(exchange, call).await {
            Ok(reply) => reply?,
            Err(error) => return Some(Reply::status(call.method, &error.status()?)),
        };
        // The watcher has no need to wake for this.
        self.process.state.send_if_modified(|state| {
            state.open.entry(self.stream_id).and_modify(|open| open.reply = Some(reply));
            state.has_seen_schema_call |= call.rpc() == Rpc::GetProviderSchema;
            false
        });
        self.process.is_trusted(call.is_change()).await.then_some(())?;
        self.close()?.reply
    }

    fn close(&self) -> Option<OpenCall> {
        let mut closed = None;
        self.process.state.send_if_modified(|state| {
            closed = state.open.remove(&self.stream_id);
            state.has_cancelled_calls |= closed.as_ref().is_some_and(|open| open.reply.is_none());
            closed.is_some()
        });
        closed
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
