//! What is read of creates, in every build of the plugin.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tfbrace::internals::contain::Verdict::Trusted;
use tfbrace::internals::contain::{Handler, Progress};

use crate::plugin::{Plugin, until};

#[track_caller]
pub fn is_the_create(handler: &Handler, stream_id: u32, progress: Progress) {
    let object = handler.new_object.as_ref().expect("a new object");
    assert_eq!((handler.stream_id, object.progress), (stream_id, progress));
    assert_eq!(object.attributes["id"], "server-4711");
    assert_eq!((object.attributes.len(), &object.attributes["key77"]), (109, &"77".into()));
    assert_eq!(object.client_text[0], "account-0815");
    assert!(!object.client_text.iter().any(|text| text.contains("server-4711")));
}

/// Go says which goroutine started another from 1.21 on.
fn knows_parents(binary: &Path) -> bool {
    memchr::memmem::find(&std::fs::read(binary).unwrap(), b"parentGoid").is_some()
}

pub async fn a_crashed_create_gives_up_what_it_had_set(binary: &Path) {
    let plugin = Plugin::start(binary).await;
    for (scenario, progress) in
        [("create-panics", Progress::Create), ("create-panics-in-read", Progress::Read)]
    {
        let call = plugin.client.call(scenario).await;
        is_the_create(&plugin.parked().await.handler.unwrap(), call.stream, progress);
    }
    let _call = plugin.client.call("assertion").await;
    assert!(plugin.parked().await.handler.unwrap().new_object.is_none());
}

pub async fn a_panic_in_a_waiter_stops_its_own_handler_for_good(binary: &Path) {
    let plugin = Plugin::of(Command::new(binary).env("GOMAXPROCS", "1")).await;
    assert_eq!(plugin.ask("poll-recovers").await, Some(Trusted));
    assert!(!plugin.containment.has_panicked());

    let bystander = plugin.client.call("bystander").await;
    let nested = knows_parents(binary).then_some("create-polls-within");
    let mut culprits = Vec::new();
    for scenario in ["create-polls"; 3].into_iter().chain(nested) {
        let call = plugin.client.call(scenario).await;
        let parked = plugin.parked().await;
        assert!(parked.trace.contains("WaitForState.func1"), "{}", parked.trace);
        is_the_create(&parked.handler.unwrap(), call.stream, Progress::Create);
        culprits.push(call);
    }
    // What must not happen is due at the waiter's timeout.
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(plugin.ask("release").await, Some(Trusted));
    assert_eq!(plugin.outcome(bystander).await, Some(Trusted));
    assert!(!plugin.process.folder.path().join("went-on").exists());
}

pub async fn every_create_is_read_before_the_process_ends(binary: &Path) {
    for scenario in ["exit", "overflow", "race", "terminate", "lingering-helper"] {
        let mut plugin = Plugin::start(binary).await;
        let create = plugin.client.call("create-waits").await;
        until("the create", || plugin.process.folder.path().join("waiting").exists()).await;
        let culprit = plugin.client.call(scenario).await;
        plugin.ending().await;
        let last = plugin.containment.last_moment();
        assert_eq!(last.handlers.len(), 1, "{scenario}");
        is_the_create(&last.handlers[0], create.stream, Progress::Create);
        let is_known = match scenario {
            "race" if !knows_parents(binary) => last.culprit.is_some(),
            // The helper has woken its handler, which has answered and gone.
            "terminate" | "lingering-helper" => false,
            _ => true,
        };
        assert_eq!(last.culprit, is_known.then_some(culprit.stream), "{scenario}");
    }
}

pub async fn no_create_goes_on_after_it_was_last_read(binary: &Path) {
    for scenario in ["exit", "terminate"].repeat(3) {
        let mut plugin = Plugin::of(Command::new(binary).env("GOMAXPROCS", "4")).await;
        let _create = plugin.client.call("create-counts").await;
        until("the create", || plugin.process.folder.path().join("counted").exists()).await;
        let _culprit = plugin.client.call(scenario).await;
        // As on a busy machine, the thread that answers is seldom free.
        let busy = tokio::spawn(async {
            loop {
                std::thread::sleep(Duration::from_millis(30));
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        });
        plugin.ending().await;
        busy.abort();
        let object = plugin.containment.last_moment().handlers.remove(0).new_object.unwrap();
        let read: usize = object.attributes["key0"].as_str().unwrap().parse().unwrap();
        let counted = plugin.process.read("counted").len();
        assert!(read >= counted, "{scenario}: read at {read}, but it went on to {counted}");
    }
}
