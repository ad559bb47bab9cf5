//! Children that cannot be armed run as stock, and the reason is known.

use std::fs;
use std::os::unix::fs::FileExt;
use std::process::Command;

use tfbrace::internals::contain::{Channel, Unarmed, check};

use crate::builds::current;
use crate::plugin::{Plugin, Process};

async fn runs_as_stock(mut process: Process) {
    let client = process.connect().await;
    assert!(client.call("ping").await.succeeds().await);
    assert!(!client.call("assertion").await.succeeds().await);
    assert_eq!(process.status().await.code(), Some(2));
}

/// The addresses at which the code in memory differs from the file.
fn changed_code(pid: u32) -> Vec<u64> {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let binary = fs::read(format!("/proc/{pid}/exe")).unwrap();
    let memory = fs::File::open(format!("/proc/{pid}/mem")).unwrap();
    let code = maps.lines().find(|line| line.contains(" r-xp ")).unwrap();
    let fields: Vec<&str> = code.split([' ', '-']).filter(|field| !field.is_empty()).collect();
    let [start, end, offset] = [0, 1, 4].map(|n| u64::from_str_radix(fields[n], 16).unwrap());
    let mut loaded = vec![0; (end - start) as usize];
    memory.read_exact_at(&mut loaded, start).unwrap();
    let pairs = (start..).zip(loaded.iter().zip(&binary[offset as usize..]));
    pairs.filter(|(_, (now, before))| now != before).map(|(address, _)| address).collect()
}

#[tokio::test]
async fn arming_changes_four_branches_and_one_short_run_of_code() {
    let plugin = Plugin::start(&current()).await;
    let changed = changed_code(plugin.process.pid());
    let runs = changed.chunk_by(|a, b| b - a < 64).map(|run| run[run.len() - 1] - run[0] + 1);
    let mut sizes: Vec<u64> = runs.collect();
    sizes.sort_unstable();
    assert!(matches!(sizes[..], [..=5, ..=5, ..=5, ..=5, ..=620]), "{sizes:?}");
}

#[tokio::test]
async fn behind_a_wrapper_that_stays() {
    let (process, channel) =
        Process::attached(Command::new("sh").args(["-c", r#""$0"; exit $?"#]).arg(current()));
    assert!(matches!(channel.arm(process.pid()).await, Err(Unarmed::NotGo)));
    runs_as_stock(process).await;
}

#[tokio::test]
async fn a_process_without_the_socket_is_left_untouched() {
    let channel = Channel::new().unwrap();
    let process = Process::start(&mut Command::new(current()));
    assert!(matches!(channel.arm(process.pid()).await, Err(Unarmed::NotAttached)));
    assert_eq!(changed_code(process.pid()), [0; 0]);
    runs_as_stock(process).await;
}

#[tokio::test]
async fn code_that_differs_from_the_file_is_left_untouched() {
    let (first, second) = (Channel::new().unwrap(), Channel::new().unwrap());
    let mut command = Command::new(current());
    first.attach(&mut command);
    second.attach(&mut command);
    let process = Process::start(&mut command);
    let _armed = first.arm(process.pid()).await.unwrap();
    let before = changed_code(process.pid());
    assert!(matches!(second.arm(process.pid()).await, Err(Unarmed::Altered)));
    assert_eq!(changed_code(process.pid()), before);
}

#[test]
fn check_names_what_a_file_lacks() {
    let plugin = fs::read(current()).unwrap();
    let renamed = |name: &str| {
        let mut copy = plugin.clone();
        memchr::memmem::find_iter(&plugin, name).for_each(|at| copy[at] = b'_');
        copy
    };
    let mut foreign = plugin.clone();
    foreign[18] = 22; // e_machine: s390x
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, reason) in [
        (Vec::new(), "not an ELF executable"),
        (b"#!/bin/sh\nexec provider\n".to_vec(), "wrapper script"),
        (foreign, "for this processor"),
        (fs::read("/bin/sh").unwrap(), "not a Go program"),
        (renamed("handleStream"), "a gRPC server was not found"),
        (renamed("runtime.gopanic"), "runtime.gopanic was not found"),
    ] {
        fs::write(&file, content).unwrap();
        let refusal = check(file.path()).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    check(&current()).unwrap();
}
