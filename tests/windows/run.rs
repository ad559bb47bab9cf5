//! What `tfbrace run` hands to the command, and back from it.

use std::os::windows::process::CommandExt;

use serde_json::json;

use crate::with_client;

#[test]
fn a_crash_is_explained_and_reported_and_a_new_process_serves_the_next_call() {
    let project = with_client("create:a,create:b");
    project.api.fault("create:a", "nil_dereference");
    let told = project.guarded("apply").passed().says_times(1, "Provider crashed while creating");
    told.says("nil pointer dereference").says("saved in .tfbrace/crashes/").never_says("unguarded");
    assert_eq!(project.api.writes(), ["POST /faulty_object/b"]);
    assert_ne!(project.api.calls("create:a")[0].pid, project.api.calls("create:b")[0].pid);

    let [report] = &project.reports()[..] else { panic!("{:?}", project.reports()) };
    assert_eq!(report["directory"], "module");
    project.tfbrace("triage").failed().says(report["fingerprint"].as_str().unwrap());
    project.leaves_no_process();
    assert!(project.files("tmp").is_empty());
}

#[test]
fn the_cli_is_guarded_under_every_spelling_and_through_scripts() {
    let project = with_client("create:a");
    project.api.fault("create:a", "nil_map_write");
    project.write("../bin/deploy.cmd", "@terraform apply\r\n");
    for command in [
        "TERRAFORM.EXE apply",
        r"'..\bin\Terraform' apply",
        "terraform -chdir=../MODULE/ apply",
        "deploy",
        "cmd /c terraform.exe apply",
    ] {
        let told = project.tfbrace(&format!("run -- {command}")).passed();
        told.says_times(1, "Provider crashed").never_says("tfbrace: the command");
    }
    project.tfbrace("run -- no-such-program").exits(127).says("command not found");
    project.leaves_no_process();
    assert!(project.files("tmp").is_empty());
}

#[test]
fn a_script_with_the_clis_name_chooses_the_providers_variables() {
    let mut project = with_client("create:a");
    project.write(
        "../first/terraform.cmd",
        "@set FIXTURE_FAULTS=create=exit\r\n@terraform.exe %*\r\n",
    );
    let rest = std::env::split_paths(&project.env["Path"]);
    let path = std::env::join_paths([project.root().join("first")].into_iter().chain(rest));
    project.set_env("Path", path.unwrap());
    for command in ["terraform apply", "cmd /c terraform apply"] {
        let told = project.tfbrace(&format!("run -- {command}")).passed();
        told.says("exit status 3").never_says("unguarded");
    }
}

#[test]
fn arguments_and_variables_reach_the_cli_as_they_would_without_tfbrace() {
    let mut project = with_client("describe");
    project.set_env("TF_VAR_MixedCase", "é = x");
    for subcommand in ["apply", "version"] {
        let [stock, guarded] = ["terraform", "tfbrace run -- terraform"].map(|start| {
            let mut run = project.command(&format!("{start} {subcommand}"));
            // Go and Rust split the first word differently.
            run.command.raw_arg(r#""-var=a={""b c"":""d""}" "" "e\"f\\" %PATH% g&h"#);
            run.finish().passed().json()
        });
        assert_eq!(guarded["args"], stock["args"]);
        let variables = guarded["env"].as_array().unwrap();
        assert!(variables.contains(&json!("TF_VAR_MixedCase=é = x")));
        let is_path =
            |it: &&serde_json::Value| it.to_string().to_lowercase().starts_with("\"path=");
        assert_eq!(variables.iter().filter(is_path).count(), 1);
    }
}

#[test]
fn a_variable_of_tfbraces_counts_in_any_case() {
    let mut project = with_client("create:a");
    project.api.fault("create:a", "nil_map_write");
    project.set_env("Tfbrace_Crash_Dir", "elsewhere");
    project.guarded("apply").passed();
    assert!(project.reports().is_empty() && !project.files("module/elsewhere").is_empty());
}

#[test]
fn all_of_an_exit_code_comes_back() {
    for code in [2, 3010, 0xC000_0005_u32.cast_signed()] {
        let project = with_client(&format!("exit:{code}"));
        project.guarded("apply").exits(code);
        project.guarded("version").exits(code);
    }
}

#[test]
fn doctor_says_what_needs_linux() {
    let project = with_client("create:a");
    let doctor = project.tfbrace("doctor").passed().says("Protocol 6").never_says(r"\\?\");
    doctor.says("containment needs Linux").says("Rehearsal not available: that needs Linux");
}

#[test]
fn the_null_device_is_an_empty_configuration() {
    let mut project = with_client("create:a");
    project.set_env("TF_CLI_CONFIG_FILE", "NUL");
    project.guarded("apply").passed().says("answered: a").never_says("tfbrace:");
    project.tfbrace("doctor").passed();
}

#[test]
fn a_provider_that_is_no_windows_program_is_named_as_such() {
    let project = with_client("");
    let folder = format!(".terraform/providers/{}/1.0.0/windows_amd64", crate::SOURCE);
    project.write(format!("{folder}/terraform-provider-faulty.exe"), [b'M', b'Z'].repeat(500));
    project.tfbrace("doctor").failed().says("does not start");
}
