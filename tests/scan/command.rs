//! The command's options, its exit codes and what it says.

use rustix::process::Signal;

use crate::support::wait_until;
use crate::{blamed, project, scan, shop};

#[test]
fn only_a_new_crash_fails_the_scan_and_triage_agrees() {
    let provider = shop("sdk", "shop");
    let project = project(&provider);
    let found = scan(&project, &provider, "--resource 'data.*' --format json").exits(1).json();
    assert_eq!(found["groups"], project.tfbrace("triage --format json").exits(1).json()["groups"]);
    project.tfbrace("triage --accept all --reason 'To be mended'").passed();
    scan(&project, &provider, "--resource '*search'").passed().says("1 known");
    scan(&project, &provider, "--resource '*search' --resource 'shop_f?lter'")
        .exits(1)
        .says("1 new");
}

#[test]
fn with_a_binary_sarif_points_at_the_go_line() {
    let provider = shop("sdk", "shop");
    let project = project(&shop("framework", "other"));
    let source = include_str!("../../fixtures/scanned/sdk/creates.go");
    project.write("../scanned/sdk/creates.go", source);
    let arguments =
        format!("--binary {} --resource shop_search --format sarif", provider.binary.display());
    let sarif = scan(&project, &provider, &arguments).exits(1).json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "scanned/sdk/creates.go");
    let line = source.lines().nth(place["region"]["startLine"].as_u64().unwrap() as usize - 1);
    assert_eq!(line.unwrap().trim(), "sink = match.(map[string]any)");
}

#[test]
fn a_provider_that_must_log_in_is_scanned_as_far_as_it_can_be() {
    let provider = shop("sdk", "shop");
    let project = project(&provider);
    let outcome = scan(&project, &provider, "--set logs_in=true --verbose").exits(1);
    let outcome =
        outcome.says("cannot be configured while it reaches nothing: the API is out of reach");
    let outcome = outcome.says("0 of 7 types").says("6: the provider could not be configured");
    outcome.says("1: no valid configuration was found").says("shop_impossible nothing will do");
    assert_eq!(Vec::from_iter(blamed(&project)), ["bugInValidator", "bugProviderBlock"]);
}

#[test]
fn no_secret_that_was_set_is_stored_or_shown() {
    let provider = shop("sdk", "shop");
    for (settings, written) in [
        ("token=hunter2hunter2", "= \"tfbrace\""),
        ("license=hunter2hunte", "license = \"REPLACE_ME\""),
    ] {
        let project = project(&provider);
        let arguments = format!(
            "--set {settings} --set retries=3 --set proxy.name=near --resource shop_search"
        );
        scan(&project, &provider, &arguments).exits(1).says("1 of 1 types").never_says("hunter2");
        let saved =
            String::from_iter(project.files("module/.tfbrace").iter().map(|it| project.read(it)));
        assert!(!saved.contains("hunter2") && saved.contains(written), "{saved}");
        assert!(saved.contains("retries = 3") && saved.contains("name = \"near\""), "{saved}");
    }
}

#[test]
fn misuse_names_its_cause() {
    let provider = shop("sdk", "shop");
    let project = project(&provider);
    for (arguments, cause) in [
        ("--set hunter2", "takes NAME=VALUE"),
        ("--set retrys=1", "no setting `retrys`. The closest is `retries`"),
        ("--set retries=hunter2", "`--set retries` takes a number"),
        ("--set 'proxy={ nome = \"hunter2\" }'", "it has no `nome`"),
        ("--resource shop_ordr", "matches `shop_ordr`. The closest is `shop_order`"),
        ("--binary missing", "missing is not a file"),
        ("--binary versions.tf", "did not start"),
        ("--time-limit soon", "such as 90s"),
    ] {
        scan(&project, &provider, arguments).exits(2).says(cause).never_says("hunter2");
    }
    project.tfbrace("scan fixtures/other").exits(2).says("--binary");
    project.write(".tfbrace", "");
    scan(&project, &provider, "--resource shop_search").exits(2).says("TFBRACE_CRASH_DIR");
}

#[test]
fn the_same_seed_gives_the_same_findings() {
    let provider = shop("sdk", "shop");
    let modules = |jobs| {
        let project = project(&provider);
        let outcome =
            scan(&project, &provider, &format!("--seed 7 --jobs {jobs} --resource 'shop_s*'"))
                .exits(1);
        let mut files = project.files("module/.tfbrace");
        files.retain(|file| file.ends_with("main.tf"));
        files.sort();
        (Vec::from_iter(files.iter().map(|it| project.read(it))), outcome.stderr)
    };
    assert_eq!(modules(1), modules(3));
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let provider = shop("sdk", "shop");
    let project = project(&provider);
    let running = project.command("tfbrace scan fixtures/shop --jobs 1").spawn();
    wait_until("a finding", || !project.reports().is_empty());
    running.signal_group(Signal::INT);
    let outcome = running.finish().exits(1).says("Interrupted after");
    outcome.says(&format!("{} new", project.reports().len()));
    project.leaves_no_process();
    assert_eq!(project.files("tmp"), Vec::<std::path::PathBuf>::new());
}
