//! Tells a handler that is at work from one that waits for a lock, which a panic may have left held.

use std::collections::HashMap;

use super::view::View;
use super::{grpc, waiter};
use crate::golang::process::{Channel, Goroutine, StackFrame, Status};
use crate::provider::contain::findings::{HandlerWait, Wait};

/// The functions in which package `sync` sleeps until a lock or a condition is given up.
const LOCKS: [&str; 3] = ["_SemacquireMutex", "_SemacquireRWMutex", "_notifyListWait"];
/// Whatever these wait on, they wait for the network or a subprocess.
const INPUT_AND_OUTPUT: [&str; 6] =
    ["net.", "net/http", "/x/net/http2.", "/grpc/internal/transport.", "crypto/tls.", "os/exec."];
/// A timer's channel carries a `time.Time`.
const TIME_SIZE: u16 = 24;
/// Of goroutines that wait for the ones that they started.
const DEEPEST: usize = 4;

type Children<'a> = HashMap<u64, Vec<Goroutine<'a>>>;

pub fn of_handlers(view: &View) -> Option<Vec<HandlerWait>> {
    let (goroutines, mut children) = (view.goroutines()?, Children::new());
    for goroutine in &goroutines {
        children.entry(goroutine.parent_id().unwrap_or_default()).or_default().push(*goroutine);
    }
    let handlers = goroutines.iter().copied().filter(|goroutine| view.is_handler(*goroutine));
    let waits = handlers.filter_map(|handler| {
        let frames = view.frames(handler).unwrap_or_default();
        (!grpc::is_side_stream(&frames)).then_some(())?;
        let (wait, turns) = wait_of(view, handler, &children, DEEPEST);
        let stream_id = grpc::stream_id(view, &frames);
        Some(HandlerWait { goroutine: handler.id()?, stream_id, wait, turns })
    });
    Some(waits.collect())
}

/// With the turns that it, and the goroutines that it waits for, have had.
fn wait_of(view: &View, goroutine: Goroutine, children: &Children, depth: usize) -> (Wait, u64) {
    let turns = goroutine.turns().unwrap_or_default();
    let frames = view.frames(goroutine).filter(|_| goroutine.status() == Some(Status::Asleep));
    let Some(frames) = frames else { return (Wait::Working, turns) };
    let channels = goroutine.channels();
    let own = own_wait(&frames, &channels);
    let is_in_waiter = waiter::is_waiting_function(caller(&frames));
    if own != Wait::Unclear && !is_in_waiter {
        return (own, turns);
    }
    let started = goroutine.id().filter(|_| depth > 0).and_then(|id| children.get(&id));
    let waits = started.into_iter().flatten().map(|it| wait_of(view, *it, children, depth - 1));
    let combined = waits.reduce(|(a, a_turns), (b, b_turns)| (a.min(b), a_turns + b_turns));
    // With nothing of its own to wait for, it is taking a token from a pool.
    let is_pool = |channel: &Channel| channel.capacity > 0 && channel.element_size <= 1;
    let takes_token = goroutine.parent_id().is_some() && channels.iter().any(is_pool);
    match combined {
        Some((wait, their_turns)) => (wait, turns + their_turns),
        None if takes_token => (Wait::Locked, turns),
        None => (own, turns),
    }
}

fn own_wait(frames: &[StackFrame], channels: &[Channel]) -> Wait {
    let caller = caller(frames);
    let inner = || frames.iter().map(|frame| frame.function).take_while(|name| *name != caller);
    let sleeps_in = |parts: &[&str]| inner().any(|name| parts.iter().any(|it| name.contains(it)));
    let is_of = |package: &&str| match package.starts_with('/') {
        true => caller.contains(package),
        false => caller.starts_with(package),
    };
    // Only a sender waits on a channel that is full.
    let is_full = |channel: &Channel| channel.capacity > 0 && channel.length == channel.capacity;
    if INPUT_AND_OUTPUT.iter().any(is_of) || sleeps_in(&["netpollblock", "time.Sleep"]) {
        Wait::Working
    } else if sleeps_in(&LOCKS) || channels.iter().any(is_full) || caller.contains("semaphore.") {
        Wait::Locked
    } else if channels.iter().any(|channel| channel.element_size == TIME_SIZE) {
        Wait::Working
    } else {
        Wait::Unclear
    }
}

/// The function that asked to wait.
fn caller<'a>(frames: &[StackFrame<'a>]) -> &'a str {
    let is_go = |name: &&str| {
        ["runtime.", "sync.", "internal/", "time."].iter().any(|start| name.starts_with(start))
    };
    frames.iter().map(|frame| frame.function).find(|name| !is_go(name)).unwrap_or_default()
}
