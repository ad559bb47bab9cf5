//! Providers are served until the last CLI has gone, whatever starts it and whatever it removes.

use rustix::process::Signal;

use crate::support::{self, Cli, Project, Provider, object, wait_until};

const APPLY: &str = "apply -auto-approve";
const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.1; done";

/// `a` is created, and then `bad` crashes, which leaves a report if the CLI was guarded.
fn good_then_bad(cli: Cli, provider: Provider) -> Project {
    let config = object("a", "") + &object("bad", "depends_on = [faulty_object.a]");
    let project = Project::new(cli, provider, &config);
    project.api.fault("create:bad", "nil_map_write");
    project
}

#[track_caller]
fn finishes_guarded(project: &Project) {
    project.leaves_no_process();
    assert!(project.instances().into_keys().eq(["faulty_object.a"]));
    assert_eq!(project.reports().len(), 1);
    assert!(project.files("tmp").is_empty(), "{:?}", project.files("tmp"));
}

fn provisioner(command: &str) -> String {
    format!("provisioner \"local-exec\" {{ command = {command:?} }}")
}

#[test]
fn a_cli_outlives_a_wrapper_that_dies_of_a_signal() {
    for ((cli, provider), signal) in support::pairs().into_iter().zip([Signal::TERM, Signal::KILL])
    {
        let project = good_then_bad(cli, provider);
        project.wrap_cli("echo $$ >wrapper; @REAL@ \"$@\"; exit $?");
        project.api.hold("created:a", "died", 1);
        let apply = project.guarded_command(APPLY).spawn();
        project.api.wait_for("created:a", 1);
        apply.signal(signal);
        let wrapper = project.read("wrapper").trim().parse().unwrap();
        wait_until("the wrapper to die", || !support::is_alive(wrapper));
        project.api.announce("died");
        apply.finish().says("Provider crashed").never_says("Plugin did not respond");
        finishes_guarded(&project);
    }
}

#[test]
fn a_wrapper_may_return_while_its_cli_works_in_the_background() {
    for (cli, provider) in support::pairs() {
        let project = good_then_bad(cli, provider);
        project.wrap_cli(&format!("@REAL@ \"$@\" >log 2>&1 & {UNTIL_GO}; exit 7"));
        project.api.hold("created:a", "returned", 1);
        let apply = project.guarded_command(APPLY).spawn();
        project.api.wait_for("created:a", 1);
        project.write("go", "");
        apply.finish().exits(7).never_says("tfbrace:");
        project.api.announce("returned");
        finishes_guarded(&project);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_may_start_its_cli_after_the_command_has_returned() {
    let later = |cli: &str| format!("setsid -f sh -c '{UNTIL_GO}; {cli} {APPLY}' >log 2>&1");
    for ((cli, provider), has_cli_name) in support::pairs().into_iter().zip([true, false]) {
        let project = good_then_bad(cli, provider);
        if has_cli_name {
            project.wrap_cli(&later("@REAL@"));
            project.guarded(APPLY).passed();
        } else {
            project.write("later.sh", later(project.cli.name));
            project.tfbrace("run -- sh later.sh").passed();
        }
        project.write("go", "");
        finishes_guarded(&project);
    }
}

#[test]
fn a_daemon_that_a_provisioner_leaves_holds_up_nothing() {
    let daemon = provisioner(&format!("sh -c '{UNTIL_GO}' >/dev/null 2>&1 7>&- &"));
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &object("a", &daemon));
    // The output would not end while a process of tfbrace's had this copy of it.
    let apply = project.command(&format!("sh -c 'tfbrace run -- @CLI@ {APPLY} 7>&1'"));
    apply.finish().passed().never_says("tfbrace:");
    assert!(project.api.all_calls().iter().all(|call| !support::is_alive(call.pid)));
    project.write("go", "");
    project.leaves_no_process();
}

#[test]
fn each_cli_of_a_wrapper_has_the_rules_of_its_own_arguments() {
    let project = Project::new(Cli::tofu(), Provider::faulty(6), &object("a", ""));
    project.stock(APPLY).passed();
    project.configure(&(object("a", "") + &object("b", "text = \"bad\"")));
    project.rules(REJECT);
    project.wrap_cli("@REAL@ \"$@\"; @REAL@ \"$@\" -destroy");
    project.guarded(APPLY).passed().says_times(1, "Not that text");
    assert!(project.api.objects().is_empty());
}

#[test]
fn a_wrappers_variables_reach_the_provider_to_the_last_byte() {
    let config = "data \"faulty_process\" \"p\" {}\n\
                  output \"key\" { value = data.faulty_process.p.environment.KEY }";
    let project = Project::new(Cli::terraform(), Provider::faulty(6), config);
    project.wrap_cli("KEY='a key\n' exec @REAL@ \"$@\"");
    project.guarded(APPLY).passed();
    assert_eq!(project.output("key"), "a key\n");
}

#[test]
fn a_shim_that_looks_for_the_cli_in_path_is_run_once() {
    let mut project = good_then_bad(Cli::terraform(), Provider::faulty(5));
    let others = "$(echo $PATH | sed 's|[^:]*/shims:||')";
    let shim = format!(
        "#!/bin/sh\necho ran >>shim.log\nexec $(PATH={others} command -v terraform) \"$@\""
    );
    project.write_program("../shims/terraform", shim);
    let path = format!("{}/shims:{}", project.root().display(), project.env["PATH"].display());
    project.set_env("PATH", path);
    project.guarded(APPLY).explained_a_crash().never_says("no provider ran");
    assert_eq!(project.read("shim.log"), "ran\n");
}

#[test]
fn a_provisioner_may_repeat_the_command_that_runs_it() {
    let again = provisioner(&format!("[ $TF_WORKSPACE ] || TF_WORKSPACE=inner terraform {APPLY}"));
    let config = object("a", &again).replace("name = \"a\"", "name = terraform.workspace");
    let project = Project::new(Cli::terraform(), Provider::faulty(6), &config);
    project.guarded(APPLY).passed();
    assert_eq!(project.api.calls("create").len(), 2);
}

#[test]
fn a_nested_cli_started_by_its_full_path_may_init() {
    let flows = [
        "@ init -plugin-dir=../../mirror && @ apply -auto-approve",
        "@ init -plugin-dir=../../mirror && @ plan -out=saved && @ apply saved",
    ];
    for (cli, provider) in support::pairs() {
        for (flow, is_locked) in flows.into_iter().zip([true, false]) {
            let command = format!("cd inner && {}", flow.replace('@', cli.path.to_str().unwrap()));
            let config = object("outer", &provisioner(&command));
            let project = Project::new(cli.clone(), provider.clone(), &config);
            project.mirror(&Provider { version: "2.0.0".into(), ..provider.clone() });
            project.write("inner/main.tf", object("inner", ""));
            let versions = project.read("versions.tf").replace("1.0.0", ">= 1.0.0");
            project.write("inner/versions.tf", versions);
            if is_locked {
                project.write("inner/.terraform.lock.hcl", project.read(".terraform.lock.hcl"));
            }
            project.guarded(APPLY).passed().says("started by its full path");
            assert_eq!(project.api.objects().len(), 2);
            let version = if is_locked { "\"1.0.0\"" } else { "\"2.0.0\"" };
            assert!(project.read("inner/.terraform.lock.hcl").contains(version));
            project.stock("-chdir=inner plan -detailed-exitcode").passed();
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_temporary_folder_may_be_emptied_or_removed() {
    let removals = ["find \"$TMPDIR\" -mindepth 1 -delete", "rm -r \"$TMPDIR\""];
    for ((cli, provider), removal) in support::pairs().into_iter().zip(removals) {
        let config = object("a", "") + &object("b", "");
        let project = Project::new(cli, provider, &config);
        project.stock(APPLY).passed();
        project.configure(&(config + &object("c", "")));
        project.write("remove.sh", removal);
        project.api.fault_once("configure", "sh:remove.sh");
        // The other read is sent again, to a provider that starts after the removal.
        project.api.fault_once("read", "exit");
        project.guarded("plan -parallelism=1").explained_a_crash();
        assert!(project.api.calls("read").len() >= 2);

        std::fs::create_dir_all(project.root().join("tmp")).unwrap();
        project.api.fault_once("configure", "sh:remove.sh");
        project.guarded(APPLY).passed().says("1 added");
    }
}

#[test]
fn a_script_that_empties_the_temporary_folder_stays_guarded() {
    let project = good_then_bad(Cli::terraform(), Provider::faulty(5));
    project.write("job.sh", format!("terraform validate; rm -rf \"$TMPDIR\"/*; terraform {APPLY}"));
    project.tfbrace("run -- bash job.sh").explained_a_crash();
}

/// Before go-plugin 1.6.2, the CLI does this when a connection fails.
#[test]
fn the_process_id_that_the_cli_is_given_may_be_killed() {
    let kill = r#"kill -9 $(echo "$TF_REATTACH_PROVIDERS" | sed 's/.*"Pid":\([-0-9]*\).*/\1/')"#;
    for ((cli, provider), limit) in support::pairs().into_iter().zip(["", "ulimit -n 1024;"]) {
        let project = good_then_bad(cli, provider);
        project.wrap_cli(&format!("{kill} && exec @REAL@ \"$@\""));
        // The CLI looks for that process once a second.
        project.api.fault("created:a", "sleep:1500ms");
        let line = format!("sh -c '{limit} exec tfbrace run -- @CLI@ {APPLY}'");
        project.command(&line).finish().explained_a_crash();
        finishes_guarded(&project);
    }
}

#[test]
fn sigchld_may_be_inherited_as_ignored() {
    for ((cli, provider), prefix) in support::pairs().into_iter().zip(["", "env"]) {
        let project = good_then_bad(cli, provider);
        let line = format!("bash -c 'trap \"\" CHLD; exec tfbrace run -- {prefix} @CLI@ {APPLY}'");
        project.command(&line).finish().explained_a_crash().never_says("No child");
        finishes_guarded(&project);
    }
}

const REJECT: &str = r#"
provider "fixtures/faulty" {
  resource "faulty_object" {
    reject "text" {
      when    = value == "bad"
      message = "Not that text."
    }
  }
}"#;

#[test]
fn a_reject_rule_follows_the_destroy_flag_wherever_it_is_given() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.stock(APPLY).passed();
        project.configure(&(object("a", "") + &object("b", "text = \"bad\"")));
        project.rules(REJECT);
        project.guarded("apply -auto-approve -destroy -destroy=false").failed().says("Not that");
        project.guarded_command(APPLY).env("TF_CLI_ARGS_apply", "-destroy").finish().passed();
        assert!(project.api.objects().is_empty());
    }
}

#[test]
fn a_reject_rule_stops_a_tests_change_but_not_its_teardown() {
    let bad_once_known = object("b", r#"text = faulty_object.a.id == "" ? "" : "bad""#);
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &(object("a", "") + &bad_once_known));
        project.write("a.tftest.hcl", "run \"one\" {}\n");
        for on in ["", "on = [\"plan\"]\n"] {
            project.rules(&REJECT.replace("when ", &format!("{on}when ")));
            project.api.reset();
            project.guarded("test").failed().says("Not that text");
            assert_eq!(project.api.writes(), ["POST /faulty_object/a", "DELETE /faulty_object/a"]);
        }
    }
}
