//! `install` and `uninstall`, with Windows' paths and its files that are in use.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::time::{Duration, SystemTime};

use crate::support::TFBRACE;
use crate::{install, waiting_client, with_client};

pub const FILE: &str = "../home/terraform.rc";
pub const SETTINGS: &str = "# Mine\r\nplugin_cache_may_break_dependency_lock_file = false\r\n";

#[test]
fn the_override_guards_and_uninstall_restores_the_file() {
    let mut project = with_client("create:a,create:b");
    project.write(FILE, SETTINGS);
    install(&mut project);
    let edited = project.read(FILE);
    assert!(edited.contains(r"\\tfbrace\\guarded\\fixtures+faulty"), "{edited}");
    assert_eq!(edited.matches('\n').count(), edited.matches("\r\n").count());
    project.tfbrace("doctor").passed().says("always, through `tfbrace install`");

    project.api.fault("create:a", "nil_map_write");
    project.stock("apply").passed().says_times(1, "Provider crashed").says("answered: b");
    project.leaves_no_process();
    project.tfbrace("uninstall --all").passed();
    assert_eq!(project.read(FILE), SETTINGS);
}

#[test]
fn the_usual_files_are_where_the_system_says_whatever_the_variable_does() {
    let mut project = with_client("");
    project.env.remove("TF_CLI_CONFIG_FILE");
    // The system spells that folder from this variable.
    project.set_env("USERPROFILE", std::env::var_os("USERPROFILE").unwrap());
    project.set_env("APPDATA", project.home());
    let usual = std::env::var("APPDATA").unwrap();
    let preview = |cli| project.tfbrace(&format!("install a/b --dry-run --cli {cli}")).passed();
    preview("terraform").says(&format!(r"{usual}\terraform.rc"));
    preview("tofu").says(&format!(r"{usual}\t")).says(".rc");
}

#[test]
fn a_file_that_is_open_for_a_moment_is_waited_for_and_one_that_stays_open_is_left_whole() {
    const READERS_ONLY: u32 = 1;
    let project = with_client("");
    project.write(FILE, SETTINGS);
    let reader = File::options().read(true).share_mode(READERS_ONLY).open(project.dir.join(FILE));
    project.tfbrace("install fixtures/faulty").exits(2).says("no program has it open");
    assert_eq!(project.read(FILE), SETTINGS);

    let running = project.command("tfbrace install fixtures/faulty").spawn();
    let is_new_text = |file: &std::path::PathBuf| {
        file.parent() == Some(&project.home())
            && fs::read_to_string(file).is_ok_and(|text| text.contains("dev_overrides"))
    };
    crate::support::wait_until("the new text", || project.files("home").iter().any(is_new_text));
    drop(reader.unwrap());
    running.finish().passed();
    assert!(project.read(FILE).contains("dev_overrides"));
}

#[test]
fn an_upgrade_takes_over_and_can_be_installed_while_the_old_copy_runs() {
    let mut project = with_client("create:a,wait,create:b");
    let tfbrace = project.root().join(r"bin\tfbrace.exe");
    fs::copy(TFBRACE, &tfbrace).unwrap();
    install(&mut project);
    let later = SystemTime::now() + Duration::from_secs(60);
    File::options().write(true).open(&tfbrace).unwrap().set_modified(later).unwrap();

    let running = project.command("terraform apply").spawn();
    waiting_client(&running);
    let is_upgrade = |(_, program): &(u32, std::path::PathBuf)| program.ends_with("tfbrace.exe");
    assert!(project.processes().iter().any(is_upgrade), "{:?}", project.processes());
    install(&mut project);
    let copy = fs::metadata(&project.env["CLIENT_PLUGIN"]).unwrap();
    assert_eq!(copy.modified().unwrap(), fs::metadata(tfbrace).unwrap().modified().unwrap());
    running.finish().passed().says("answered: b").never_says("diagnostic");
    project.leaves_no_process();
}
