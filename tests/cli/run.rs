//! `tfbrace run`: finding the CLI and its providers, the checks that the CLI skips, and bad input.

use std::fs;

use crate::support::{self, Cli, Project, Provider, object};

/// A module whose plan crashes, so that the error shows whether it was guarded.
fn crashing(cli: Cli, provider: Provider) -> Project {
    let project = Project::uninitialised(cli, &[provider], &object("a", ""));
    project.api.fault("plan:a", "nil_map_write");
    project
}

#[test]
fn init_works_through_it_and_writes_the_stock_lock_file() {
    for (cli, provider) in support::pairs() {
        let project = crashing(cli, provider);
        project.guarded(&project.init_arguments()).passed();
        let lock = project.read(".terraform.lock.hcl");
        project.guarded("plan").explained_a_crash();

        project.guarded(&format!("{} -upgrade", project.init_arguments())).passed();
        assert_eq!(project.read(".terraform.lock.hcl"), lock);
        fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
        project.init();
        assert_eq!(project.read(".terraform.lock.hcl"), lock);
    }
}

#[test]
fn subcommands_that_need_no_provider_start_none() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, "");
        for command in
            ["version", "fmt", "output", "providers", "workspace list", "plan -help", "nonsense"]
        {
            let (stock, guarded) = (project.stock(command), project.guarded(command));
            assert_eq!((stock.status, stock.text()), (guarded.status, guarded.text()));
        }
        assert!(project.api.calls("start").is_empty());
    }
}

#[test]
fn the_exit_code_is_the_commands_own() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.guarded("plan -detailed-exitcode").exits(2);
    project.tfbrace("run -- sh -c '@CLI@ validate && exit 42'").exits(42);
    project.tfbrace("run -- no-such-command").exits(127).says("no-such-command").says("not found");
    project.tfbrace("run -- ./main.tf").exits(126).says("main.tf");
    project.tfbrace("run").exits(2).says("COMMAND");
}

#[test]
fn a_cli_that_is_missing_from_path_is_named() {
    let mut project = Project::new(Cli::terraform(), Provider::faulty(5), "");
    project.set_env("PATH", project.root().join("bin"));
    project.tfbrace("run -- tofu plan").exits(127).says("tofu").says("not found");
}

#[test]
fn a_script_may_init_and_then_plan() {
    for (cli, provider) in support::pairs() {
        let project = crashing(cli, provider);
        let script = format!("@CLI@ {} && @CLI@ plan", project.init_arguments());
        project.tfbrace(&format!("run -- sh -c '{script}'")).explained_a_crash();
    }
}

#[test]
fn a_cli_started_by_its_full_path_is_said_to_be_unguarded() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), "");
    let script = format!("run -- sh -c '{} validate'", project.cli.path.display());
    project.tfbrace(&script).passed().says("full path");
}

#[test]
fn providers_are_found_through_chdir_the_data_dir_and_the_plugin_cache() {
    for (cli, provider) in support::pairs() {
        let mut project = crashing(cli, provider);
        fs::create_dir(project.home().join("plugins")).unwrap();
        project.set_env("TF_PLUGIN_CACHE_DIR", project.home().join("plugins"));
        project.set_env("TF_DATA_DIR", "elsewhere");
        project.init();
        assert!(!project.dir.join(".terraform").exists());
        let plan = project.guarded_command("-chdir=module plan").within(project.root());
        plan.finish().explained_a_crash();
        assert_eq!(project.reports().len(), 1);
    }
}

#[test]
fn a_nested_cli_gets_providers_of_its_own() {
    for (cli, provider) in support::pairs() {
        let command = format!("{} -chdir=inner apply -auto-approve", cli.name);
        let provisioner = format!("provisioner \"local-exec\" {{ command = \"{command}\" }}");
        let labelled = |label: &str, body: &str| {
            format!("provider \"faulty\" {{ label = \"{label}\" }}\n{}", object(label, body))
        };
        let project = Project::new(cli, provider, &labelled("outer", &provisioner));
        project.write("inner/main.tf", labelled("inner", ""));
        project.write("inner/versions.tf", project.read("versions.tf"));
        project.stock(&format!("-chdir=inner {}", project.init_arguments())).passed();
        project.api.fault("create:inner", "nil_map_write");

        project.guarded("apply -auto-approve").explained_a_crash();
        assert!(project.api.calls("create").iter().all(|call| call.label == call.name));
        assert!(project.reports().is_empty());
        assert!(project.dir.join("inner/.tfbrace/crashes").exists());
    }
}

#[test]
fn the_users_own_override_keeps_its_binary() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider.clone(), &object("a", ""));
        let folder = project.home().join("dev");
        fs::create_dir(&folder).unwrap();
        let script =
            format!("#!/bin/sh\nFIXTURE_FAULTS=plan=mark:overridden exec {:?}\n", provider.binary);
        project.write_program(folder.join("terraform-provider-faulty"), script);
        let overrides = format!("dev_overrides {{\n \"fixtures/faulty\" = {folder:?}\n}}");
        project
            .write("../home/.terraformrc", format!("provider_installation {{\n{overrides}\n}}\n"));
        project.guarded("plan").passed();
        assert!(!project.api.calls("overridden").is_empty());
    }
}

#[test]
fn a_binary_that_fails_its_checksum_never_runs() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider.clone(), &object("a", ""));
        project.guarded("validate").passed();
        project.write_program(project.mirror(&provider), "#!/bin/sh\ntouch ran\n");
        project.guarded("plan").failed().says("checksums");
        assert!(!project.dir.join("ran").exists());
    }
}

#[test]
fn a_locked_version_that_misses_the_constraint_never_plans() {
    for (cli, provider) in support::pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.write("versions.tf", project.read("versions.tf").replace("1.0.0", ">= 2.0.0"));
        project.guarded("apply -auto-approve").failed().says(">= 2.0.0").says("init -upgrade");
        assert!(project.api.calls("plan").is_empty());
    }
}

#[test]
fn a_module_that_is_not_ready_gets_the_stock_error() {
    for (cli, provider) in support::pairs() {
        let project = crashing(cli, provider.clone());
        let fails_as_stock = || {
            assert_eq!(project.guarded("plan").failed().text(), project.stock("plan").text());
        };
        fails_as_stock();
        project.init();
        let lock = project.read(".terraform.lock.hcl");
        fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
        fails_as_stock();
        project.write(".terraform.lock.hcl", "provider {{{");
        fails_as_stock();
        project.write(".terraform.lock.hcl", lock);
        fs::remove_file(project.mirror(&provider)).unwrap();
        fails_as_stock();
    }
}

#[test]
fn a_binary_for_another_machine_is_named() {
    // The start of an ELF executable for SPARC.
    let mut elf = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x2b\0\x01\0\0\0".to_vec();
    elf.resize(4096, 0);
    for (cli, provider) in support::pairs() {
        let project = crashing(cli, provider.clone());
        project.write_program(project.mirror(&provider), &elf);
        project.init();
        project.guarded("plan").failed().says("fixtures/faulty").says("architecture");
    }
}

#[test]
fn a_mistake_in_the_rule_file_is_shown_before_any_provider_starts() {
    let project = Project::new(Cli::terraform(), Provider::faulty(5), &object("a", ""));
    project.rules("provider \"fixtures/faulty\" {\n  resource \"faulty_nested\" {\n    drop_emty \"rule\" {}\n  }\n}\n");
    project.guarded("plan").failed().says(".tfbrace.hcl:3").says("drop_empty");
    assert!(project.api.calls("start").is_empty());
}
