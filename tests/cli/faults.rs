//! Faults around tfbrace: the disk, the environment, limits and load.

use std::fs;
use std::os::unix::process::CommandExt;

use crate::support::{self, Cli, Project, Provider, Run, object};

const APPLY: &str = "apply -auto-approve";

/// A module with one healthy object, and one that crashes after it.
fn one_good_one_bad(cli: Cli, provider: Provider) -> Project {
    let config = object("good", "") + &object("bad", "depends_on = [faulty_object.good]");
    let project = Project::new(cli, provider, &config);
    project.api.fault("create:bad", "nil_map_write");
    project
}

#[track_caller]
fn is_guarded_all_the_same(project: &Project, apply: Run) {
    apply.finish().explained_a_crash().says("fault.writeNilMap").says_times(1, "Error: ");
    assert_eq!(project.api.writes(), ["POST /faulty_object/good"]);
    project.leaves_no_process();
}

fn under(prepare: impl Fn(&Project) -> Run) {
    for (cli, provider) in support::pairs() {
        let project = one_good_one_bad(cli, provider);
        is_guarded_all_the_same(&project, prepare(&project));
        assert!(project.instances().into_keys().eq(["faulty_object.good"]));
    }
}

#[test]
fn no_home() {
    under(|project| {
        // Without it the cache would be that of whoever runs the tests.
        let cache = project.root().join("cache");
        project.guarded_command(APPLY).without("HOME").env("XDG_CACHE_HOME", cache)
    });
}

#[test]
fn a_cache_that_cannot_be_made() {
    under(|project| {
        project.guarded_command(APPLY).env("TFBRACE_CACHE_DIR", project.dir.join("main.tf/cache"))
    });
}

#[test]
fn a_cache_full_of_damaged_files() {
    under(|project| {
        let cache = project.root().join("cache");
        let run = |command| project.guarded_command(command).env("TFBRACE_CACHE_DIR", &cache);
        run("plan").finish().passed();
        for file in project.files("cache") {
            let content = fs::read(&file).unwrap();
            fs::write(file, &content[..content.len() / 2]).unwrap();
        }
        run(APPLY)
    });
}

#[test]
fn a_temporary_path_too_long_for_a_socket() {
    under(|project| {
        let long = project.root().join("long".repeat(50));
        fs::create_dir(&long).unwrap();
        project.guarded_command(APPLY).env("TMPDIR", long)
    });
}

#[test]
fn a_temporary_folder_that_is_missing() {
    under(|project| project.guarded_command(APPLY).env("TMPDIR", project.root().join("missing")));
}

#[test]
fn paths_with_spaces_and_odd_characters() {
    for (cli, provider) in support::pairs() {
        let mut project = one_good_one_bad(cli, provider);
        let odd = project.root().join("é 'a' $b:c");
        fs::create_dir(&odd).unwrap();
        fs::rename(&project.dir, odd.join("my module")).unwrap();
        project.dir = odd.join("my module");
        project.set_env("TMPDIR", &odd);
        project.set_env("HOME", &odd);
        let apply = project.command("tfbrace run -- sh -c '@CLI@ apply -auto-approve'");
        is_guarded_all_the_same(&project, apply);
        assert_eq!(project.reports().len(), 1);
    }
}

#[test]
fn few_file_descriptors() {
    let limited = |project: &Project, limit: u32| {
        project.command(&format!("sh -c 'ulimit -n {limit}; exec tfbrace run -- @CLI@ {APPLY}'"))
    };
    under(|project| limited(project, 64));

    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    for limit in [8, 12, 16, 20, 24, 32] {
        let apply = limited(&project, limit).finish().never_says("panicked at");
        if !apply.status.success() {
            let is_named = apply.count("open files") > 0;
            apply.check(is_named, &format!("the cause, with a limit of {limit}"));
        }
        project.leaves_no_process();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_waiting_cli_does_not_run_out_of_descriptors() {
    let provisioner =
        "provisioner \"local-exec\" { command = \"sleep 3; ls -l /proc/$PPID/fd >held\" }";
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", provisioner));
    let line = format!("sh -c 'ulimit -n 1024; exec tfbrace run -- @CLI@ {APPLY}'");
    project.command(&line).finish().passed();
    // One may be for the provisioner itself.
    assert!(project.read("held").matches("pidfd").count() <= 1, "{}", project.read("held"));
}

#[test]
fn a_provider_that_floods_its_outputs() {
    under(|project| {
        project.api.fault("created:good", "flood");
        project.api.fault_once("configure", "flood");
        project.guarded_command(APPLY)
    });
}

#[test]
fn a_closed_stdout() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    let plan = project.command("sh -c 'tfbrace run -- @CLI@ plan | true'").finish();
    plan.passed().never_says("panicked");
    project.leaves_no_process();
}

/// Root ignores permissions, so under root the command runs as `nobody`, on copies of the programs.
#[test]
fn an_ordinary_user_with_a_read_only_home_and_module() {
    const NOBODY: u32 = 65534;
    let (cli, provider) = (Cli::terraform(), Provider::faulty(5));
    let project = one_good_one_bad(cli, provider);
    let shell = |script: &str| {
        let run = project.command(&shell_words::join(["sh", "-ec", script]));
        run.within(project.root()).finish().passed()
    };
    let mut apply = project.guarded_command("apply -auto-approve -state=../tmp/state");
    if rustix::process::geteuid().is_root() {
        shell(&format!(
            r#"for link in $(find bin mirror -type l); do cp --remove-destination "$(readlink "$link")" "$link"; done
            chown -R {NOBODY} ."#
        ));
        apply.command.uid(NOBODY).gid(NOBODY);
    }
    shell("chmod -R a-w home module");
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        is_guarded_all_the_same(&project, apply)
    }));
    shell("chmod -R u+w home module");
    outcome.unwrap();
    assert!(project.read("../tmp/state").contains("good"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by make test-field"]
fn a_full_disk_under_the_cache_the_reports_and_the_temporary_folder() {
    under(|project| {
        let full = project.root().join("full");
        fs::create_dir(&full).unwrap();
        let script = "mount -t tmpfs -o size=4k full $TMPDIR; cat /dev/zero >$TMPDIR/fill 2>/dev/null || true; \
                      exec tfbrace run -- @CLI@ apply -auto-approve";
        let apply = project.command(&format!("unshare --map-root-user --mount sh -ec '{script}'"));
        apply.env("TMPDIR", &full).env("TFBRACE_CACHE_DIR", &full).env("TFBRACE_CRASH_DIR", &full)
    });
}

#[test]
fn twenty_commands_at_once_on_one_cache_and_one_crash_folder() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.api.fault("plan", "nil_map_write");
    let plans: Vec<_> =
        (0..20).map(|_| project.guarded_command("plan -lock=false").spawn()).collect();
    for plan in plans {
        plan.finish().explained_a_crash().says("saved in");
    }
    assert_eq!(project.reports().len(), 20);
    project.api.reset();
    project.guarded(APPLY).passed();
    assert!(project.files("tmp").is_empty());
}

/// 100,000 function calls with distinct arguments, and some 6,000 calls for resources.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by make test-field"]
fn a_soak_shows_flat_memory_and_descriptors() {
    let config = r#"
        resource "faulty_object" "n" {
          count = 2000
          name  = "n${count.index}"
          text  = length([for i in range(50) : provider::faulty::echo("value-${count.index}-${i}")])
        }"#;
    let project = Project::new(Cli::terraform(), Provider::faulty(6), config);
    let plan = project.guarded_command("plan -parallelism=100").without("FIXTURE_API");
    let plan = plan.patience(std::time::Duration::from_secs(1800)).spawn();
    let is_server = |pid: &u32| {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it.starts_with(b"tfbrace-server"))
    };
    let server = || project.processes().into_iter().map(|(pid, _)| pid).find(is_server);
    support::wait_until("the server to start", || server().is_some());
    let process = format!("/proc/{}", server().unwrap());
    let sample = || {
        let status = fs::read_to_string(format!("{process}/status")).ok()?;
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
        let kilobytes: usize = kilobytes.trim_end_matches("kB").trim().parse().ok()?;
        Some([kilobytes, fs::read_dir(format!("{process}/fd")).ok()?.count()])
    };
    let samples = std::thread::scope(|scope| {
        let pause = |_: &_| std::thread::sleep(std::time::Duration::from_millis(100));
        let sampler =
            scope.spawn(move || std::iter::from_fn(sample).inspect(pause).collect::<Vec<_>>());
        plan.finish().passed().says("2000 to add");
        sampler.join().unwrap()
    });
    let (early, late) = samples.split_at(samples.len() / 2);
    let peak =
        |half: &[[usize; 2]]| [0, 1].map(|i| half.iter().map(|sample| sample[i]).max().unwrap());
    let (early, late) = (peak(early), peak(late));
    println!(
        "peak heap in kB and descriptors: {early:?} in the first half, {late:?} in the second"
    );
    assert!(late[0] <= early[0] + 2048 && late[0] < 20 << 10 && late[1] <= early[1] + 8);
}
