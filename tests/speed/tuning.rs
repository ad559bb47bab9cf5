//! The variables that tfbrace sets for a provider and for the CLI. The collector is tuned only
//! with 2 GiB of free memory, which these tests take for granted.

use std::collections::BTreeMap;

use crate::large::enlarge;
use crate::support::{self, Cli, Project, Provider, object};

const QUIET: [&str; 7] = [
    "TF_LOG_PROVIDER_FAULTY=off",
    "TF_LOG_PROVIDER_PROVIDER=off",
    "TF_LOG_SDK=off",
    "TF_LOG_SDK_FRAMEWORK=off",
    "TF_LOG_SDK_HELPER_SCHEMA=off",
    "TF_LOG_SDK_MUX=off",
    "TF_LOG_SDK_PROTO=off",
];
const COLLECTOR: [&str; 2] = ["GOGC=400", "GOMEMLIMIT=…GiB"];

fn project(cli: Cli, provider: Provider) -> Project {
    Project::new(cli, provider, &object("a", ""))
}

/// Those of the CLI and those of the provider, read while the command is held in its plan.
fn tunables(project: &Project, arguments: &str) -> [Vec<String>; 2] {
    project.api.reset();
    project.api.hold("plan", "read", 1);
    let command = project.guarded_command(arguments).spawn();
    project.api.wait_for("plan", 1);
    let file = project.cli.path.canonicalize().unwrap();
    let (cli, _) = project.processes().into_iter().find(|(_, it)| *it == file).unwrap();
    let found = [cli, project.api.calls("plan")[0].pid].map(|pid| {
        let all = std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
        let is_tunable =
            |name: &str| ["GOGC", "GOMEM", "TF_LOG"].iter().any(|it| name.starts_with(it));
        let pairs =
            all.split('\0').filter_map(|it| it.split_once('=')).filter(|it| is_tunable(it.0));
        let shown = |(name, value): (&str, &str)| match value.ends_with("GiB") {
            true => format!("{name}=…GiB"),
            false => format!("{name}={value}"),
        };
        Vec::from_iter(BTreeMap::from_iter(pairs).into_iter().map(shown))
    });
    project.api.announce("read");
    command.finish().passed();
    found
}

#[test]
fn a_small_provider_is_tuned_and_so_is_a_cli_that_only_plans() {
    for (cli, provider) in support::pairs() {
        let (project, both) = (project(cli, provider), [&COLLECTOR[..], &QUIET].concat());
        assert_eq!(tunables(&project, "plan"), [&COLLECTOR[..], &both]);
        assert_eq!(tunables(&project, "apply -auto-approve"), [&[][..], &both]);
    }
}

#[test]
fn a_large_provider_costs_no_memory() {
    let (provider, _kept) = enlarge(Provider::faulty(5));
    assert_eq!(tunables(&project(Cli::terraform(), provider), "plan"), [&[][..], &QUIET]);
}

#[test]
fn a_script_may_start_a_large_provider() {
    let (real, folder) = (Provider::faulty(5), tempfile::tempdir().unwrap());
    let script = Provider { binary: folder.path().join("script"), ..real.clone() };
    let project =
        Project::uninitialised(Cli::terraform(), std::slice::from_ref(&script), &object("a", ""));
    project.write_program(&script.binary, format!("#!/bin/sh\nexec {}\n", real.binary.display()));
    project.init();
    assert_eq!(tunables(&project, "plan"), [&[][..], &QUIET]);
}

#[test]
fn the_users_own_variables_win() {
    for users in [
        [("GOGC", "50"), ("TF_LOG", "error")],
        [("GOMEMLIMIT", "900MiB"), ("TF_LOG_SDK_PROTO", "warn")],
        [("GOGC", "off"), ("TF_LOG_PROVIDER", "error")],
        [("GOGC", "400"), ("TF_LOG_PROVIDER_FAULTY", "debug")],
    ] {
        let mut project = project(Cli::terraform(), Provider::faulty(6));
        users.iter().for_each(|(name, value)| project.set_env(name, value));
        let expected = users.map(|(name, value)| format!("{name}={value}"));
        assert_eq!(tunables(&project, "plan"), [&expected, &expected]);
    }
}

#[test]
fn a_wrappers_setting_reaches_the_provider_without_the_limit_that_the_cli_was_given() {
    let project = project(Cli::terraform(), Provider::faulty(5));
    project.wrap_cli(r#"GOGC=50 exec @REAL@ "$@""#);
    assert_eq!(tunables(&project, "plan")[1], [&["GOGC=50"][..], &QUIET].concat());
}

#[test]
fn turning_one_logger_off_leaves_none_of_the_others_on() {
    let mut project = project(Cli::tofu(), Provider::faulty(5));
    project.set_env("TF_LOG_SDK", "off");
    assert_eq!(tunables(&project, "plan")[1], [&COLLECTOR[..], &QUIET].concat());
}
