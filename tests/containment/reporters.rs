//! The copies of the child that print a trace, and the socket that they write to.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Pid;
use tfbrace::internals::contain::Verdict::Trusted;

use crate::builds::current;
use crate::plugin::{Plugin, until};
use crate::support::is_alive;

/// A reporter hides its memory and its directory, but not its group.
fn group_of(leader: u32) -> Vec<u32> {
    let group = |pid: u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(2)?.parse().ok()
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| group(*pid) == Some(leader)).collect()
}

async fn hung_reporter(plugin: &Plugin) -> u32 {
    let _culprit = plugin.client.call("unprintable").await;
    let leader = plugin.process.pid();
    let reporter = || group_of(leader).into_iter().find(|&pid| pid != leader);
    until("the reporter", || reporter().is_some()).await;
    reporter().unwrap()
}

fn is_reaped(pid: u32) -> bool {
    !Path::new(&format!("/proc/{pid}")).exists()
}

#[tokio::test]
async fn one_that_hangs_is_given_up() {
    let plugin = Plugin::start(&current()).await;
    let reporter = hung_reporter(&plugin).await;
    assert_eq!(plugin.parked().await.trace, "");
    assert!(is_reaped(reporter));
    assert_eq!(plugin.ask("ping").await, Some(Trusted));
}

#[tokio::test]
async fn dropping_the_containment_reaps_them() {
    let plugin = Plugin::start(&current()).await;
    let reporter = hung_reporter(&plugin).await;
    drop(plugin.containment);
    assert!(is_reaped(reporter));
}

#[tokio::test]
async fn with_nobody_listening_a_panic_takes_its_stock_course() {
    let Plugin { mut process, containment, client } = Plugin::start(&current()).await;
    drop(containment);
    assert!(!client.call("assertion").await.succeeds().await);
    assert_eq!(process.status().await.code(), Some(2));
    assert!(process.read("stderr").contains("panic: interface conversion"));
}

/// This test runs itself again, as a supervisor that can be killed.
#[tokio::test]
async fn none_outlives_a_killed_supervisor() {
    if let Some(notes) = std::env::var_os("CONTAINMENT_NOTES") {
        let plugin = Plugin::start(&current()).await;
        let reporter = hung_reporter(&plugin).await;
        fs::write(notes, format!("{} {reporter}\n", plugin.process.pid())).unwrap();
        // Blocks the runtime, so that the reporter is not given up.
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes");
    let mut supervisor = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "reporters::none_outlives_a_killed_supervisor"])
        .envs([("CONTAINMENT_NOTES", &*notes), ("CONTAINMENT_PLUGIN", &current())])
        .env("TMPDIR", folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let read = || fs::read_to_string(&notes).unwrap_or_default();
    until("the supervisor's notes", || read().ends_with('\n')).await;
    let pids: Vec<u32> = read().split_whitespace().map(|pid| pid.parse().unwrap()).collect();
    assert!(is_alive(pids[1]));

    supervisor.kill().unwrap();
    supervisor.wait().unwrap();
    let plugin = Pid::from_raw(pids[0] as i32).unwrap();
    rustix::process::kill_process(plugin, rustix::process::Signal::KILL).unwrap();
    until("the reporter's end", || !is_alive(pids[1])).await;
}

#[tokio::test]
async fn a_subprocess_that_inherits_the_socket_is_ignored() {
    let plugin = Plugin::start(&current()).await;
    assert_eq!(plugin.ask("noisy-subprocess").await, Some(Trusted));
    assert!(!plugin.containment.has_panicked());
    let _culprit = plugin.client.call("error").await;
    assert!(plugin.parked().await.trace.starts_with("panic: an error value"));
}
