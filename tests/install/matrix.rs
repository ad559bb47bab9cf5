//! The oldest and newest CLIs, and those in between. `docs/reference/platforms.md` has the table.

use std::fs;

use crate::init::{commit, install_elsewhere, pinned};
use crate::support::{Cli, Project, Provider};
use crate::{APPLY, INSTALL, LOCK_FILE, ONE_OBJECT, PROCESS, crash_among_healthy, rc, requiring};

const PAGE: &str = include_str!("../../docs/reference/platforms.md");

/// A healthy run looks as stock, saved plans pass both ways, and a crash costs one resource.
fn works_under_run(cli: &Cli, protocol: u8) {
    let config = format!("{ONE_OBJECT}{PROCESS}");
    let project = Project::uninitialised(cli.clone(), &[Provider::faulty(protocol)], &config);
    project.guarded(&project.init_arguments()).passed();
    project.guarded_command("plan -out=saved").env("ROLE", "staging").finish().passed();
    project.stock("apply saved").passed();
    assert_eq!(project.output("role"), "staging");
    project.configure(ONE_OBJECT);
    project.stock("plan -out=saved").passed();
    project.guarded("apply saved").passed();
    assert_eq!(project.guarded("plan").passed().text(), project.stock("plan").text());
    project.guarded("destroy -auto-approve").passed();

    project.api.reset();
    crash_among_healthy(&project, "tfbrace run -- @CLI@ apply -auto-approve").explained_a_crash();
    assert_eq!(project.instances().len(), 3);
    project.tfbrace("doctor").passed();
}

/// The same after `install`, where a plain `init` keeps the pin and the checks are made.
fn works_installed(cli: &Cli, protocol: u8) {
    let project = pinned(cli.clone(), protocol);
    let lock = project.read(LOCK_FILE);
    let own = "provider_installation {\n  dev_overrides { \"other/thing\" = \"/x\" }\n}\n";
    project.write(rc(&project), own);
    project.tfbrace(INSTALL).passed();
    project.init();
    let crashed = crash_among_healthy(&project, "@CLI@ apply -auto-approve");
    crashed.explained_a_crash().says("fixtures/faulty 1.0.0");
    assert_eq!(project.instances().len(), 3);
    assert_eq!(project.read(LOCK_FILE), lock);
    project.tfbrace("doctor").passed();

    project.api.reset();
    project.write("versions.tf", requiring(">= 1.5.0"));
    project.stock("plan").failed().says("init -upgrade");
    project.guarded(&format!("{} -upgrade", project.init_arguments())).passed();
    project.stock(APPLY).passed();
    project.tfbrace("uninstall --all").passed();
    assert_eq!(project.read(rc(&project)), own);
    project.stock("plan -detailed-exitcode").passed();
}

/// A fresh clone that tfbrace has never seen gets a plain `init`, twice, with 1.5.0 on offer. It
/// ends on its pinned version or on the cure. Returns what that `init` did, in the table's words.
fn plain_init_is_safe(cli: &Cli) -> &'static str {
    let project = pinned(cli.clone(), 5);
    let lock = project.read(LOCK_FILE);
    commit(&project);
    fs::remove_dir_all(project.dir.join(".terraform")).unwrap();
    install_elsewhere(&project);
    project.init();
    project.init();
    let keeps_entry = project.read(LOCK_FILE) == lock;
    let installs = !project.files("module/.terraform/providers").is_empty();
    project.api.fault("plan", "nil_map_write");
    if !installs {
        project.stock("plan").failed().says(&format!("tfbrace run -- {} init", cli.name));
        project.guarded(&project.init_arguments()).passed();
    }
    project.stock("plan").explained_a_crash().says("fixtures/faulty 1.0.0");
    assert_eq!(project.read(LOCK_FILE), lock);
    match (keeps_entry, installs) {
        (true, true) => "works",
        (true, false) => "skips the provider",
        (false, _) => "skips the provider, and deletes its lock entry",
    }
}

/// It has neither protocol 6 nor `dev_overrides`.
#[test]
#[ignore = "run by make test-field"]
fn terraform_0_13() {
    works_under_run(&Cli::released("terraform", "0.13.7"), 5);
}

#[test]
#[ignore = "run by make test-field"]
fn terraform_0_13_keeps_its_workspace_and_modules_and_says_when_it_is_unguarded() {
    let config = format!(
        "module \"m\" {{ source = \"./m\" }}{PROCESS}
        output \"data\" {{ value = lookup(data.faulty_process.p.environment, \"TF_DATA_DIR\", \"unset\") }}"
    );
    let cli = Cli::released("terraform", "0.13.7");
    for data_dir in [None, Some("elsewhere")] {
        let mut project = Project::uninitialised(cli.clone(), &[Provider::faulty(5)], &config);
        data_dir.inspect(|folder| project.set_env("TF_DATA_DIR", folder));
        project.write("m/main.tf", requiring("1.0.0") + ONE_OBJECT);
        project.init();
        project.stock("workspace new staging").passed();
        let data_files = || project.files(&format!("module/{}", data_dir.unwrap_or(".terraform")));
        let before = data_files();
        project.guarded(APPLY).passed().never_says("not guarded");
        project.stock("output data").passed().says(data_dir.unwrap_or("unset"));
        project.stock("plan -detailed-exitcode").says("module.m.faulty_object.a: Refreshing");
        assert_eq!(data_files(), before);

        project.write(LOCK_FILE, "");
        project.guarded("plan").passed().says("not guarded").says("a later version's");
        fs::remove_file(project.dir.join(LOCK_FILE)).unwrap();
        let step = "provisioner \"local-exec\" { command = \"true\" }";
        project.write("m/more.tf", crate::support::object("b", step));
        project.guarded("plan").passed().says("not guarded").says("local-exec");
    }
}

macro_rules! matrix {
    ($($test:ident: $name:literal $version:literal,)*) => {$(
        #[test]
        #[ignore = "run by make test-field"]
        fn $test() {
            let cli = Cli::released($name, $version);
            for protocol in [5, 6] {
                works_under_run(&cli, protocol);
                works_installed(&cli, protocol);
            }
            let row = format!("| `{}` {} | yes | yes | {} |", $name, $version, plain_init_is_safe(&cli));
            assert!(PAGE.contains(&row), "docs/reference/platforms.md lacks {row}");
        }
    )*};
}

matrix! {
    terraform_1_3: "terraform" "1.3.9",
    terraform_1_5: "terraform" "1.5.7",
    terraform_1_7: "terraform" "1.7.5",
    terraform_1_8: "terraform" "1.8.5",
    terraform_1_9: "terraform" "1.9.8",
    terraform_1_10: "terraform" "1.10.3",
    terraform_1_11: "terraform" "1.11.2",
    terraform_1_13: "terraform" "1.13.5",
    terraform_1_14: "terraform" "1.14.9",
    terraform_1_15: "terraform" "1.15.5",
    opentofu_1_9: "tofu" "1.9.1",
    opentofu_1_11: "tofu" "1.11.5",
}
