//! In a child that is given one call at a time, tells that call's goroutines from the others. The
//! child is not paused for this.

use std::collections::{HashMap, HashSet};

use super::view::View;
use super::{grpc, waits};
use crate::golang::process::{Goroutine, Status};
use crate::provider::contain::findings::{Origin, Standing};

/// Of goroutines between a handler and one that works for it.
const MOST_ANCESTORS: usize = 16;
/// These wait for the collector, and so for no reply.
const OWN_WAITS: [&str; 2] = ["runtime.gc", "runtime.mallocgc"];
const SLEEP: &str = "time.Sleep";

/// The goroutines that have been seen to work for earlier calls. Their children may outlast them.
#[derive(Default)]
pub struct EarlierCalls(HashSet<u64>);

/// The goroutines that can still run, by number.
struct Family<'a> {
    view: &'a View<'a>,
    live: HashMap<u64, Goroutine<'a>>,
}

impl EarlierCalls {
    /// Every handler that there is now belongs to an earlier call.
    pub fn end_call(&mut self, view: &View) -> Option<()> {
        Family::of(view).map(|family| self.take_in(&family))
    }

    /// The thread must be waiting in a system call. If that is this call's, the call ends here.
    pub fn origin_of_thread(&mut self, view: &View, thread: u32) -> Option<Origin> {
        let family = Family::of(view)?;
        let origin = self.origin(&family, family.on_thread(thread)?);
        if origin == Origin::ThisCall {
            self.take_in(&family);
        }
        Some(origin)
    }

    fn take_in(&mut self, family: &Family) {
        let is_for_a_call = |id: &&u64| self.origin(family, **id) != Origin::Unknown;
        let found: Vec<_> = family.live.keys().filter(is_for_a_call).collect();
        self.0.extend(found);
    }

    /// The thread's goroutine and its ancestors have been seen to work for no call that is open.
    pub fn set_aside(&mut self, view: &View, thread: u32) -> Option<()> {
        let family = Family::of(view)?;
        let line = family.lineage(family.on_thread(thread)?);
        self.0.extend(line.filter(|id| family.live.contains_key(id)));
        Some(())
    }

    pub fn standing(&self, view: &View) -> Option<Standing> {
        let family = Family::of(view)?;
        let is_own = |id| matches!(self.origin(&family, id), Origin::ThisCall | Origin::Unwinding);
        // Its wait would pass for the call's, before that has begun and after it has crashed.
        let is_side_stream = |it| view.frames(it).is_some_and(|all| grpc::is_side_stream(&all));
        let own = family.live.iter().filter(|(id, it)| is_own(**id) && !is_side_stream(**it));
        let both = |a, b| match (a, b) {
            (
                Standing::Waiting { turns, is_for_lock },
                Standing::Waiting { turns: more, is_for_lock: too },
            ) => Standing::Waiting { turns: turns + more, is_for_lock: is_for_lock || too },
            (Standing::Busy, _) | (_, Standing::Busy) => Standing::Busy,
            _ => Standing::Asleep,
        };
        own.map(|(_, goroutine)| waiting(view, *goroutine).unwrap_or(Standing::Busy)).reduce(both)
    }

    fn origin(&self, family: &Family, id: u64) -> Origin {
        let mut is_unwinding = false;
        for id in family.lineage(id) {
            if self.0.contains(&id) {
                return Origin::EarlierCall;
            }
            let Some(goroutine) = family.live.get(&id) else { break };
            is_unwinding |= goroutine.is_panicking();
            if family.view.is_handler(*goroutine) {
                return if is_unwinding { Origin::Unwinding } else { Origin::ThisCall };
            }
        }
        Origin::Unknown
    }
}

impl<'a> Family<'a> {
    fn of(view: &'a View<'a>) -> Option<Self> {
        let live = view.goroutines()?.into_iter().filter_map(|it| Some((it.id()?, it))).collect();
        Some(Self { view, live })
    }

    fn on_thread(&self, thread: u32) -> Option<u64> {
        Some(*self.live.iter().find(|(_, it)| it.system_thread() == Some(thread.into()))?.0)
    }

    /// The number itself, and then its ancestors'. Only the last of them may have ended.
    fn lineage(&self, id: u64) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(id), |id| self.live.get(id)?.parent_id()).take(MOST_ANCESTORS)
    }
}

fn waiting(view: &View, goroutine: Goroutine) -> Option<Standing> {
    (goroutine.status()? == Status::Asleep && !goroutine.is_panicking()).then_some(())?;
    let is_own_wait = |name: &str| OWN_WAITS.iter().any(|start| name.starts_with(start));
    let frames =
        view.frames(goroutine).filter(|all| !all.iter().any(|it| is_own_wait(it.function)))?;
    if view.is_handler(goroutine) && grpc::is_in_transit(&frames) {
        return None;
    } else if frames.iter().any(|it| it.function == SLEEP) {
        return Some(Standing::Asleep);
    }
    let is_for_lock = waits::is_for_lock(view, goroutine);
    Some(Standing::Waiting { turns: goroutine.turns().unwrap_or_default(), is_for_lock })
}
