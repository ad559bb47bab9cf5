//! Tells a handler that is at work from one that waits for something that a panic may have left
//! held or undone.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use super::view::View;
use super::{grpc, waiter};
use crate::golang::process::{Channel, Goroutine, StackFrame, Status};
use crate::provider::contain::findings::{HandlerWait, Wait};

/// The functions that sleep until a lock or a condition is given up.
const LOCKS: [&str; 3] = ["_SemacquireMutex", "_SemacquireRWMutex", "_notifyListWait"];
/// What does the waiting. Its frames lead to the runtime's records, and so to every goroutine.
const GO: [&str; 4] = ["runtime.", "sync.", "internal/", "time."];
/// A wait group sleeps in this, whose first argument is its semaphore.
const SLEEPS_ON_SEMAPHORE: &str = "runtime.semacquire1";
/// The most bytes from the start of a wait group, or of an `errgroup`, to its semaphore.
const BEFORE_SEMAPHORE: u64 = 16;
/// Whatever these wait on, they wait for the network or a subprocess.
const INPUT_AND_OUTPUT: [&str; 7] = [
    "net.",
    "net/http",
    "/x/net/http2.",
    "/grpc/internal/transport.",
    "crypto/tls.",
    "/x/crypto/ssh.",
    "os/exec.",
];
/// The goroutines that these start are there in an idle provider too, or only pass on a
/// cancellation.
const PLUMBING: [&str; 7] = [
    "runtime.",
    "os/signal.",
    "net/http",
    "/x/net/http2.",
    "google.golang.org/grpc",
    "/hashicorp/go-plugin",
    "/hashicorp/terraform-plugin-go/",
];
/// How much is read of an object whose size is not known.
const OBJECT_SIZE: u64 = 128;
/// Of the objects between a goroutine's stack and a channel, such as a batch and its list of jobs.
const MOST_HOPS: usize = 2;
const MOST_POINTERS: usize = 2048;

/// A goroutine, at one moment.
struct Task<'a> {
    goroutine: Goroutine<'a>,
    /// Empty if it is running.
    frames: Vec<StackFrame<'a>>,
    channels: Vec<Channel>,
    parent_id: Option<u64>,
    pointers: OnceCell<Vec<u64>>,
}

pub fn of_handlers(view: &View) -> Option<Vec<HandlerWait>> {
    let (handlers, others): (Vec<_>, Vec<_>) =
        view.goroutines()?.into_iter().partition(|goroutine| view.is_handler(*goroutine));
    let is_plumbing = |goroutine: &Goroutine| {
        let start = goroutine.start().and_then(|start| view.program.function_starting_at(start));
        start.is_some_and(|name| is_in(&PLUMBING, name))
    };
    let others = others.into_iter().filter(|goroutine| !is_plumbing(goroutine));
    let others: Vec<_> = others.map(|goroutine| Task::new(view, goroutine)).collect();
    let waits = handlers.into_iter().filter_map(|goroutine| {
        let handler = Task::new(view, goroutine);
        (!grpc::is_side_stream(&handler.frames)).then_some(())?;
        let (wait, turns) = wait_of(view, &handler, &others);
        let stream_id = grpc::stream_id(view, &handler.frames);
        Some(HandlerWait { goroutine: goroutine.id()?, stream_id, wait, turns })
    });
    Some(waits.collect())
}

pub fn is_for_lock(view: &View, goroutine: Goroutine) -> bool {
    Task::new(view, goroutine).own_wait() == Wait::Locked
}

/// The most hopeful wait among the handler and the goroutines that could wake it, and the turns
/// that they have had. Any other goroutine, such as one that renews a token, does not count.
fn wait_of(view: &View, handler: &Task, others: &[Task]) -> (Wait, u64) {
    let (mut pending, mut seen) = (vec![handler], HashSet::new());
    let (mut most_hopeful, mut turns) = (Wait::Locked, 0u64);
    while let Some(task) = pending.pop() {
        turns = turns.wrapping_add(task.goroutine.turns().unwrap_or_default());
        let mut wait = task.own_wait();
        if wait == Wait::Unclear || waiter::is_waiting_function(caller(&task.frames)) {
            let (id, awaited) = (task.goroutine.id(), task.awaited(view));
            let could_wake = |other: &&Task| {
                other.goroutine.0.address != task.goroutine.0.address
                    && (id.is_some() && other.parent_id == id || other.holds(view, &awaited))
            };
            let wakers: Vec<_> = others.iter().filter(could_wake).collect();
            wait = match wait {
                // What arrives on a connection can take a way that was not found.
                Wait::Unclear if others.iter().any(Task::reads_own_connection) => Wait::Unclear,
                Wait::Working if wakers.is_empty() => Wait::Working,
                _ => Wait::Locked,
            };
            pending.extend(wakers.into_iter().filter(|it| seen.insert(it.goroutine.0.address)));
        }
        most_hopeful = most_hopeful.min(wait);
    }
    (most_hopeful, turns)
}

impl<'a> Task<'a> {
    fn new(view: &View<'a>, goroutine: Goroutine<'a>) -> Self {
        Self {
            goroutine,
            frames: view.frames(goroutine).unwrap_or_default(),
            channels: goroutine.channels(),
            parent_id: goroutine.parent_id(),
            pointers: OnceCell::new(),
        }
    }

    fn own_wait(&self) -> Wait {
        let caller = caller(&self.frames);
        let inner = || self.functions().take_while(|name| *name != caller);
        let sleeps_in = |parts: &[&str]| inner().any(|it| parts.iter().any(|of| it.contains(of)));
        // Only a sender waits on a channel that is full.
        let is_full = |it: &Channel| it.capacity > 0 && it.length == it.capacity;
        // Beside a pool of tokens or pointers, a timer is only the limit of the wait.
        let is_pool = |it: &Channel| it.capacity > 0 && it.element_size <= 8;
        let status = self.goroutine.status();
        if status == Some(Status::InSystemCall) && self.functions().any(|it| it.ends_with("Flock"))
        {
            Wait::Locked
        } else if status != Some(Status::Asleep)
            || self.frames.is_empty()
            || is_in(&INPUT_AND_OUTPUT, caller)
            || sleeps_in(&["netpollblock", "time.Sleep"])
        {
            Wait::Working
        } else if sleeps_in(&LOCKS)
            || self.channels.iter().any(is_full)
            || caller.contains("semaphore.")
        {
            Wait::Locked
        } else if self.channels.iter().any(|channel| channel.carries_time)
            && !self.channels.iter().any(is_pool)
        {
            Wait::Working
        } else {
            Wait::Unclear
        }
    }

    /// The pointers through which it could be woken.
    fn awaited(&self, view: &View) -> Vec<RangeInclusive<u64>> {
        let group = self.frames.iter().find(|frame| frame.function == SLEEPS_ON_SEMAPHORE);
        let group = group.and_then(|frame| view.argument(frame, 0));
        let group = group.map(|address| address.saturating_sub(BEFORE_SEMAPHORE)..=address);
        self.channels.iter().map(|it| it.address..=it.address).chain(group).collect()
    }

    fn holds(&self, view: &View, awaited: &[RangeInclusive<u64>]) -> bool {
        let pointers = self.pointers.get_or_init(|| self.find_pointers(view));
        awaited.iter().any(|range| pointers.iter().any(|pointer| range.contains(pointer)))
    }

    /// Every word that may be a pointer, in its own code's frames and near them.
    fn find_pointers(&self, view: &View) -> Vec<u64> {
        let own = self.frames.iter().find(|frame| !is_in(&GO, frame.function));
        // Up to the stack's end, where old releases of Go put what a `go` statement captures.
        let from_own = |stack: Range<u64>| own.map_or(stack.start, |it| it.locals.start)..stack.end;
        let mut places = Vec::from_iter(self.goroutine.stack().map(from_own));
        let (mut seen, memory) = (HashSet::new(), view.types.memory());
        for _ in 0..=MOST_HOPS {
            let words = places.into_iter().flat_map(|it| memory.words(it).unwrap_or_default());
            let new = words.filter(|word| word.is_multiple_of(4) && seen.insert(*word));
            let in_heap = new.filter(|word| *word >> 32 != 0 && !view.program.contains(*word));
            let objects = in_heap.map(|start| start..start.saturating_add(OBJECT_SIZE));
            places = objects.take(MOST_POINTERS).collect();
        }
        seen.into_iter().collect()
    }

    /// Whether it waits for data of a protocol other than HTTP, as an SSH client's reader does.
    fn reads_own_connection(&self) -> bool {
        self.functions().any(|name| name.contains("netpollblock"))
            && !self.functions().any(|name| name.starts_with("net/http"))
    }

    fn functions(&self) -> impl Iterator<Item = &'a str> {
        self.frames.iter().map(|frame| frame.function)
    }
}

fn is_in(packages: &[&str], function: &str) -> bool {
    packages.iter().any(|package| match package.starts_with('/') {
        true => function.contains(package),
        false => function.starts_with(package),
    })
}

/// The function that asked to wait.
fn caller<'a>(frames: &[StackFrame<'a>]) -> &'a str {
    frames.iter().map(|frame| frame.function).find(|name| !is_in(&GO, name)).unwrap_or_default()
}
