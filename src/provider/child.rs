//! A running provider, and the calls that are in flight on it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};

use super::Failure;
use super::contain::{Containment, Verdict};
use crate::plugin::{Exchange, Link, LinkError};
use crate::protocol::{Call, Reply, Rpc, Version};

pub struct Child {
    pub version: Version,
    pub link: Link,
    pub containment: Option<Containment>,
    pub state: Mutex<State>,
    /// Tells the watcher that `state` has changed.
    pub changed: Notify,
    pub ended: watch::Sender<bool>,
    has_seen_schema_call: AtomicBool,
}

#[derive(Default)]
pub struct State {
    /// By HTTP/2 stream ID.
    pub flights: BTreeMap<u32, Flight>,
    /// Calls that the CLI gave up. Their handlers may still be running, and may yet panic.
    pub cancelled: Vec<u32>,
    /// Once set, no more calls are sent.
    pub fate: Option<Fate>,
    /// The CLI has sent Stop, which cancels the provider's contexts for good.
    pub is_stopped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// No longer needed.
    Retired,
    /// Dead, dying, or out of reach.
    Lost,
}

pub struct Flight {
    pub call: Call,
    pub failure: oneshot::Sender<Failure>,
    /// Its reply has come, and is being held for `UNGATED_HOLD`.
    pub is_answered: bool,
}

pub enum Lost {
    /// Nothing reached the child, so any call may go to another.
    Unsent,
    Failed(Failure),
}

/// Keeps a call among the flights for as long as somebody waits for it.
struct Ticket<'a> {
    child: &'a Child,
    stream_id: u32,
    handler_returned: bool,
}

/// How many cancelled calls are remembered by ID. Any at all make elimination more careful.
const MAX_CANCELLED: usize = 1024;
/// Without containment, only the child's death shows that a panic was unwinding when it answered.
/// Go needs far less than this to die, unless the machine is overloaded.
const UNGATED_HOLD: Duration = Duration::from_millis(50);

impl Child {
    pub fn new(version: Version, link: Link, containment: Option<Containment>) -> Self {
        Self {
            version,
            link,
            containment,
            state: Mutex::default(),
            changed: Notify::new(),
            ended: watch::Sender::new(false),
            has_seen_schema_call: false.into(),
        }
    }

    /// Whether it may be given new calls.
    pub fn is_sound(&self) -> bool {
        self.state.lock().fate.is_none()
            && !self.containment.as_ref().is_some_and(Containment::has_panicked)
    }

    pub fn is_lost(&self) -> bool {
        self.state.lock().fate == Some(Fate::Lost)
    }

    pub fn has_seen_schema_call(&self) -> bool {
        self.has_seen_schema_call.load(Ordering::Relaxed)
    }

    pub fn seal(&self, fate: Fate) {
        self.state.lock().fate.get_or_insert(fate);
        self.changed.notify_one();
    }

    pub fn has_ended(&self) -> bool {
        *self.ended.borrow()
    }

    pub async fn until_ended(&self) {
        let _ = self.ended.subscribe().wait_for(|ended| *ended).await;
    }

    /// Sends a call once, and waits for its reply or for the watcher's word on what befell it.
    pub async fn exchange(&self, call: &Call) -> Result<Reply, Lost> {
        let (exchange, mut failure) = self.board(call).ok_or(Lost::Unsent)?;
        let mut ticket =
            Ticket { child: self, stream_id: exchange.stream_id, handler_returned: false };
        let received = tokio::select! {
            biased;
            received = self.receive(exchange, call) => received,
            failure = &mut failure => return Err(Lost::Failed(failure.unwrap_or(Failure::Unavailable))),
        };
        let doubtful = match received {
            Ok(Some(reply)) if self.is_trusted().await => {
                ticket.handler_returned = true;
                let saw_schema_call = call.rpc() == Rpc::GetProviderSchema;
                self.has_seen_schema_call.fetch_or(saw_schema_call, Ordering::Relaxed);
                if self.containment.is_none()
                    && call.is_change()
                    && let Some(failure) = self.hold(ticket.stream_id, failure).await
                {
                    return Err(Lost::Failed(failure.beside(Some(reply))));
                }
                return Ok(reply);
            }
            Ok(doubtful) => doubtful,
            Err(error) => match error.status() {
                Some(status) => return Ok(Reply::status(call.method, &status)),
                None => None,
            },
        };
        self.seal(Fate::Lost);
        Err(Lost::Failed(failure.await.unwrap_or(Failure::Unavailable).beside(doubtful)))
    }

    /// Stands in for the gate. `None` if the child lives on, or has died in a way that cannot have
    /// shaped the reply.
    async fn hold(&self, stream_id: u32, failure: oneshot::Receiver<Failure>) -> Option<Failure> {
        if let Some(flight) = self.state.lock().flights.get_mut(&stream_id) {
            flight.is_answered = true;
        }
        tokio::time::sleep(UNGATED_HOLD).await;
        if self.is_lost() { failure.await.ok() } else { None }
    }

    fn board(&self, call: &Call) -> Option<(Exchange, oneshot::Receiver<Failure>)> {
        // Stop has to reach the calls that a panicked child is still serving.
        let is_stop = call.rpc() == Rpc::StopProvider;
        if !(self.is_sound() || is_stop && self.state.lock().fate.is_none()) {
            return None;
        }
        let exchange = self.link.send(call).inspect_err(|_| self.seal(Fate::Lost)).ok()?;
        let (failure, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        state.is_stopped |= is_stop;
        let flight = Flight { call: call.clone(), failure, is_answered: false };
        state.flights.insert(exchange.stream_id, flight);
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
                if !self.is_trusted().await {
                    return Ok(None);
                }
                streams.send_frame(frame).await;
            }
        }
        exchange.finish(call).await.map(Some)
    }

    /// The gate: a panicking goroutine's deferred functions can wake a handler, which then reports
    /// a success that never was.
    async fn is_trusted(&self) -> bool {
        match &self.containment {
            Some(containment) => matches!(containment.gate().await, Verdict::Trusted),
            None => true,
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = self.child.state.lock();
        let was_open = state.flights.remove(&self.stream_id).is_some();
        if was_open && !self.handler_returned && state.cancelled.len() < MAX_CANCELLED {
            state.cancelled.push(self.stream_id);
        }
        self.child.changed.notify_one();
    }
}
