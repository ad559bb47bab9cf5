//! What a rehearsal and a scan say.

use crate::support::{Cli, Project, Provider};
use crate::transcript::{commands, guarded, project};

#[test]
fn a_rehearsal_that_crashes_and_its_cure() {
    let mut project =
        project("resource \"faulty_nested\" \"a\" {\n  name = \"a\"\n  tags = [\"x\", \"\"]\n}\n");
    project.set_env("TFBRACE_REHEARSE", "on");
    guarded("rehearsal_crashed", &project, "plan");
    commands("fix_after_a_rehearsal", &project, &["fix --yes"]);
    guarded("rehearsal_passed", &project, "plan");
}

#[test]
fn a_scan_and_its_misuse() {
    let provider = Provider::fixture("scanned/sdk", "fixtures/shop", "1.0.0");
    let project = Project::new(Cli::terraform(), provider, "");
    commands("scan_with_a_finding", &project, &["scan fixtures/shop --resource shop_search"]);
    commands(
        "scan_misused",
        &project,
        &[
            "scan fixtures/other",
            "scan fixtures/shop --set retries",
            "scan fixtures/shop --set retrys=1",
            "scan fixtures/shop --set retries=many",
            "scan fixtures/shop --resource shop_ordr",
            "scan fixtures/shop --binary missing",
        ],
    );
}
