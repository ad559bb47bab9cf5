//! What `install` and `uninstall` do to the CLI configuration, as the real CLIs read it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Cli, Project, Provider, Reply, pairs};
use crate::{APPLY, INSTALL, ONE_OBJECT, imply_mirror, rc};

const UNINSTALL: &str = "uninstall fixtures/faulty";
const PROBLEMS: &str = "problems with the CLI configuration";

fn project(cli: Cli) -> Project {
    Project::new(cli, Provider::faulty(6), ONE_OBJECT)
}

#[track_caller]
fn assert_guarded(project: &Project) {
    project.stock("validate").passed().says("tfbrace/guarded/fixtures+faulty").never_says(PROBLEMS);
}

#[test]
fn each_form_of_the_file_works_and_comes_back_byte_for_byte() {
    for cli in Cli::both() {
        let project = project(cli);
        for original in [
            "",
            "# no final newline",
            "\u{feff}disable_checkpoint = true\r\n\r\n// CRLF and a mark\r\n",
            "credentials \"example.com\" {\n\ttoken = \"t\",\n}\n",
            "provider_installation { # mine\n  direct { exclude = [\"a/b\",] }\n}\n",
            "provider_installation { dev_overrides { \"a/b\" = \"/x\" }, direct {} }",
            "{}",
            "\u{feff}{\r\n  \"credentials\": {\"example.com\": {\"token\": \"t\"}}\r\n}\r\n",
            r#"{"provider_installation": {"dev_overrides": {"a/b": "/x"}, "direct": [{}]}}"#,
        ] {
            project.write(rc(&project), original);
            project.tfbrace(INSTALL).passed();
            assert_guarded(&project);
            project.tfbrace("install other/thing").passed();
            project.tfbrace(UNINSTALL).passed();
            assert!(project.read(rc(&project)).contains("other/thing"));
            project.tfbrace("uninstall other/thing").passed();
            assert_eq!(project.read(rc(&project)), original);
        }
    }
}

#[test]
fn nothing_is_left_where_nothing_was() {
    let project = project(Cli::terraform());
    project.tfbrace("install --all").passed();
    assert_guarded(&project);
    assert_eq!(fs::metadata(rc(&project)).unwrap().permissions().mode() & 0o077, 0);
    project.tfbrace("uninstall --all").passed();
    assert!(!rc(&project).exists() && !project.home().join(".local/share/tfbrace").exists());
    project.tfbrace(UNINSTALL).passed().says("Nothing to remove");
}

#[test]
fn links_and_permissions_are_kept() {
    let project = project(Cli::terraform());
    let real = project.home().join("dotfiles/terraformrc");
    project.write(&real, "# mine\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    symlink("dotfiles/terraformrc", rc(&project)).unwrap();
    for (command, is_installed) in [(INSTALL, true), (UNINSTALL, false)] {
        project.tfbrace(command).passed();
        assert!(rc(&project).is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o440);
        assert_eq!(project.read(&real) != "# mine\n", is_installed);
    }
}

#[test]
fn a_source_is_one_entry_however_it_is_spelt() {
    for cli in Cli::both() {
        let project = project(cli);
        let full = format!("{}/Fixtures/FAULTY", project.cli.registry().to_uppercase());
        project.write(rc(&project), "");
        project.tfbrace(INSTALL).passed();
        let first = project.read(rc(&project));
        project.tfbrace(&format!("install {full}")).passed().says("Already guarding");
        assert_eq!(project.read(rc(&project)), first);
        project.tfbrace(&format!("uninstall {full}")).passed();
        assert_eq!(project.read(rc(&project)), "");
    }
}

#[test]
fn the_file_that_the_cli_reads_is_the_one_edited() {
    let block = "provider_installation {\n  direct {}\n}\n";
    for (cli, file, variable) in [
        (Cli::terraform(), "chosen.tfrc", "TF_CLI_CONFIG_FILE"),
        (Cli::tofu(), "chosen.tfrc", "TERRAFORM_CONFIG"),
        (Cli::terraform(), ".terraform.d/mirrors.tfrc", ""),
        (Cli::tofu(), ".tofurc", ""),
        (Cli::tofu(), "xdg/opentofu/tofurc", ""),
    ] {
        let mut project = project(cli);
        let file = project.home().join(file);
        project.set_env("XDG_CONFIG_HOME", project.home().join("xdg"));
        if !variable.is_empty() {
            project.set_env(variable, &file);
        }
        project.write(&file, block);
        project.tfbrace(INSTALL).passed();
        assert_guarded(&project);
        assert!(!rc(&project).exists());
        project.tfbrace(UNINSTALL).passed();
        assert_eq!(project.read(&file), block);
    }
}

#[test]
fn a_new_file_for_terraform_never_hides_opentofus() {
    let mut project = project(Cli::tofu());
    symlink(Cli::terraform().path, project.root().join("bin/terraform")).unwrap();
    project.set_env("XDG_CONFIG_HOME", project.home().join("xdg"));
    project.write(project.home().join("xdg/opentofu/tofurc"), "# mine\n");
    project.tfbrace(&format!("{INSTALL} --cli terraform")).exits(2).says("~/.tofurc");
    project.tfbrace(INSTALL).passed().says("Terraform is not guarded");
    assert!(!rc(&project).exists());
    assert_guarded(&project);
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_alone() {
    let project = project(Cli::terraform());
    for (content, cause) in [
        (&b"a = 1\ncredentials \"x\" {\n  token = hunter2\n}\n"[..], "line 3"),
        (b"\n# caf\xe9\n", "line 2: not UTF-8"),
        (b"\xff\xfe#\0\n\0", "not UTF-8"),
    ] {
        project.write(rc(&project), content);
        project.tfbrace(INSTALL).exits(2).says(".terraformrc").says(cause).never_says("hunter2");
        assert_eq!(fs::read(rc(&project)).unwrap(), content);
        assert!(!project.home().join(".local").exists());
    }
}

#[test]
fn a_dry_run_shows_the_addition_only_and_writes_nothing() {
    let project = project(Cli::terraform());
    let original = "credentials \"x\" { token = \"hunter2\" }";
    project.write(rc(&project), original);
    let shown = project.tfbrace(&format!("{INSTALL} --dry-run")).passed().never_says("hunter2");
    assert!(shown.stdout.contains("\"fixtures/faulty\" = "));
    assert_eq!(project.read(rc(&project)), original);
    assert!(!project.home().join(".local").exists());

    project.tfbrace(INSTALL).passed();
    project
        .tfbrace(&format!("{UNINSTALL} --dry-run"))
        .passed()
        .says("Would remove fixtures/faulty");
    assert_guarded(&project);
}

#[test]
fn parallel_installs_lose_no_entry() {
    let project = project(Cli::terraform());
    let start = |n| project.command(&format!("tfbrace install acme/thing{n}")).spawn();
    for running in Vec::from_iter((0..6).map(start)) {
        running.finish().passed();
    }
    assert_eq!(project.read(rc(&project)).matches("\"acme/thing").count(), 6);
}

#[test]
fn the_implied_mirrors_stay_on() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, &[provider], ONE_OBJECT);
        imply_mirror(&project);
        project.tfbrace("install other/thing").passed();
        project.stock("init").passed();
        project.tfbrace("uninstall other/thing").passed();
        project.stock(APPLY).passed();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_projects_own_mirror_stays_on() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, &[provider], "");
        let public = project.root().join("mirror").join(project.cli.registry());
        fs::create_dir_all(project.dir.join("terraform.d/plugins")).unwrap();
        fs::rename(public, project.dir.join("terraform.d/plugins/vendor.invalid")).unwrap();
        let versions = project.read("versions.tf").replace("fixtures/", "vendor.invalid/fixtures/");
        project.write("versions.tf", versions);
        project.tfbrace("install other/thing").passed();
        project.stock("init").passed().says("vendor.invalid/fixtures/faulty v1.0.0");
    }
}

/// `install` runs where the CLI is started, and later in another directory.
#[test]
fn opentofu_still_finds_the_mirror_of_the_directory_that_it_was_started_in() {
    let project = Project::uninitialised(Cli::tofu(), &[Provider::faulty(6)], "");
    let (top, plugins) = (project.root(), project.root().join("terraform.d/plugins"));
    fs::create_dir_all(&plugins).unwrap();
    fs::rename(top.join("mirror").join(project.cli.registry()), plugins.join("vendor.invalid"))
        .unwrap();
    let versions = project.read("versions.tf").replace("fixtures/", "vendor.invalid/fixtures/");
    project.write("versions.tf", versions);
    let init = |prefix: &str| {
        let init = project.command(&format!("{prefix} tofu -chdir=module init")).within(top);
        init.finish().passed().says("vendor.invalid/fixtures/faulty v1.0.0");
        fs::remove_dir_all(project.dir.join(".terraform")).unwrap();
    };
    init("");
    project.command("tfbrace install other/thing").within(top).finish().passed();
    project.tfbrace("install another/thing").passed();
    init("");
    init("tfbrace run --");
    project.tfbrace("uninstall --all").passed();
    assert!(!rc(&project).exists() && !project.home().join(".local/share/tfbrace").exists());
}

/// The CLI keeps a provider from its registry only if a mirror has a package of it.
#[test]
fn only_a_package_in_an_implied_mirror_turns_the_registry_off() {
    let project = Project::uninitialised(Cli::terraform(), &[], "");
    for file in [
        "stray/README.md",
        "emptied/1.0.0/.keep",
        "unpacked/1.0.0/linux_arm64/terraform-provider-unpacked",
        "zipped/terraform-provider-zipped_1.0.0_linux_arm64.zip",
    ] {
        project.write(project.home().join(".terraform.d/plugins/a.invalid/b").join(file), "");
    }
    let added = project.tfbrace("install --dry-run other/thing").passed();
    added.says(r#"exclude = ["a.invalid/b/unpacked", "a.invalid/b/zipped"]"#);
}

/// The registry is a mock, and its address and token are in a file beside the edited one.
#[test]
fn the_registry_and_its_credentials_stay_on() {
    for (cli, provider) in pairs() {
        let project = Project::uninitialised(cli, &[provider], "");
        let versions =
            project.read("versions.tf").replace("fixtures/", "registry.invalid/fixtures/");
        project.write("versions.tf", versions);
        let settings = serde_json::json!({
            "credentials": {"registry.invalid": {"token": "hunter2"}},
            "host": {"registry.invalid": {"services": {"providers.v1": project.api.url() + "/v1/"}}},
        });
        project
            .write(project.home().join(".terraform.d/credentials.tfrc.json"), settings.to_string());
        project.api.route(|_, _| Some(Reply::json(404, serde_json::Value::Null)));
        project.tfbrace("install other/thing").passed();
        for command in ["@CLI@ init", "tfbrace run -- @CLI@ init"] {
            project.api.reset();
            project.command(command).finish().failed().never_says(PROBLEMS);
            let request = &project.api.ledger()[0];
            assert_eq!(request.path, "/v1/fixtures/faulty/versions");
            assert_eq!(request.headers["authorization"], "Bearer hunter2");
        }
    }
}
