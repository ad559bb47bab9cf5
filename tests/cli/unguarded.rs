//! Where tfbrace cannot guard, the command runs as it would without it, and tfbrace says so.

use crate::support::{self, Cli, Project, Provider, Run, object};

const APPLY: &str = "apply -auto-approve";

/// Runs an apply that fails and one that passes.
#[track_caller]
fn steps_aside(project: &Project, reason: &str, apply: impl Fn() -> Run) {
    project.api.fault_once("create", "error");
    apply().finish().failed().says("an ordinary error").says("unguarded").says(reason);
    apply().finish().passed().says("1 added").says("unguarded").says(reason);
    project.leaves_no_process();
}

fn one_object() -> Project {
    Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""))
}

#[test]
fn a_wrapper_whose_sudo_hides_tfbrace_from_the_cli() {
    let project = one_object();
    project.wrap_cli("exec sudo @REAL@ \"$@\"");
    project.write_program("../bin/sudo", "#!/bin/sh\nexec env -i FIXTURE_API=$FIXTURE_API \"$@\"");
    steps_aside(&project, "as another user", || project.guarded_command(APPLY));

    project.write_program("../bin/sudo", "#!/bin/sh\nexec \"$@\"");
    project.api.fault("read", "nil_map_write");
    project.guarded("plan").explained_a_crash().never_says("unguarded");
}

#[test]
fn a_wrapper_that_drops_the_variable() {
    let project = one_object();
    project.wrap_cli("exec env -u TF_REATTACH_PROVIDERS @REAL@ \"$@\"");
    steps_aside(&project, "with other variables", || project.guarded_command(APPLY));
}

#[test]
fn a_script_that_fails_after_starting_a_cli_by_its_full_path() {
    let project = one_object();
    let script = format!("run -- sh -c '{} validate; exit 3'", project.cli.path.display());
    project.tfbrace(&script).exits(3).says("no provider was guarded");
}

#[test]
fn more_aliases_than_there_are_descriptors_for() {
    let aliases = |count| -> String {
        let alias = |i| {
            format!("provider \"faulty\" {{ alias = \"p{i}\" }}\n")
                + &object(&format!("a{i}"), &format!("provider = faulty.p{i}"))
        };
        (0..count).map(alias).collect()
    };
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, "");
        // Five is the most that is guarded under this limit.
        for (count, is_guarded) in [(5, true), (10, false)] {
            project.configure(&aliases(count));
            project.api.reset();
            project.api.hold("create", "create", 5);
            let line = format!("sh -c 'ulimit -n 90; exec tfbrace run -- @CLI@ {APPLY}'");
            let apply = project.command(&line).finish().passed().says("5 added");
            apply.says_times(usize::from(!is_guarded), "Raise `ulimit -Hn`");
        }
    }
}

#[test]
fn a_provider_that_the_user_runs_for_a_debugger() {
    let (project, provider) = (one_object(), Provider::faulty(5));
    let cookie = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
    let line = format!("sh -c 'exec {} >handshake'", provider.binary.display());
    let served = project.command(&line).env("TF_PLUGIN_MAGIC_COOKIE", cookie).spawn();
    let handshake = || std::fs::read_to_string(project.dir.join("handshake")).unwrap_or_default();
    support::wait_until("the handshake", || handshake().ends_with('\n'));
    let reattach = serde_json::json!({"fixtures/faulty": {
        "Protocol": "grpc", "ProtocolVersion": 5, "Pid": served.pid(), "Test": true,
        "Addr": {"Network": "unix", "String": handshake().split('|').nth(3)},
    }});
    project.api.fault("create", "error");
    let apply = project.guarded_command(APPLY).env("TF_REATTACH_PROVIDERS", reattach.to_string());
    apply.finish().failed().says("fixtures/faulty ran unguarded");
    assert!(project.api.all_calls().iter().all(|call| call.pid == served.pid()));
}

/// Runs a line in a mount namespace of its own, after `setup`.
#[cfg(target_os = "linux")]
fn after_mounting(project: &Project, setup: &str, line: &str) -> Run {
    project.write("../job.sh", format!("{setup}\nexec {line} {APPLY}"));
    project.command("unshare --map-root-user --mount sh -e ../job.sh")
}

#[cfg(target_os = "linux")]
fn each_way_after_mounting(reason: &str, setup: &str) {
    for line in ["tfbrace run -- terraform", "tfbrace run -- env terraform", "terraform"] {
        let project = one_object();
        if !line.starts_with("tfbrace") {
            project.tfbrace("install fixtures/faulty").passed();
        }
        let setup = setup.replace("@ROOT@", project.root().to_str().unwrap());
        project.api.fault_once("create", "error");
        // Without /proc or a terminal, a plugin can speak only through the CLI's log.
        let level = if reason == "/proc" { "warn" } else { "off" };
        let apply = || after_mounting(&project, &setup, line).env("TF_LOG_PROVIDER", level);
        apply().finish().failed().says("an ordinary error").says("unguarded").says(reason);
        apply().finish().passed().says("1 added").says("unguarded");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by make test-field"]
fn no_proc() {
    each_way_after_mounting("/proc", "mount -t tmpfs none /proc");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by make test-field"]
fn a_read_only_tmp_and_a_long_temporary_path() {
    let setup = "export TMPDIR=$(printf %.75s @ROOT@/$(printf %075d 0)); mkdir -p $TMPDIR
        mount --bind @ROOT@ @ROOT@; mount --rbind /tmp /tmp; mount -o remount,bind,ro /tmp; cd $PWD";
    each_way_after_mounting("temporary folder", setup);
}

/// Root becomes `nobody`. Anybody else can only enter a user namespace.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by make test-field"]
fn a_wrapper_that_drops_privileges() {
    let project = one_object();
    let drop = match rustix::process::geteuid().is_root() {
        true => "setpriv --reuid=65534 --regid=65534 --clear-groups",
        false => "unshare --user",
    };
    let share = r#"for link in $(find bin mirror -type l); do cp --remove-destination "$(readlink "$link")" "$link"; done
        mv bin/terraform real; chmod -R a+rwX ."#;
    project
        .command(&shell_words::join(["sh", "-ec", share]))
        .within(project.root())
        .finish()
        .passed();
    project.wrap_cli(&format!("exec {drop} ../real \"$@\""));
    steps_aside(&project, "as another user", || project.guarded_command(APPLY));
}
