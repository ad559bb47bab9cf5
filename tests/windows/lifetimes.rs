//! Ctrl-C, Ctrl-Break, and processes that are ended by force.

use std::io::ErrorKind::{AddrInUse, PermissionDenied};

use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::support::{is_alive, wait_until};
use crate::{install, waiting_client, with_client};

pub fn parent_of(pid: u32) -> u32 {
    let (mut system, pid) = (System::new(), Pid::from_u32(pid));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).unwrap().parent().unwrap().as_u32()
}

pub fn kill(pid: u32) {
    use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};
    // SAFETY: the calls take plain numbers. The handle stays open, so that the ID is not reused.
    assert_ne!(unsafe { TerminateProcess(OpenProcess(PROCESS_TERMINATE, 0, pid), 1) }, 0);
}

#[test]
fn ctrl_c_reaches_the_cli_once_and_the_provider_goes_on() {
    press_twice("c");
}

/// Wine cannot send this key, so `scripts/test-windows` leaves the test out there.
#[test]
fn ctrl_break_reaches_the_cli_once_and_the_provider_goes_on() {
    press_twice("break");
}

fn press_twice(key: &str) {
    for (command, is_installed) in [
        ("tfbrace run -- terraform apply", false),
        ("tfbrace run -- tfbrace run -- terraform apply", false),
        ("terraform apply", true),
    ] {
        let mut project = with_client("create:a,wait,create:b,wait");
        if is_installed {
            install(&mut project);
        }
        let mut running = project.command(command).spawn_in_console();
        waiting_client(&running);
        running.press(key);
        running.type_in("\n");
        running.wait_for("answered: b");
        running.press(key);
        running.finish().passed().says("interrupted 1 times").says("interrupted 2 times");
        assert_eq!(project.api.calls("create:a")[0].pid, project.api.calls("create:b")[0].pid);
        project.leaves_no_process();
    }
}

#[test]
fn a_command_that_needs_no_provider_is_waited_for_after_ctrl_c() {
    let project = with_client("wait,exit:7");
    let running = project.guarded_command("state push").spawn_in_console();
    waiting_client(&running);
    running.press("c");
    running.finish().exits(7).says("interrupted 1 times");
}

#[test]
fn ctrl_c_before_the_cli_has_started_ends_the_command() {
    let project = with_client("create:a");
    project.api.fault("start", "hang");
    let running = project.guarded_command("apply").spawn_in_console();
    project.api.wait_for("start", 1);
    running.press("c");
    running.finish().exits(0xC000_013A_u32.cast_signed()).never_says("answered");
    project.leaves_no_process();
}

#[test]
fn ending_tfbrace_by_force_ends_the_cli_and_the_providers() {
    for (subcommand, steps) in [("apply", "create:a,wait"), ("state push", "wait")] {
        let project = with_client(steps);
        let running = project.guarded_command(subcommand).spawn();
        waiting_client(&running);
        kill(running.pid());
        project.leaves_no_process();
    }
}

#[test]
fn no_provider_outlives_the_server_and_nobody_gets_its_port() {
    let project = with_client("describe,create:a,wait");
    let running = project.guarded_command("apply").spawn();
    let cli = waiting_client(&running);
    let provider = project.api.calls("create:a")[0].pid;
    kill(parent_of(provider));
    wait_until("the provider to end", || !is_alive(provider));
    assert!(is_alive(cli));
    let printed = running.printed();
    let address = regex::Regex::new(r#"String\\":\\"([0-9.:]+)"#).unwrap();
    let address = &address.captures(&printed).unwrap()[1];
    let taken = std::net::TcpListener::bind(address).unwrap_err();
    assert!(matches!(taken.kind(), AddrInUse | PermissionDenied), "{taken}");
    running.finish().says("its server process ended unexpectedly");
}

#[test]
fn under_install_no_provider_outlives_a_killed_cli() {
    let mut project = with_client("create:a,wait");
    install(&mut project);
    let running = project.command("terraform apply").spawn();
    kill(waiting_client(&running));
    project.leaves_no_process();
}

#[test]
fn a_providers_subprocess_is_left_alone_at_a_normal_end_and_ended_with_a_killed_tfbrace() {
    for is_killed in [false, true] {
        let project = with_client("create:a,wait");
        project.api.fault("create:a", "daemon");
        let running = project.guarded_command("apply").spawn();
        waiting_client(&running);
        project.api.wait_for("daemon", 1);
        let daemon = project.api.calls("daemon")[0].pid;
        if is_killed {
            kill(running.pid());
        } else {
            running.finish().passed();
            assert!(is_alive(daemon));
            kill(daemon);
        }
        project.leaves_no_process();
    }
}

#[test]
fn a_cli_that_the_command_leaves_running_is_still_served() {
    let project = with_client("create:a,create:b");
    project.api.hold("create:a", "released", 1);
    project.write("later.cmd", "@start /b terraform apply >later.log 2>&1\r\n");
    let running = project.command("tfbrace run -- ./later").spawn();
    project.api.wait_for("create:a", 1);
    wait_until("tfbrace to return", || !is_alive(running.pid()));
    project.api.announce("released");
    project.api.wait_for("created:b", 1);
    project.leaves_no_process();
    wait_until("the temporary folder to go", || project.files("tmp").is_empty());
}
