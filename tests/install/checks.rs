//! The CLI skips the checksum and the constraints for a guarded provider. Whichever way tfbrace
//! gets in, a command must pass or fail as it does with the stock CLI.

use std::fs;

use crate::support::{Cli, Project, Provider, pairs};
use crate::{INSTALL, LOCK_FILE, ONE_OBJECT, faulty, requiring};

/// Runs the command stock, under `run` and after `install`. Returns what the last said.
#[track_caller]
fn all_ways(project: &Project, arguments: &str, code: i32) -> crate::support::Outcome {
    project.stock(arguments).exits(code);
    let under_run = project.guarded(arguments).exits(code);
    if arguments == "plan" {
        under_run.never_says("not guarded");
    }
    project.tfbrace(INSTALL).passed();
    let outcome = project.stock(arguments).exits(code);
    project.tfbrace("uninstall --all").passed();
    outcome
}

#[test]
fn a_binary_changed_after_it_was_verified_is_refused() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, std::slice::from_ref(&provider), ONE_OBJECT);
        let file = project.mirror(&provider);
        let (link, real) = (file.display(), provider.binary.display());
        project
            .command(&format!("sh -c \"rm '{link}' && cp '{real}' '{link}'\""))
            .finish()
            .passed();
        project.init();
        all_ways(&project, "plan", 0);
        let is_checksum = |file: &std::path::PathBuf| file.to_string_lossy().contains("/sha256-");
        assert!(project.files("home").iter().any(is_checksum), "the checksum was not remembered");

        let modified = fs::metadata(&file).unwrap().modified().unwrap();
        let open = fs::File::options().write(true).open(&file).unwrap();
        // Padding in the ELF header: the program would still run.
        std::os::unix::fs::FileExt::write_at(&open, b"x", 15).unwrap();
        open.set_modified(modified).unwrap();
        drop(open);
        project.api.reset();
        all_ways(&project, "plan", 1).says("matches none of the checksums");
        assert!(project.api.all_calls().is_empty());
    }
}

#[test]
fn a_constraint_in_a_child_module_binds_while_the_module_is_called() {
    for (cli, provider) in pairs() {
        let config = format!("{ONE_OBJECT}\nmodule \"m\" {{ source = \"./m\" }}");
        let project = Project::uninitialised(cli, &[provider], &config);
        project.write("m/main.tf", requiring("~> 1.0"));
        project.init();
        project.stock("plan -out=saved").passed();
        project.write("m/main.tf", requiring("~> 1.1"));
        all_ways(&project, "plan", 1).says("\"~> 1.1\" in m/main.tf").says("init -upgrade");
        all_ways(&project, "validate", 0);

        project.tfbrace(INSTALL).passed();
        project.stock("apply saved").passed();
        project.tfbrace("uninstall --all").passed();
        project.configure(ONE_OBJECT);
        all_ways(&project, "plan", 0);
    }
}

#[test]
fn a_prerelease_passes_only_when_it_is_named() {
    let project = Project::new(Cli::terraform(), faulty("1.1.0-rc.1", 6), ONE_OBJECT);
    all_ways(&project, "plan", 0);
    project.write("versions.tf", requiring(">= 1.0"));
    all_ways(&project, "plan", 1);
}

#[test]
fn a_prerelease_of_the_next_series_meets_a_pessimistic_constraint() {
    for cli in Cli::both() {
        let config = format!("{ONE_OBJECT}\nmodule \"m\" {{ source = \"./m\" }}");
        let project = Project::uninitialised(cli, &[faulty("4.0.0-beta.01", 6)], &config);
        project.write("m/main.tf", requiring("~> 3.0"));
        project.init();
        all_ways(&project, "plan", 0);
        project.write("m/main.tf", requiring("~> 3.0.0"));
        all_ways(&project, "plan", 1);
    }
}

#[test]
fn opentofu_is_recognised_under_terraforms_name() {
    let project = Project::new(Cli::tofu(), Provider::faulty(6), ONE_OBJECT);
    fs::copy(&project.cli.path, project.root().join("bin/terraform")).unwrap();
    project.tfbrace(INSTALL).passed();
    project.command("terraform plan").finish().passed();
    project.write("versions.tf", requiring("2.0.0"));
    project.command("tfbrace run -- terraform plan").finish().failed();
}

/// A program that starts the CLI in some directory does not update `PWD`, as a shell does.
#[test]
fn the_users_override_is_found_through_a_relative_configuration_whatever_pwd_says() {
    let provider = Provider::faulty(6);
    let mut project =
        Project::uninitialised(Cli::terraform(), std::slice::from_ref(&provider), ONE_OBJECT);
    let build = project.mirror(&provider).with_file_name("");
    let overrides = format!("dev_overrides {{ \"fixtures/faulty\" = {build:?} }}");
    project.write("../cli.tfrc", format!("provider_installation {{\n{overrides}\n}}\n"));
    project.set_env("PWD", "/");
    project.set_env("TF_CLI_CONFIG_FILE", "../cli.tfrc");
    all_ways(&project, "plan", 0);
    project.tfbrace(INSTALL).passed();
    project.set_env("TF_CLI_CONFIG_FILE", "cli.tfrc");
    project.command("terraform -chdir=module plan").within(project.root()).finish().passed();
}

#[test]
fn a_lock_file_is_read_as_windows_saves_it() {
    let project = Project::new(Cli::tofu(), Provider::faulty(6), ONE_OBJECT);
    project.write(LOCK_FILE, format!("\u{feff}{}", project.read(LOCK_FILE).replace('\n', "\r\n")));
    all_ways(&project, "plan", 0);
}

#[test]
fn the_data_folder_and_the_plugin_cache_are_followed() {
    for (cli, provider) in pairs() {
        let mut project = Project::uninitialised(cli, &[provider], ONE_OBJECT);
        fs::create_dir(project.home().join("shared")).unwrap();
        project.set_env("TF_PLUGIN_CACHE_DIR", project.home().join("shared"));
        project.set_env("TF_DATA_DIR", "elsewhere");
        project.init();
        all_ways(&project, "plan", 0);
        fs::remove_dir_all(project.home().join("shared").join(project.cli.registry())).unwrap();
        all_ways(&project, "plan", 1).says(&format!("tfbrace run -- {} init", project.cli.name));
    }
}
