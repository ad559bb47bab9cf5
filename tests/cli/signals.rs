//! The terminal and the signals are the CLI's own.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{self, Cli, Outcome, Project, Provider, Running, object};

const APPLY: &str = "tfbrace run -- @CLI@ apply -auto-approve";
const APPLY_IN_A_SCRIPT: &str = "tfbrace run -- sh -c '@CLI@ apply -auto-approve; exit $?'";

/// `a` is written and then waits for Stop. `b` would follow it.
fn waiting_for_stop(cli: Cli, provider: Provider) -> Project {
    let config = object("a", "") + &object("b", "depends_on = [faulty_object.a]");
    let project = Project::new(cli, provider, &config);
    project.api.fault("created:a", "await_stop");
    project
}

#[track_caller]
fn stopped_gracefully(project: &Project, outcome: Outcome) {
    let saved = project.instances().into_keys().eq(["faulty_object.a"]);
    let unlocked = !project.dir.join(".terraform.tfstate.lock.info").exists();
    let outcome = outcome.says("Interrupt received").never_says("Two interrupts");
    let outcome = outcome.check(saved, "`a` in the state").check(unlocked, "the lock released");
    outcome.never_says("Provider crashed").never_says("Plugin did not respond");
    assert_eq!(project.api.writes(), ["POST /faulty_object/a"]);
    project.leaves_no_process();
}

#[test]
fn prompts_and_colour_work_on_a_terminal() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        let mut apply = project.guarded_command("apply").without("TF_INPUT").spawn_on_terminal();
        apply.wait_for("Enter a value:");
        apply.type_in("yes\n");
        assert!(apply.finish().passed().says("1 added").stdout.contains("\x1b[32m"));
    }
}

#[test]
fn piped_input_reaches_the_cli() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        let mut console = project.guarded_command("console").spawn();
        console.type_in("40 + 2\n");
        assert_eq!(console.finish().passed().stdout.trim(), "42");
    }
}

#[test]
fn the_first_ctrl_c_stops_gracefully() {
    for ((cli, provider), line) in support::pairs().into_iter().zip([APPLY, APPLY_IN_A_SCRIPT]) {
        let project = waiting_for_stop(cli, provider);
        let mut apply = project.command(line).spawn_on_terminal();
        project.api.wait_for("created:a", 1);
        apply.type_in("\x03");
        stopped_gracefully(&project, apply.finish());
    }
}

#[test]
fn the_second_ctrl_c_ends_a_provider_that_never_answers() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.api.fault("create", "hang");
        let mut apply = project.command(APPLY).spawn_on_terminal();
        project.api.wait_for("create", 1);
        apply.type_in("\x03");
        project.api.wait_for("stop", 1);
        apply.type_in("\x03");
        apply.finish().failed().says("Two interrupts received");
        project.leaves_no_process();
    }
}

fn is_graceful(line: &str, send: impl Fn(&Running)) {
    for (cli, provider) in support::pairs() {
        let project = waiting_for_stop(cli, provider);
        let apply = project.command(line).spawn();
        project.api.wait_for("created:a", 1);
        send(&apply);
        stopped_gracefully(&project, apply.finish());
    }
}

#[test]
fn sigterm_to_tfbrace_alone_stops_gracefully() {
    is_graceful(APPLY, |apply| apply.signal(Signal::TERM));
    is_graceful(APPLY_IN_A_SCRIPT, |apply| apply.signal(Signal::TERM));
}

#[test]
fn sigterm_to_the_process_group_stops_gracefully() {
    is_graceful(APPLY, |apply| apply.signal_group(Signal::TERM));
    is_graceful(APPLY_IN_A_SCRIPT, |apply| apply.signal_group(Signal::TERM));
}

#[test]
fn a_background_job_gets_its_groups_interrupt_once() {
    let ignoring = format!("sh -c 'trap \"\" INT TERM; exec {APPLY}'");
    is_graceful(&ignoring, |apply| apply.signal_group(Signal::INT));
}

#[test]
fn sigint_to_tfbrace_alone_stops_gracefully() {
    is_graceful(APPLY, |apply| apply.signal(Signal::INT));
}

/// Applies `kept`, then kills something while the provider is at each point of the next apply.
fn survives_a_kill_at_any_point(kill: impl Fn(&Project, &Running)) {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("kept", ""));
        project.stock("apply -auto-approve").passed();
        // The SDK's first read turns a null map into an empty one.
        project.stock("refresh").passed();
        let before = project.instances();
        project.configure(&object("kept", r#"text = "new""#));
        for point in ["start", "configure", "read", "updated"] {
            project.api.reset();
            project.api.fault_once(point, "hang");
            let apply = project.command(APPLY).spawn();
            project.api.wait_for(point, 1);
            kill(&project, &apply);
            let outcome = apply.finish();
            assert!(!outcome.status.success(), "{outcome}");
            project.leaves_no_process();
            let kept = &project.instances()["faulty_object.kept"];
            assert_eq!(
                kept["attributes"], before["faulty_object.kept"]["attributes"],
                "at {point}"
            );
            assert!(project.files("tmp").is_empty(), "at {point}: {:?}", project.files("tmp"));
        }
        project.guarded("apply -auto-approve").passed();
    }
}

#[test]
fn no_process_outlives_a_killed_tfbrace() {
    survives_a_kill_at_any_point(|_, apply| apply.signal(Signal::KILL));
}

#[test]
fn no_process_outlives_a_killed_cli() {
    survives_a_kill_at_any_point(|project, apply| {
        let cli = project.cli.path.canonicalize().unwrap();
        match project.processes().into_iter().find(|(_, program)| *program == cli) {
            Some((pid, _)) => {
                kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap()
            }
            // The CLI starts after its providers, and an interrupt must end that wait too.
            None => apply.signal(Signal::INT),
        }
    });
}

#[test]
fn a_signal_that_the_cli_ignores_stops_nothing() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.api.fault("created:a", "sleep:2s");
    let apply = project.command(APPLY).spawn();
    project.api.wait_for("created:a", 1);
    for signal in [Signal::USR1, Signal::USR2, Signal::ALARM] {
        apply.signal(signal);
    }
    apply.finish().passed().never_says("Interrupt");
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_was_inherited_as_blocked_stops_gracefully() {
    let project = waiting_for_stop(Cli::terraform(), Provider::faulty(5));
    let apply = project.command(&format!("env --block-signal=TERM {APPLY}")).spawn();
    project.api.wait_for("created:a", 1);
    apply.signal(Signal::TERM);
    stopped_gracefully(&project, apply.finish());
}
