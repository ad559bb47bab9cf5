//! What a call is doing, in a child that is given one call at a time.

use std::time::Duration;

use tfbrace::internals::contain::Standing;

use crate::builds::current;
use crate::plugin::{Plugin, soon};

const LOOK: Duration = Duration::from_millis(10);

async fn is_waiting(plugin: &Plugin) -> bool {
    tokio::time::sleep(LOOK).await;
    matches!(plugin.containment.standing().await, Some(Standing::Waiting { .. }))
}

async fn never_waits(plugin: &Plugin, when: &str) {
    for _ in 0..30 {
        assert!(!is_waiting(plugin).await, "{when}");
    }
}

#[tokio::test]
async fn a_call_waits_only_in_the_providers_own_code() {
    let plugin = Plugin::start(&current()).await;
    let _output = plugin.client.send("plugin.GRPCStdio/StreamStdio").await;
    never_waits(&plugin, "before any call").await;

    let _culprit = plugin.client.call("holder").await;
    plugin.parked().await;
    never_waits(&plugin, "after a crash").await;

    let (_waiter, finish) = plugin.client.begin("scenario/waiter").await;
    never_waits(&plugin, "before the request has arrived").await;
    finish();
    soon("a wait for the lock", async { while !is_waiting(&plugin).await {} }).await;
}
