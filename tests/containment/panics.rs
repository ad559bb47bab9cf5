//! What must hold for every build of the plugin.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tfbrace::internals::contain::Verdict::{Tainted, Trusted};

use tfbrace::internals::contain::{Progress, Wait};

use crate::plugin::{Plugin, soon, until};

use crate::creates::*;

macro_rules! for_every_build {
    ($($test:ident),* $(,)?) => {
        pub async fn run_all(binary: &Path) {
            $(eprintln!("{}: {}", binary.display(), stringify!($test)); $test(binary).await;)*
        }

        mod on_the_current_go {
            $(#[tokio::test]
            async fn $test() {
                super::$test(&crate::builds::current()).await;
            })*
        }
    };
}

for_every_build!(
    a_panic_in_a_handler_costs_only_its_own_call,
    panics_at_once_are_each_tied_to_their_stream,
    the_users_traceback_setting_is_kept,
    a_panic_in_a_helper_is_never_a_success,
    a_recovered_panic_is_no_panic,
    a_leaked_count_neither_delays_nor_hides_anything,
    other_deaths_are_as_in_stock_go,
    a_signal_ends_a_process_whose_thread_is_waiting_for_an_answer,
    a_signal_that_can_leave_a_core_file_ends_the_process_itself,
    a_reused_descriptor_is_not_written_to,
    a_wait_for_a_lock_is_told_from_other_waits,
    a_crashed_create_gives_up_what_it_had_set,
    a_panic_in_a_waiter_stops_its_own_handler_for_good,
    every_create_is_read_before_the_process_ends,
    no_create_goes_on_after_it_was_last_read,
);

async fn a_panic_in_a_handler_costs_only_its_own_call(binary: &Path) {
    for (scenario, text) in [
        ("assertion", "panic: interface conversion: interface {} is nil, not string"),
        ("nil", "[signal SIGSEGV"),
        ("error", "panic: an error value"),
        ("long", "xxx the end"),
        ("deep", "main.descend("),
        ("pinned", "locked to thread"),
        ("repanic", "[recovered"),
    ] {
        let plugin = Plugin::start(binary).await;
        let mut bystanders = Vec::new();
        for _ in 0..4 {
            bystanders.push(plugin.client.call("bystander").await);
        }
        assert!(!plugin.containment.has_panicked());

        let _culprit = plugin.client.call(scenario).await;
        let trace = plugin.parked().await.trace;
        let whole =
            trace.starts_with("panic: ") && trace.contains("\ncreated by google.golang.org");
        assert!(whole && trace.contains(text), "{scenario}: {trace}");
        assert!(plugin.containment.has_panicked());

        assert_eq!(plugin.ask("release").await, Some(Trusted), "{scenario}");
        for bystander in bystanders {
            assert_eq!(plugin.outcome(bystander).await, Some(Trusted), "{scenario}");
        }
        assert_eq!(plugin.process.read("stderr").find("panic"), None);
    }
}

async fn panics_at_once_are_each_tied_to_their_stream(binary: &Path) {
    let plugin = Plugin::start(binary).await;
    let mut calls = Vec::new();
    for scenario in ["bystander", "error", "nil"].repeat(6) {
        calls.push((scenario, plugin.client.call(scenario).await));
    }
    let mut blamed = Vec::new();
    for _ in 0..12 {
        let parked = plugin.parked().await;
        // Another reporter's text in this one would break it up.
        assert_eq!(parked.trace.matches("\ngoroutine ").count(), 1, "{}", parked.trace);
        let scenario = if parked.trace.contains("an error value") { "error" } else { "nil" };
        blamed.push((parked.handler.map(|handler| handler.stream_id), scenario));
    }
    blamed.sort_unstable();
    let culprits = calls.iter().filter(|(scenario, _)| *scenario != "bystander");
    assert_eq!(blamed, Vec::from_iter(culprits.map(|(name, call)| (Some(call.stream), *name))));
}

async fn the_users_traceback_setting_is_kept(binary: &Path) {
    for setting in ["none", "all", "system", "crash"] {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -c "$(ulimit -Hc)"; exec "$0""#]).arg(binary);
        let plugin = Plugin::of(shell.env("GOTRACEBACK", setting)).await;
        let _bystander = plugin.client.call("bystander").await;
        let culprit = plugin.client.call("error").await;

        let parked = plugin.parked().await;
        assert!(parked.trace.starts_with("panic: an error value"), "{setting}: {}", parked.trace);
        assert_eq!(parked.trace.contains("main.main("), setting != "none", "{}", parked.trace);
        assert_eq!(parked.handler.map(|handler| handler.stream_id), Some(culprit.stream));

        assert_eq!(plugin.ask("ping").await, Some(Trusted), "{setting}");
        for file in plugin.process.folder.path().read_dir().unwrap() {
            assert!(!file.unwrap().file_name().to_string_lossy().starts_with("core"), "{setting}");
        }
    }
}

async fn a_panic_in_a_helper_is_never_a_success(binary: &Path) {
    for scenario in ["helper"; 10].into_iter().chain(["lingering-helper"]) {
        let mut plugin = Plugin::start(binary).await;
        assert_ne!(plugin.ask(scenario).await, Some(Trusted), "{scenario}");
        assert_eq!(plugin.ending().await.code(), Some(2));
        assert!(plugin.containment.has_panicked());
        assert!(plugin.process.read("stderr").contains("panic: interface conversion"));
    }
}

async fn a_recovered_panic_is_no_panic(binary: &Path) {
    let plugin = Plugin::start(binary).await;
    assert_eq!(plugin.ask("recovered-helper").await, Some(Trusted));
    assert!(!plugin.containment.has_panicked());
}

async fn a_leaked_count_neither_delays_nor_hides_anything(binary: &Path) {
    let plugin = Plugin::start(binary).await;
    assert_eq!(plugin.ask("leaky-helper").await, Some(Trusted));
    let _culprit = plugin.client.call("repanic").await;
    plugin.parked().await;
    // A timeout polls its future once before it looks at the clock.
    assert_eq!(tokio::time::timeout(Duration::ZERO, plugin.containment.gate()).await, Ok(Trusted));
    assert_ne!(plugin.ask("lingering-helper").await, Some(Trusted));
}

async fn other_deaths_are_as_in_stock_go(binary: &Path) {
    for (scenario, code) in [("exit", 3), ("overflow", 2)] {
        let mut plugin = Plugin::start(binary).await;
        assert_eq!(plugin.ask(scenario).await, None);
        assert_eq!(plugin.ending().await.code(), Some(code));
        assert_eq!(plugin.containment.gate().await, Tainted);
        assert!(!plugin.containment.has_panicked());
    }
}

async fn a_signal_ends_a_process_whose_thread_is_waiting_for_an_answer(binary: &Path) {
    let mut plugin = Plugin::of(Command::new(binary).env("GOMAXPROCS", "4")).await;
    let call = plugin.client.call("panic-and-terminate").await;
    until("the call", || plugin.process.folder.path().join("panicking").exists()).await;
    // This holds up the thread that would answer.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(plugin.ending().await.signal(), Some(libc::SIGTERM));
    is_the_create(&plugin.containment.last_moment().handlers[0], call.stream, Progress::Create);
}

async fn a_signal_that_can_leave_a_core_file_ends_the_process_itself(binary: &Path) {
    let mut plugin = Plugin::of(Command::new(binary).env("GOTRACEBACK", "crash")).await;
    let _call = plugin.client.call("helper").await;
    assert_eq!(plugin.process.status().await.signal(), Some(libc::SIGABRT));
}

async fn a_reused_descriptor_is_not_written_to(binary: &Path) {
    for scenario in ["assertion", "helper"] {
        let mut plugin = Plugin::start(binary).await;
        assert_eq!(plugin.ask("reuse-socket").await, Some(Trusted));
        assert_ne!(plugin.ask(scenario).await, Some(Trusted));
        assert_eq!(plugin.ending().await.code(), Some(2));
        assert_eq!(plugin.process.read("reused"), "");
        assert!(plugin.process.read("stderr").contains("panic: interface conversion"));
    }
}

async fn a_wait_for_a_lock_is_told_from_other_waits(binary: &Path) {
    let plugin = Plugin::start(binary).await;
    let _culprits = [plugin.client.call("holder").await, plugin.client.call("writer").await];
    plugin.parked().await;
    plugin.parked().await;
    let (mut calls, mut expected) = (Vec::new(), Vec::new());
    for (scenario, wait) in [
        ("sleep", Wait::Working),
        ("timer", Wait::Working),
        ("bystander", Wait::Locked),
        ("wait-group", Wait::Locked),
        ("result", Wait::Locked),
        ("group-job", Wait::Working),
        ("job", Wait::Working),
        ("waiter", Wait::Locked),
        ("reader", Wait::Locked),
        ("condition", Wait::Locked),
        ("semaphore", Wait::Locked),
    ] {
        let call = plugin.client.call(scenario).await;
        expected.push((Some(call.stream), wait));
        calls.push(call);
    }
    let settled = async {
        loop {
            let waits = plugin.containment.waits().await.unwrap_or_default();
            let mut seen = Vec::from_iter(waits.iter().map(|it| (it.stream_id, it.wait)));
            seen.sort_unstable();
            if seen == expected {
                break;
            }
            eprintln!("not yet: {seen:?}");
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    };
    soon("each call to reach its wait", settled).await;
}

#[tokio::test]
async fn a_helper_that_is_stuck_in_its_panic_taints_every_reply() {
    let plugin = Plugin::start(&crate::builds::current()).await;
    assert_eq!(plugin.ask("stuck-helper").await, Some(Tainted));
    assert!(plugin.containment.has_panicked());
    assert_eq!(tokio::time::timeout(Duration::ZERO, plugin.containment.gate()).await, Ok(Tainted));
}

#[tokio::test]
async fn a_helper_that_lives_on_where_it_recovered_delays_one_reply() {
    let plugin = Plugin::start(&crate::builds::current()).await;
    assert_eq!(plugin.ask("restarted-helper").await, Some(Trusted));
    assert_eq!(tokio::time::timeout(Duration::ZERO, plugin.containment.gate()).await, Ok(Trusted));
    assert!(!plugin.containment.has_panicked());
    assert_ne!(plugin.ask("lingering-helper").await, Some(Trusted));
}

#[tokio::test]
async fn a_panic_in_the_real_sdks_retry_helper_costs_only_its_call() {
    let plugin = Plugin::start(&crate::builds::current()).await;
    let culprit = plugin.client.call("sdk-retry").await;
    let parked = plugin.parked().await;
    assert!(parked.trace.starts_with("panic: the work was not done"), "{}", parked.trace);
    assert_eq!(parked.handler.unwrap().stream_id, culprit.stream);
    assert_eq!(plugin.ask("ping").await, Some(Trusted));
}
