//! Signs of life during a drain.

use std::time::Duration;

use crate::builds::current;
use crate::plugin::{Plugin, soon};

/// Waits until this many samples in a row say `alive`.
async fn settles(plugin: &Plugin, alive: bool, samples: u32) {
    let (mut last, mut run) = (plugin.containment.activity(), 0);
    while run < samples {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let now = plugin.containment.activity();
        run = if (now != last) == alive { run + 1 } else { 0 };
        last = now;
    }
}

#[tokio::test]
async fn a_call_that_waits_on_the_culprits_lock_shows_none() {
    let plugin = Plugin::start(&current()).await;
    assert!(plugin.ask("collect").await.is_some());
    let _culprit = plugin.client.call("holder").await;
    plugin.parked().await;
    let _waiter = plugin.client.call("waiter").await;
    soon("silence", settles(&plugin, false, 6)).await;
}

#[tokio::test]
async fn a_call_that_polls_shows_them() {
    let polls = |scenario| async move {
        let plugin = Plugin::start(&current()).await;
        assert!(plugin.ask(scenario).await.is_some());
        soon(scenario, settles(&plugin, true, 4)).await;
    };
    tokio::join!(polls("poll"), polls("poll-in-subprocess"));
}
