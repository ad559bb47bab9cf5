//! The SDKs' waiter, `StateChangeConf.WaitForState`, on which `retry.RetryContext` is built.
//!
//! It polls on a goroutine of its own, whose last deferred call closes a channel. The caller takes
//! that for success. So when that goroutine panics, the caller must not wake: neither then, nor at
//! its timeout.

use super::view::View;
use crate::golang::process::{Channel, Goroutine, StackFrame};

/// No channel's record is larger. Its lock is its last field.
const CHANNEL_SIZE: u64 = 112;
/// Of waiters within waiters.
const DEEPEST: usize = 8;

/// Whether a goroutine that starts with this function is a waiter's. Providers copy the code.
pub fn is_polling_function(name: &str) -> bool {
    name.strip_suffix(".func1").is_some_and(is_waiting_function)
}

pub fn is_waiting_function(name: &str) -> bool {
    name.contains("StateChangeConf")
        && (name.ends_with(".WaitForState") || name.ends_with(".WaitForStateContext"))
}

/// Whether a panic has come to the waiter's own deferred call, which nothing can recover from.
/// The frames start at `closechan`.
pub fn is_last_deferred_call(frames: &[StackFrame]) -> bool {
    let is_plumbing = |name: &str| name.starts_with("runtime.") || name.contains("StateChangeConf");
    let names = frames.iter().map(|frame| frame.function);
    let mut callers = names.take_while(|name| is_plumbing(name) && *name != "runtime.Goexit");
    callers.any(|name| name == "runtime.gopanic")
}

/// The goroutines that stand in a waiter's `select` on the channel with this lock, and those that
/// wait for them, up to the handler of a call. `None` if any of them is elsewhere, or if they lead
/// to no handler.
pub fn callers<'a>(view: &View<'a>, lock: u64) -> Option<Vec<Goroutine<'a>>> {
    let goroutines = view.goroutines()?;
    let has_lock = |channel: &Channel| lock.wrapping_sub(channel.address) < CHANNEL_SIZE;
    let waits_for_it = |it: &&Goroutine| it.channels().iter().any(has_lock);
    let mut caller = *goroutines.iter().filter(waits_for_it).find(|it| is_waiting(view, **it))?;
    let mut callers = vec![caller];
    while !view.is_handler(caller) {
        let start = view.program.function_starting_at(caller.start()?)?;
        (is_polling_function(start) && callers.len() < DEEPEST).then_some(())?;
        let parent = caller.parent_id()?;
        caller = *goroutines.iter().find(|it| it.id() == Some(parent) && is_waiting(view, **it))?;
        callers.push(caller);
    }
    Some(callers)
}

fn is_waiting(view: &View, goroutine: Goroutine) -> bool {
    let is_in_select = |frames: Vec<StackFrame>| {
        matches!(&frames[..], [_, select, caller, ..]
            if select.function == "runtime.selectgo" && is_waiting_function(caller.function))
    };
    // It may have been woken, and lack a thread because the one in the stub holds its processor.
    goroutine.is_at_rest() && view.frames(goroutine).is_some_and(is_in_select)
}
