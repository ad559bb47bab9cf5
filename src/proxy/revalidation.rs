//! Answers a costly check of the provider's configuration once for a whole command.
//!
//! The CLI repeats it in each phase. SDKv2 checks every resource's schema each time, and the
//! framework takes a second over a set of blocks that have hundreds of attributes.

use std::time::Instant;

use parking_lot::Mutex;

use super::concern::{Concern, Next};
use super::schema::COSTLY;
use crate::protocol::{Call, Message, Reply, Rpc};

pub struct ValidateOnce {
    /// Requests and their replies. They hold credentials, so they stay in memory.
    answered: Mutex<Vec<(Message, Message)>>,
    is_always_costly: bool,
}

impl ValidateOnce {
    pub fn new(is_always_costly: bool) -> Self {
        Self { answered: Mutex::default(), is_always_costly }
    }
}

impl Concern for ValidateOnce {
    async fn handle(&self, call: Call, next: &Next) -> Reply {
        if call.rpc() != Rpc::ValidateProviderConfig {
            return next.send(call).await;
        }
        if let Some((_, answer)) =
            self.answered.lock().iter().find(|(asked, _)| *asked == call.message)
        {
            return Reply::ok(call.method, answer.clone());
        }
        let (request, asked) = (call.message.clone(), Instant::now());
        let reply = next.send(call).await;
        let is_clean = !reply.is_error() && reply.diagnostics().is_empty();
        if is_clean && (self.is_always_costly || asked.elapsed() >= COSTLY) {
            self.answered.lock().extend(reply.message.clone().map(|answer| (request, answer)));
        }
        reply
    }
}
