//! Ends the processes of one phase of a command, such as the plan, before the next is configured.
//!
//! The stock CLI does that itself, and a provider may count on it: one may lock a file until it
//! exits. A reattached CLI never says that it is done with a provider, so the end of a phase is
//! inferred. A wrong guess costs a restart.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::dispatch::Dispatcher;
use crate::protocol::{Call, Message, Reply, Rpc, Slot, Subject};

const LOCK_POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Phases(Mutex<State>);

#[derive(Default)]
struct State {
    /// The connections that have been configured in this phase.
    current: Vec<Weak<Configured>>,
    /// How many the last validation had. It has one for each alias, and configures none.
    aliases: usize,
    is_validating: bool,
    was_configured: bool,
    /// The command configures each alias once, so there is no end to infer.
    is_single: bool,
}

pub struct Configured {
    pub dispatcher: Dispatcher,
    config: Option<Message>,
    opened: Instant,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    open_calls: usize,
    last_reply: Option<Instant>,
    has_worked: bool,
    has_planned: bool,
    has_changed: bool,
    /// Ephemeral resources and state stores, which live in the process.
    held: usize,
}

/// Counts a call as open.
struct Busy<'a>(&'a Mutex<Usage>);

impl Phases {
    pub fn expect_only_one(&self) {
        self.0.lock().is_single = true;
    }

    pub fn was_configured(&self) -> bool {
        self.0.lock().was_configured
    }

    /// Whether a validation has begun since the last configuration.
    pub fn is_validating(&self) -> bool {
        self.0.lock().is_validating
    }

    /// With a connection that is about to be configured.
    pub fn known_aliases(&self) -> usize {
        let state = self.0.lock();
        state.aliases.max(state.current.len() + 1)
    }

    /// A connection that is not configured has begun to validate resources.
    pub fn note_validation(&self, opened: Instant) {
        let mut state = self.0.lock();
        if !std::mem::replace(&mut state.is_validating, true) {
            state.aliases = 0;
        }
        state.aliases += 1;
        if state.is_quiet_since(opened) {
            state.end_phase();
        }
    }

    /// A connection is about to be given this configuration.
    pub fn note_newcomer(&self, call: &Call, opened: Instant) {
        let mut state = self.0.lock();
        state.end_plan_that_was_applied();
        if !state.is_single
            && state.is_quiet_since(opened)
            && state.seems_over(call.field(Slot::Config))
        {
            state.end_phase();
        }
        // The newcomer might wait for that lock for ever, or need it only in a later call.
        let done = state.connections().into_iter().filter(|it| it.is_done_before(opened));
        let locking = done.filter(|it| it.dispatcher.client.locks_a_file());
        locking.for_each(|it| it.dispatcher.client.retire());
    }

    /// For a connection whose configuration has failed. Whether there was an earlier one, whose
    /// process may have been in its way.
    pub fn end_earlier(&self, opened: Instant) -> bool {
        let earlier = self.0.lock().connections();
        let done = earlier.iter().filter(|it| it.is_done_before(opened));
        done.map(|it| it.dispatcher.client.retire()).count() > 0
    }

    pub fn register(
        &self,
        dispatcher: Dispatcher,
        configure: &Call,
        opened: Instant,
    ) -> Arc<Configured> {
        let (config, usage) = (configure.field(Slot::Config), Mutex::default());
        let configured = Arc::new(Configured { dispatcher, config, opened, usage });
        let mut state = self.0.lock();
        (state.is_validating, state.was_configured) = (false, true);
        state.current.push(Arc::downgrade(&configured));
        tokio::spawn(make_way(Arc::downgrade(&configured)));
        configured
    }
}

/// The stock CLI ends a provider after its last resource, so a provisioner or another provider may
/// wait for a file that this one has locked.
async fn make_way(connection: Weak<Configured>) -> Option<()> {
    loop {
        let before = Instant::now();
        tokio::time::sleep(LOCK_POLL).await;
        let it = connection.upgrade()?;
        if it.is_done_before(before) && it.dispatcher.client.keeps_a_file_from_another() {
            it.dispatcher.client.retire();
        }
    }
}

impl State {
    fn connections(&self) -> Vec<Arc<Configured>> {
        self.current.iter().filter_map(Weak::upgrade).collect()
    }

    /// Within a phase, the other aliases are nearly always at work when one more is opened.
    fn is_quiet_since(&self, opened: Instant) -> bool {
        let is_quiet = |it: &Arc<Configured>| {
            let usage = it.usage.lock();
            usage.held > 0 || usage.is_quiet_since(opened)
        };
        self.connections().iter().all(is_quiet)
    }

    /// Being quiet is not enough: an alias starts late if its settings come from another's resource.
    fn seems_over(&self, config: Option<Message>) -> bool {
        let all = self.connections();
        let any = |holds: fn(&Usage) -> bool| all.iter().any(|it| holds(&it.usage.lock()));
        let has_worked = any(|usage| usage.has_worked);
        let has_had_every_alias = match self.aliases {
            // The apply of a saved plan has no validation, and no later phase.
            0 => has_worked && !any(|usage| usage.has_changed),
            aliases => all.len() >= aliases,
        };
        has_had_every_alias || has_worked && all.iter().any(|it| it.config == config)
    }

    /// A plan may configure fewer aliases than were validated, as with `-target`. Its end is then
    /// missed, and its connections must not count towards the end of the apply.
    fn end_plan_that_was_applied(&mut self) {
        let mut all = self.connections();
        let changers = all.iter().filter(|it| it.usage.lock().has_changed);
        let Some(apply_began) = changers.map(|it| it.opened).min() else { return };
        let is_of_plan = |it: &mut Arc<Configured>| {
            it.is_done_before(apply_began) && it.usage.lock().has_planned
        };
        all.extract_if(.., is_of_plan).for_each(|it| it.dispatcher.client.retire());
        self.current = all.iter().map(Arc::downgrade).collect();
    }

    fn end_phase(&mut self) {
        let all = self.connections();
        let done = all.iter().filter(|it| it.usage.lock().held == 0);
        done.for_each(|it| it.dispatcher.client.retire());
        self.current.clear();
    }
}

impl Usage {
    fn is_quiet_since(&self, opened: Instant) -> bool {
        self.open_calls == 0 && self.last_reply.is_some_and(|last| last < opened)
    }
}

impl Configured {
    fn is_done_before(&self, moment: Instant) -> bool {
        let usage = self.usage.lock();
        usage.is_quiet_since(moment) && usage.held == 0
    }

    pub async fn send(&self, call: Call) -> Reply {
        let (rpc, is_change) = (call.rpc(), call.is_change());
        let is_work = call.method.subject != Subject::Provider;
        self.usage.lock().open_calls += 1;
        let _busy = Busy(&self.usage);
        let reply = self.dispatcher.send(call).await;
        let mut usage = self.usage.lock();
        usage.has_worked |= is_work;
        usage.has_planned |= rpc == Rpc::PlanResourceChange;
        usage.has_changed |= is_change;
        match rpc {
            Rpc::OpenEphemeralResource | Rpc::ConfigureStateStore if !reply.is_error() => {
                usage.held += 1;
            }
            Rpc::CloseEphemeralResource => usage.held = usage.held.saturating_sub(1),
            _ => {}
        }
        reply
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let mut usage = self.0.lock();
        usage.open_calls -= 1;
        usage.last_reply = Some(Instant::now());
    }
}
