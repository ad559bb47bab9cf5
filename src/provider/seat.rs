//! The place of one child: whenever it is lost, another is started and set up as it was.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::child::{Child, Fate, Lost};
use super::{Failure, Pool};
use crate::protocol::{Call, Rpc};

/// Calls that queued behind a failed start share its failure, and do not each start a child.
const FAILURE_HOLDS: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Seat {
    current: Mutex<Option<Arc<Child>>>,
    /// Earlier children, which may still be finishing calls, and one that is being set up.
    others: Mutex<Vec<Arc<Child>>>,
    /// Held during a start. It holds the last start's failure.
    starting: tokio::sync::Mutex<Option<(Failure, Instant)>>,
    users: Arc<()>,
}

impl Seat {
    pub fn with(child: Option<Arc<Child>>) -> Self {
        Self { current: child.into(), ..Self::default() }
    }

    /// The seat is in use for as long as the result is kept.
    pub fn occupy(&self) -> Arc<()> {
        self.users.clone()
    }

    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.users) == 1
    }

    /// A sound child that has been through `setup`, and is ready for a call of this kind.
    pub async fn child(
        &self,
        pool: &Pool,
        setup: &Mutex<Vec<Call>>,
        rpc: Rpc,
    ) -> Result<Arc<Child>, Failure> {
        if let Some(child) = self.ready_child(pool, rpc) {
            return Ok(child);
        }
        let mut last_failure = self.starting.lock().await;
        if let Some((failure, _)) =
            last_failure.as_ref().filter(|(_, at)| at.elapsed() < FAILURE_HOLDS)
        {
            return Err(failure.clone());
        }
        let prepare = async {
            let (child, setup) = match self.sound_child() {
                Some(child) => (child, Vec::new()),
                None => {
                    self.vacate();
                    let child = pool.launch().await?;
                    // Stop has to reach a child that hangs in its set-up.
                    self.others.lock().push(child.clone());
                    (child, setup.lock().clone())
                }
            };
            for call in owed(pool, &child, rpc).into_iter().chain(&setup) {
                replay(&child, call).await.inspect_err(|_| child.seal(Fate::Retired))?;
            }
            self.others.lock().retain(|other| !Arc::ptr_eq(other, &child));
            *self.current.lock() = Some(child.clone());
            Ok(child)
        };
        let prepared = prepare.await;
        *last_failure =
            prepared.as_ref().err().map(|failure: &Failure| (failure.clone(), Instant::now()));
        prepared
    }

    /// What [`Self::child`] would return without a wait.
    pub fn ready_child(&self, pool: &Pool, rpc: Rpc) -> Option<Arc<Child>> {
        self.sound_child().filter(|child| owed(pool, child, rpc).is_none())
    }

    pub fn sound_child(&self) -> Option<Arc<Child>> {
        self.current.lock().clone().filter(|child| child.is_sound())
    }

    /// Every child that has not ended, the current one last.
    pub fn children(&self) -> Vec<Arc<Child>> {
        let all = self.others.lock().clone().into_iter().chain(self.current.lock().clone());
        all.filter(|child| !child.has_ended()).collect()
    }

    /// A child that must be gone before the call is sent to another. A change waits for a drain,
    /// because a provider's locks do not reach across two processes. Any call waits for a death to
    /// be explained, because that may engage the brakes.
    pub fn child_to_outwait(&self, call: &Call) -> Option<Arc<Child>> {
        let is_in_the_way =
            |child: &Arc<Child>| if call.is_change() { !child.is_sound() } else { child.is_lost() };
        self.children().into_iter().find(is_in_the_way)
    }

    /// Gives up a child that nobody is using and that has never been stopped.
    pub fn release(&self) -> Option<Arc<Child>> {
        let is_free = |child: &mut Arc<Child>| {
            self.is_idle() && child.is_sound() && !child.state.lock().is_stopped
        };
        self.current.lock().take_if(is_free)
    }

    /// Ends the children. The next call, if there is one, starts another.
    pub fn retire(&self) {
        self.children().iter().for_each(|child| child.seal(Fate::Retired));
    }

    fn vacate(&self) {
        let mut others = self.others.lock();
        others.extend(self.current.lock().take());
        others.retain(|child| !child.has_ended());
    }
}

/// The schema call that the child must see before a call of this kind.
fn owed<'a>(pool: &'a Pool, child: &Child, rpc: Rpc) -> Option<&'a Call> {
    pool.schema_call().filter(|_| rpc != Rpc::GetProviderSchema && !child.has_seen_schema_call())
}

async fn replay(child: &Child, call: &Call) -> Result<(), Failure> {
    match child.exchange(call).await {
        Ok(reply) if reply.is_error() => Err(Failure::Unconfigured(reply.errors())),
        Ok(_) => Ok(()),
        Err(Lost::Unsent) => Err(Failure::Unavailable),
        Err(Lost::Failed(failure)) => Err(failure.during_replay()),
    }
}
