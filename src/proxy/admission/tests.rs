use std::cell::RefCell;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
use proptest::prelude::*;
use tokio::time::{Instant, sleep};

use super::machine::LONGEST_WAIT;
use super::*;
use crate::protocol::Operation::{self, Create, Delete, Update};

fn kind(type_name: &str, operation: Option<Operation>) -> CallKind {
    let rpc = if operation.is_some() { Rpc::ApplyResourceChange } else { Rpc::ReadResource };
    CallKind { rpc, type_name: type_name.into(), operation, is_change: operation.is_some() }
}

/// `None` if the call would have to wait.
fn ask<'a>(
    admission: &'a Admission,
    type_name: &str,
    operation: Option<Operation>,
) -> Option<Result<Turn<'a>, Refusal>> {
    admission.admit(kind(type_name, operation), false).now_or_never()
}

fn refusal(admission: &Admission, type_name: &str, operation: Operation) -> Option<Refusal> {
    ask(admission, type_name, Some(operation)).expect("no wait").err()
}

#[tokio::test]
async fn one_orphan_stops_deletes_of_its_type_and_a_second_crash_all_its_changes() {
    let admission = Admission::default();
    let create = || ask(&admission, "a", Some(Create)).unwrap().unwrap();
    let refusals = |name| [Create, Update, Delete].map(|it| refusal(&admission, name, it));
    create().note_crash();
    assert_eq!(refusals("a"), [None; 3], "a crash that orphaned nothing");

    [create(), create()].iter_mut().for_each(|turn| turn.note_orphan(7));
    assert_eq!(refusals("a"), [None, None, Some(Refusal::DeleteAfterOrphan)]);
    create().note_orphan(8);
    assert_eq!(refusals("a"), [Some(Refusal::TwoOrphans); 3]);
    assert_eq!(refusals("b"), [None; 3]);
    assert!(ask(&admission, "a", None).unwrap().is_ok());
}

#[tokio::test]
async fn no_change_starts_while_a_crash_is_being_weighed() {
    let admission = Admission::default();
    let crashed = ask(&admission, "a", Some(Create)).unwrap().unwrap();
    crashed.note_crash();
    assert!(ask(&admission, "a", Some(Delete)).is_none());
    assert!(ask(&admission, "a", None).is_some());
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_at_an_interrupt_or_when_nothing_finishes() {
    let admission = Admission::default();
    admission.note_death(vec![kind("a", Some(Update))], false);
    let _slow = ask(&admission, "b", Some(Create)).unwrap().unwrap();
    let started = Instant::now();
    let suspect = || admission.admit(kind("a", Some(Update)), false).map(Result::err);
    assert_eq!((suspect().await, started.elapsed()), (Some(Refusal::NoTurn), LONGEST_WAIT));
    let (refusal, ()) = tokio::join!(suspect(), async { admission.interrupt() });
    assert_eq!((refusal, started.elapsed()), (Some(Refusal::Interrupted), LONGEST_WAIT));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_began_after_a_death_is_not_refused_for_lack_of_a_turn() {
    let admission = Admission::default();
    admission.note_death(vec![kind("a", Some(Create))], false);
    assert_eq!(refusal(&admission, "a", Delete), None);
    let _slow = ask(&admission, "a", Some(Create)).unwrap().unwrap();
    let create = |name| admission.admit(kind(name, Some(Create)), false).map(Result::err);
    assert_eq!([create("a").await, create("b").await], [None, Some(Refusal::NoTurn)]);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Script {
    Succeeds,
    /// A contained panic, with the object recorded.
    PanicsHarmlessly,
    PanicsAndOrphans,
    EndsTheProcess,
    /// Polls until the next call has been answered.
    WaitsForTheNext,
}

#[derive(Clone, Debug)]
struct Planned {
    kind: CallKind,
    script: Script,
    seconds: u64,
}

fn planned() -> impl Strategy<Value = Planned> {
    use Script::*;
    let operation =
        prop::sample::select(vec![None, Some(Create), Some(Create), Some(Update), Some(Delete)]);
    let faults = vec![PanicsHarmlessly, PanicsAndOrphans, EndsTheProcess, WaitsForTheNext];
    let script = prop_oneof![2 => Just(Succeeds), 1 => prop::sample::select(faults)];
    ("[ab]", operation, script, 1..40u64).prop_map(|(name, operation, script, seconds)| Planned {
        kind: kind(&name, operation),
        script,
        seconds,
    })
}

#[derive(Default)]
struct Ledger {
    running: Vec<usize>,
    answered: Vec<usize>,
    refused: Vec<usize>,
    orphans: Vec<usize>,
    /// The kinds that have ended the process.
    deadly: Vec<CallKind>,
}

/// Plays the calls as a CLI would, on a provider whose deaths take every running call with them.
async fn play(calls: &[Planned], parallelism: usize) -> Ledger {
    let (admission, ledger) = (Admission::default(), RefCell::new(Ledger::default()));
    let deaths = tokio::sync::watch::Sender::new(0);
    let (admission, book, deaths) = (&admission, &ledger, &deaths);
    let one = |(index, call): (usize, Planned)| async move {
        let arrived = Instant::now();
        let Ok(mut turn) = admission.admit(call.kind.clone(), false).await else {
            book.borrow_mut().refused.push(index);
            return book.borrow_mut().answered.push(index);
        };
        let endangers =
            |a: &CallKind, b: &CallKind| b.is_change && book.borrow().deadly.contains(a);
        for other in book.borrow().running.iter().map(|other| &calls[*other].kind) {
            let may_replace =
                call.kind.operation == Some(Create) && arrived.elapsed() >= LONGEST_WAIT;
            assert!(may_replace || !endangers(other, &call.kind) && !endangers(&call.kind, other));
        }
        book.borrow_mut().running.push(index);
        let work = async {
            sleep(Duration::from_secs(call.seconds)).await;
            let next = calls.get(index + 1).filter(|_| call.script == Script::WaitsForTheNext);
            let is_awaited = next.is_some_and(|next| next.script != Script::WaitsForTheNext);
            while is_awaited && !book.borrow().answered.contains(&(index + 1)) {
                sleep(Duration::from_secs(1)).await;
            }
        };
        let mut death = deaths.subscribe();
        let crash = tokio::select! {
            biased;
            _ = death.changed() => Some(*death.borrow()),
            () = work => {
                if call.script == Script::EndsTheProcess {
                    book.borrow_mut().deadly.push(call.kind.clone());
                    book.borrow_mut().running.clear();
                    admission.note_death(vec![call.kind.clone()], false);
                    deaths.send_replace(index as u64);
                }
                [Script::PanicsAndOrphans, Script::EndsTheProcess].contains(&call.script).then_some(index as u64)
            }
        };
        if crash.is_some() {
            turn.note_crash();
            sleep(Duration::from_millis(1)).await;
        }
        let mut book = book.borrow_mut();
        if let Some(crash) = crash.filter(|_| call.kind.operation == Some(Create)) {
            turn.note_orphan(crash);
            book.orphans.push(index);
        }
        book.running.retain(|other| *other != index);
        book.answered.push(index);
    };
    let all = stream::iter(calls.iter().cloned().enumerate()).for_each_concurrent(parallelism, one);
    tokio::time::timeout(Duration::from_secs(100_000), all).await.expect("no call hangs");
    ledger.into_inner()
}

fn played(calls: &[Planned], parallelism: usize) -> Ledger {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(play(calls, parallelism))
}

proptest! {
    #![proptest_config(crate::value::testing::seeded())]

    #[test]
    fn nothing_hangs_and_orphans_are_bounded(
        calls in prop::collection::vec(planned(), 1..60),
        parallelism in 2..8usize,
    ) {
        let ledger = played(&calls, parallelism);
        prop_assert_eq!(ledger.answered.len(), calls.len());
        for name in ["a", "b"] {
            let orphans = ledger.orphans.iter().filter(|it| calls[**it].kind.type_name == name);
            prop_assert!(orphans.count() <= parallelism + 1);
        }
    }

    #[test]
    fn crashes_that_orphan_nothing_refuse_nothing(
        mut calls in prop::collection::vec(planned(), 1..60),
        parallelism in 2..8usize,
    ) {
        let is_harmful = |call: &Planned| match call.script {
            Script::PanicsAndOrphans => call.kind.operation == Some(Create),
            script => script == Script::EndsTheProcess,
        };
        calls.retain(|call| !is_harmful(call));
        prop_assert_eq!(played(&calls, parallelism).refused, [0; 0]);
    }
}
