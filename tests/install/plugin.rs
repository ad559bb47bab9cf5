//! A plain `terraform` or `tofu` after `install`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Cli, Project, Provider, TFBRACE, is_alive, pairs, wait_until};
use crate::{
    APPLY, INSTALL, ONE_OBJECT, PROCESS, crash_among_healthy, faulty, installed, rc, requiring,
};

#[test]
fn a_crash_is_explained_and_contained() {
    for (cli, provider) in pairs() {
        let project = installed(cli, provider, "");
        crash_among_healthy(&project, "@CLI@ apply -auto-approve").explained_a_crash();
        assert_eq!(project.reports().len(), 1);
        if cfg!(target_os = "linux") {
            assert_eq!(project.instances().len(), 3);
        }
    }
}

#[test]
fn rules_apply_and_the_next_plan_is_empty() {
    let config = "resource \"faulty_nested\" \"a\" {\n name = \"a\"\n rule {}\n}";
    let project = installed(Cli::terraform(), Provider::faulty(5), config);
    project.rules("provider \"fixtures/faulty\" {\n resource \"faulty_nested\" {\n drop_empty \"rule\" {}\n }\n}");
    project.stock(APPLY).passed();
    project.stock("plan -detailed-exitcode").passed();
}

#[test]
fn the_provider_gets_the_clis_directory_and_environment() {
    for (cli, provider) in pairs() {
        let config =
            format!("{PROCESS}output \"all\" {{ value = data.faulty_process.p.environment }}");
        let project = installed(cli, provider, &config);
        let apply =
            project.command("@CLI@ -chdir=module apply -auto-approve").within(project.root());
        apply.env("ROLE", "staging").env("not-a.shell-name", "kept").finish().passed();
        assert_eq!(project.output("role"), "staging");
        assert_eq!(project.output("all")["not-a.shell-name"], "kept");
        assert_eq!(
            project.output("directory"),
            project.dir.canonicalize().unwrap().to_str().unwrap()
        );
    }
}

#[test]
fn one_installation_serves_each_project_its_own_version() {
    let project = installed(Cli::tofu(), faulty("1.0.0", 5), ONE_OBJECT);
    project.mirror(&faulty("2.0.0", 6));
    project.write("../second/main.tf", requiring("2.0.0") + ONE_OBJECT);
    project.guarded(&format!("-chdir=../second {}", project.init_arguments())).passed();
    project.api.fault("plan", "nil_map_write");
    project.stock("plan").explained_a_crash().says("fixtures/faulty 1.0.0");
    project.stock("-chdir=../second plan").explained_a_crash().says("fixtures/faulty 2.0.0");
}

#[test]
fn saved_plans_pass_both_ways() {
    for (cli, provider) in pairs() {
        let project = installed(cli, provider, ONE_OBJECT);
        project.stock("plan -out=saved").passed();
        project.tfbrace("uninstall --all").passed();
        project.stock("apply saved").passed();
        project.stock("plan -destroy -out=saved").passed();
        project.tfbrace(INSTALL).passed();
        project.stock("apply saved").passed();
        assert!(project.instances().is_empty());
    }
}

#[test]
fn the_users_own_override_is_wrapped() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, std::slice::from_ref(&provider), ONE_OBJECT);
        let build = project.root().join("build");
        fs::create_dir(&build).unwrap();
        symlink(&provider.binary, build.join("terraform-provider-faulty")).unwrap();
        let own = format!(
            "provider_installation {{\n  dev_overrides {{\n    \"Fixtures/faulty\" = {build:?}\n  }}\n}}\n"
        );
        project.write(rc(&project), &own);
        project.api.fault("plan", "nil_map_write");
        project.tfbrace(INSTALL).passed();
        project.stock("plan").explained_a_crash();
        project.guarded("plan").explained_a_crash();
        project.tfbrace("uninstall --all").passed();
        assert_eq!(project.read(rc(&project)), own);
    }
}

#[test]
fn a_given_binary_needs_no_init_and_its_loss_is_explained() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, std::slice::from_ref(&provider), ONE_OBJECT);
        symlink(&provider.binary, project.dir.join("my build")).unwrap();
        project.tfbrace(&format!("{INSTALL} --binary 'my build'")).passed();
        project.tfbrace("install other/thing").passed();
        project.stock(APPLY).passed();
        project.guarded("plan -detailed-exitcode").passed();
        fs::remove_file(project.dir.join("my build")).unwrap();
        project.stock("plan").failed().says("tfbrace install fixtures/faulty --binary PATH");
    }
}

#[test]
fn a_binary_that_is_no_provider_is_refused() {
    let project = Project::uninitialised(Cli::terraform(), &[], "");
    for binary in ["missing", "main.tf", ".", TFBRACE] {
        project.tfbrace(&format!("{INSTALL} --binary '{binary}'")).exits(2).says("not a provider");
    }
    assert!(!rc(&project).exists());
}

#[test]
fn a_moved_tfbrace_is_followed_on_path_and_else_explained() {
    let project = Project::new(Cli::terraform(), Provider::faulty(6), ONE_OBJECT);
    let [first, second, on_path] =
        ["first", "second", "bin"].map(|it| project.root().join(it).join("tfbrace"));
    for copy in [&first, &second] {
        fs::create_dir(copy.parent().unwrap()).unwrap();
    }
    // Through `cp`, since a file that this process has open for writing cannot be run by a sibling.
    project.command(&format!("cp '{TFBRACE}' '{}'", first.display())).finish().passed();
    project.command(&format!("'{}' {INSTALL}", first.display())).finish().passed();
    fs::rename(&first, &second).unwrap();
    project.stock("validate").passed();

    fs::remove_file(on_path).unwrap();
    project.stock("validate").failed().says("tfbrace install fixtures/faulty");
    project
        .command(&format!("'{}' doctor", second.display()))
        .finish()
        .exits(1)
        .says("no longer at");
    project.command(&format!("'{}' {INSTALL}", second.display())).finish().passed();
    project.stock("validate").passed();
}

#[test]
fn run_on_top_of_install_does_not_wrap_twice() {
    for (cli, provider) in pairs() {
        let project = installed(cli, provider, ONE_OBJECT);
        // If the installed copy were started at all, the plan would fail.
        let store = project.home().join(".local/share/tfbrace/guarded/fixtures+faulty");
        fs::remove_file(store.join("terraform-provider-faulty")).unwrap();
        project.api.fault("create", "nil_map_write");
        project.guarded(APPLY).explained_a_crash().says_times(1, "Provider crashed");
        assert_eq!(project.reports().len(), 1);
    }
}

#[test]
fn an_interrupt_stops_gracefully() {
    for signal in [rustix::process::Signal::INT, rustix::process::Signal::TERM] {
        let project = installed(Cli::terraform(), Provider::faulty(6), ONE_OBJECT);
        project.api.fault("create", "await_stop");
        let running = project.command("@CLI@ apply -auto-approve").spawn();
        project.api.wait_for("create", 1);
        running.signal_group(signal);
        running.finish().never_says("crashed").never_says("did not respond");
        assert_eq!(project.api.calls("stop").len(), 1);
    }
}

#[test]
fn no_provider_outlives_a_killed_cli() {
    let project = installed(Cli::terraform(), Provider::faulty(6), ONE_OBJECT);
    project.api.fault("create", "hang");
    let running = project.command("@CLI@ apply -auto-approve").spawn();
    project.api.wait_for("create", 1);
    running.signal(rustix::process::Signal::KILL);
    let pid = project.api.calls("create")[0].pid;
    wait_until("the provider to end", || !is_alive(pid));
}

/// Tunnel modules take the provider's parent for the CLI.
#[test]
fn a_providers_parent_lives_as_long_as_the_cli() {
    for (cli, provider) in pairs() {
        let project = installed(cli, provider, ONE_OBJECT);
        project.write("note.sh", "echo $PPID $(ps -o ppid= -p $PPID) >pids");
        project.api.fault_once("plan", "sh:note.sh");
        project.api.hold("create", "checked", 1);
        project.api.fault("create", "nil_map_write");
        let apply = project.command("@CLI@ apply -auto-approve").spawn();
        project.api.wait_for("create", 1);
        let pids = project.read("pids");
        let pids = Vec::from_iter(pids.split_whitespace().map(|pid| pid.parse().unwrap()));
        assert_eq!([is_alive(pids[0]), is_alive(pids[1])], [false, true]);
        project.api.announce("checked");
        apply.finish().explained_a_crash();
        project.leaves_no_process();
    }
}

#[test]
fn started_by_hand_with_an_argument_it_becomes_the_provider() {
    let project = installed(Cli::terraform(), Provider::faulty(5), ONE_OBJECT);
    let store = project.home().join(".local/share/tfbrace/guarded/fixtures+faulty");
    let line = format!("{}/terraform-provider-faulty -debug", store.display());
    project.command(&line).finish().says("unguarded").says("This binary is a plugin");
}

#[test]
fn it_works_without_tls_and_passes_the_providers_log_on() {
    let project = installed(Cli::terraform(), Provider::faulty(5), ONE_OBJECT);
    project.api.fault("plan", "log:a line of the provider");
    let plan = project.command("@CLI@ plan").env("TF_DISABLE_PLUGIN_TLS", "1");
    plan.env("TF_LOG_PROVIDER", "trace").finish().passed().says("a line of the provider");
    project.stock("plan").passed().never_says("a line of the provider");
}
