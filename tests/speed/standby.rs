//! Under `install`, one server takes the CLI's launches of a provider until one is configured.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{self, Cli, Project, Provider, is_alive, object, wait_until};

fn installed(cli: Cli, provider: Provider, config: &str) -> Project {
    let project = Project::new(cli, provider, config);
    project.tfbrace("install fixtures/faulty").passed();
    project
}

#[test]
fn a_plan_starts_one_process_and_an_apply_one_more() {
    for (cli, provider) in support::pairs() {
        let project = installed(cli, provider, &object("a", ""));
        for (command, starts) in [("plan", 1), ("apply -auto-approve", 2)] {
            project.api.reset();
            project.stock(command).passed();
            let calls = project.api.all_calls();
            assert!(calls.iter().all(|call| !is_alive(call.pid)));
            let configured = project.api.calls("configure");
            let pids = BTreeSet::from_iter(configured.iter().map(|call| call.pid));
            assert_eq!(
                [project.api.calls("start").len(), configured.len(), pids.len()],
                [starts; 3]
            );
        }
    }
}

#[test]
fn no_two_aliases_share_a_process() {
    let aliases = ["a", "b", "c", "d"].map(|name| {
        let own = object(name, &format!("provider = faulty.{name}"));
        format!("provider \"faulty\" {{\n alias = \"{name}\"\n label = \"{name}\"\n}}\n{own}")
    });
    for (cli, provider) in support::pairs() {
        let project = installed(cli, provider, &aliases.concat());
        project.stock("apply -auto-approve").passed().says("4 added");
        assert!(project.api.calls("create").iter().all(|call| call.label == call.name));
        project.leaves_no_process();
    }
}

#[test]
fn a_crash_in_a_launch_that_was_taken_over_is_explained() {
    for (cli, provider) in support::pairs() {
        let project = installed(cli, provider, &object("a", ""));
        for (at, act) in [("validate", "nil_map_write"), ("validate", "exit"), ("plan", "exit")] {
            project.api.reset();
            project.api.fault(at, act);
            project.stock("plan").explained_a_crash();
            project.leaves_no_process();
        }
    }
}

#[test]
fn the_death_of_a_server_that_was_taken_over_ends_the_providers_subprocess() {
    let project = installed(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.write("slow.sh", "echo $$ $(ps -o ppid= -p $PPID) >new; mv new pids; exec sleep 3600");
    project.api.fault("plan", "sh:slow.sh");
    let plan = project.command("@CLI@ plan").spawn();
    wait_until("the subprocess to start", || project.dir.join("pids").exists());
    let server = project.read("pids").split_whitespace().nth(1).unwrap().parse().unwrap();
    kill_process(Pid::from_raw(server).unwrap(), Signal::KILL).unwrap();
    plan.finish().failed().says("its server process ended unexpectedly");
    project.leaves_no_process();
}

#[test]
fn a_server_that_is_not_needed_again_serves_no_other_program_and_ends_before_the_cli() {
    let waiting = r#"
        resource "terraform_data" "b" {
          provisioner "local-exec" { command = "touch waiting; until [ -e go ]; do sleep 0.1; done" }
        }"#;
    let project = installed(Cli::terraform(), Provider::faulty(6), &(object("a", "") + waiting));
    let apply = project.command("@CLI@ apply -auto-approve -target=terraform_data.b").spawn();
    let (prefix, mut name) = (format!("tfbrace/{}/", apply.pid()), None);
    wait_until("the provisioner", || project.dir.join("waiting").exists());
    wait_until("a server to stand by", || {
        let sockets = std::fs::read_to_string("/proc/net/unix").unwrap();
        name = sockets.split(['@', '\n']).find(|it| it.starts_with(&prefix)).map(str::to_owned);
        name.is_some()
    });
    let address = SocketAddr::from_abstract_name(name.unwrap()).unwrap();
    let mut answer = String::new();
    UnixStream::connect_addr(&address).unwrap().read_to_string(&mut answer).unwrap();
    assert_eq!(answer, "");

    let provider = project.api.calls("start")[0].pid;
    wait_until("the provider to end", || !is_alive(provider));
    project.write("go", "");
    apply.finish().passed();
}
