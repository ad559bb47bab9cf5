//! A refresh that crashes, and the `keep_state` rule that gets past it.

use crate::support::{Cli, Project, object, pairs};
use crate::{APPLY, answering, has_rules, shop};

#[test]
fn drift_is_hidden_only_with_consent_to_just_that() {
    for (cli, provider) in pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.stock(APPLY).passed();
        project.api.fault("read:a", "nil_map_write");
        project.guarded("plan").explained_a_crash();

        let offer = project.tfbrace("fix --yes --allow-empty").passed().says("keep_state { crash");
        offer.says("hides drift").says("--allow-stale").never_says("orphaned");
        answering(&project, "y\nn\n").says("May drift be hidden?");
        assert!(!has_rules(&project));

        project.tfbrace("fix --yes --allow-stale").passed().says("Wrote 1 rule");
        project.tfbrace("fix --yes --allow-stale").passed().says("covers it already");
        project.guarded("plan -detailed-exitcode").passed().says("kept the prior state");
    }
}

#[test]
fn the_read_that_completes_an_import_gets_no_rule() {
    for (cli, provider) in pairs() {
        let project = Project::new(cli, provider, &object("a", ""));
        project.stock(APPLY).passed();
        project.stock("state rm faulty_object.a").passed();
        project.api.fault("read:a", "nil_map_write");
        project.guarded("import faulty_object.a a").explained_a_crash();
        project.write("import.tf", "import {\n to = faulty_object.a\n id = \"a\"\n}\n");
        project.guarded("plan").explained_a_crash();
        let answer = project.tfbrace("fix --yes --allow-stale").passed();
        answer.says("completes an import").never_says("keep_state");
        assert!(!has_rules(&project));
    }
}

#[test]
fn an_edit_that_may_cure_the_refresh_comes_first() {
    let project = shop(Cli::terraform(), r#"hosts = ["a", ""]"#);
    project.guarded(APPLY).failed();
    let mut report = project.reports().remove(0);
    report["calls"][0]["rpc"] = "ReadResource".into();
    project.write("read.json", report.to_string());
    let fix = |options| project.tfbrace(&format!("fix read.json {options}")).passed();
    fix("--dry-run --allow-stale").says("Would write 2 rules");
    let both = project.tfbrace("fix .tfbrace/crashes read.json --dry-run --allow-stale").passed();
    both.says_times(1, "panicked in").says("Would write 2 rules");
    fix("--yes").says("Wrote 1 rule").never_says("keep_state");
    fix("--yes").says("covers it already").says("keep_state").says("No rule was written");
}
