//! Ctrl-C, Ctrl-Z, `fg` and prompts, typed into a real shell, reach what they would without tfbrace.

#![cfg(target_os = "linux")]

use rustix::process::Signal;

use crate::support::{self, Cli, Project, Provider, Running, is_alive, object, wait_until};

/// The ways to put tfbrace beside the CLI. `timeout` moves to a process group of its own.
const RUN: &str = "tfbrace run -- @CLI@";
const UNDER_TIMEOUT: &str = "tfbrace run -- timeout 1h @CLI@";
const INSTALLED: &str = "tfbrace install fixtures/faulty && @CLI@";

/// Each way once, with the CLIs taking turns.
fn each_way(config: &str, test: impl Fn(&Project, &str)) {
    let ways = [RUN, UNDER_TIMEOUT, INSTALLED];
    for (way, (cli, provider)) in ways.into_iter().zip(support::pairs().into_iter().cycle()) {
        test(&Project::new(cli, provider, config), way);
    }
}

fn type_into_shell(project: &Project, line: &str) -> Running {
    let shell = project.command("bash --norc -i").without("TF_INPUT").env("HISTFILE", "");
    let mut shell = shell.spawn_on_terminal();
    shell.type_in(&format!("{}\n", line.replace("@CLI@", project.cli.name)));
    shell
}

/// Has the create of `a` run a subprocess that lasts until the file `go` exists.
fn with_subprocess(project: &Project) {
    project
        .write("slow.sh", "echo $$ >pid.new; mv pid.new pid; until [ -e go ]; do sleep 0.1; done");
    project.api.fault("create:a", "sh:slow.sh");
}

fn subprocess(project: &Project) -> u32 {
    wait_until("the subprocess to start", || project.dir.join("pid").exists());
    project.read("pid").trim().parse().unwrap()
}

fn is_stopped(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ")
}

#[test]
fn ctrl_c_reaches_the_cli_once() {
    let config = object("a", "") + &object("b", "depends_on = [faulty_object.a]");
    let interrupt = |project: &Project, way: &str| {
        project.api.fault("created:a", "await_stop");
        let mut shell = type_into_shell(project, &format!("{way} apply -auto-approve; exit"));
        project.api.wait_for("created:a", 1);
        shell.type_in("\x03");
        shell.finish().says("Interrupt received").never_says("Two interrupts");
        assert!(project.instances().into_keys().eq(["faulty_object.a"]));
        project.leaves_no_process();
    };
    each_way(&config, interrupt);

    let project = Project::new(Cli::tofu(), Provider::faulty(5), &config);
    project.wrap_cli("exec timeout 1h @REAL@ \"$@\"");
    interrupt(&project, RUN);
}

#[test]
fn ctrl_c_ends_a_providers_subprocess() {
    each_way(&object("a", ""), |project, way| {
        with_subprocess(project);
        let mut shell = type_into_shell(project, &format!("{way} apply -auto-approve; exit"));
        subprocess(project);
        shell.type_in("\x03");
        shell.finish().says("signal: interrupt").never_says("Provider crashed");
        project.leaves_no_process();
    });
}

#[test]
fn ctrl_z_and_fg_reach_a_provider_and_its_subprocess() {
    each_way(&object("a", ""), |project, way| {
        project.write("slow.sh", "echo $$ >pid.new; mv pid.new pid; read line <go");
        project.command("mkfifo go").finish().passed();
        project.api.fault("create:a", "sh:slow.sh");
        let mut shell = type_into_shell(project, &format!("{way} apply -auto-approve"));
        let both = [subprocess(project), project.api.calls("create")[0].pid];
        for round in 1..=2 {
            shell.type_in("\x1a");
            wait_until("both to stop", || both.into_iter().all(is_stopped));
            shell.type_in(&format!("echo round $((0 + {round}))\n"));
            shell.wait_for(&format!("round {round}"));
            shell.type_in(if round == 1 { "fg\n" } else { "fg; exit\n" });
            wait_until("both to go on", || !both.into_iter().any(is_stopped));
        }
        project.write("go", "\n");
        shell.finish().passed().says("1 added");
    });
}

#[test]
fn the_cli_and_a_provider_can_ask_on_the_terminal() {
    each_way(&object("a", ""), |project, way| {
        project.write("ask.sh", "echo Code: >/dev/tty; read code </dev/tty; test $code = 1234");
        project.api.fault("create:a", "sh:ask.sh");
        let mut shell = type_into_shell(project, &format!("{way} apply; exit"));
        shell.wait_for("Enter a value:");
        shell.type_in("yes\n");
        shell.wait_for("Code:");
        shell.type_in("1234\n");
        shell.finish().passed().says("1 added");
    });
}

#[test]
fn a_providers_subprocess_ends_with_a_job_that_is_killed() {
    for way in [RUN, INSTALLED] {
        let project = Project::new(Cli::terraform(), Provider::faulty(6), &object("a", ""));
        with_subprocess(&project);
        let apply = project.command(&format!("sh -c '{way} apply -auto-approve'")).spawn();
        let subprocess = subprocess(&project);
        apply.signal_group(Signal::KILL);
        wait_until("the subprocess to end", || !is_alive(subprocess));
        project.leaves_no_process();
    }
}

#[test]
fn sigterm_to_the_job_ends_a_providers_subprocess_but_not_the_provider() {
    for way in [RUN, INSTALLED] {
        let project = Project::new(Cli::tofu(), Provider::faulty(6), &object("a", ""));
        with_subprocess(&project);
        let apply = project.command(&format!("sh -c '{way} apply -auto-approve'")).spawn();
        subprocess(&project);
        apply.signal_group(Signal::TERM);
        apply.finish().says("signal: terminated").never_says("Provider crashed");
        project.leaves_no_process();
    }
}

/// A plan is served by the server of an earlier launch, whose parent has gone.
#[test]
fn under_install_a_plan_too_can_ask_on_the_terminal_and_be_suspended() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    let ask = "echo Code: >/dev/tty; read code </dev/tty; test $code = 1234";
    project.write("ask.sh", format!("echo $$ >pid.new; mv pid.new pid; read line <go; {ask}"));
    project.command("mkfifo go").finish().passed();
    project.api.fault("plan", "sh:ask.sh");
    let mut shell = type_into_shell(&project, &format!("{INSTALLED} plan"));
    let both = [subprocess(&project), project.api.calls("start")[0].pid];
    shell.type_in("\x1a");
    wait_until("both to stop", || both.into_iter().all(is_stopped));
    shell.wait_for("Stopped");
    shell.type_in("fg; exit\n");
    wait_until("both to go on", || !both.into_iter().any(is_stopped));
    project.write("go", "\n");
    shell.wait_for("Code:");
    shell.type_in("1234\n");
    shell.finish().passed().says("1 to add");
    project.leaves_no_process();
}
