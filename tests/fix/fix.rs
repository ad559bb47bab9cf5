//! From a crash, through `tfbrace fix`, to a run that passes.

use crate::support::{self, Cli, Project};
use crate::{APPLY, answering, has_rules, shop};

#[test]
fn a_crash_is_fixed_and_the_next_plan_is_empty() {
    for (cli, provider) in support::pairs() {
        let config = "resource faulty_nested a {\n name = \"a\"\n rule { port = 1 }\n rule {}\n}";
        let project = Project::new(cli, provider, config);
        project.rules("# Ours\r\n");
        project.guarded(APPLY).failed();
        (project.tfbrace("fix --yes").passed())
            .says("The better cure is in the configuration: remove the block")
            .says("before: rule = [{ port = (number) }, {}]")
            .says("after:  rule = [{ port = (number) }]");
        let rules = project.read(".tfbrace.hcl");
        let fingerprint = project.reports()[0]["fingerprint"].as_str().unwrap().to_owned();
        assert!(rules.starts_with("# Ours\r\n") && rules.contains(&fingerprint), "{rules}");

        project.tfbrace("fix --yes").passed().says("covers it already");
        assert_eq!(project.read(".tfbrace.hcl"), rules);
        project.guarded(APPLY).passed();
        project.guarded("plan -detailed-exitcode").passed();
    }
}

#[test]
fn a_lone_empty_block_is_named_in_either_sdk() {
    for (cli, provider) in support::pairs() {
        let config = "resource faulty_nested a {\n name = \"a\"\n text = \"b\"\n rule {}\n}";
        let project = Project::new(cli, provider, config);
        project.guarded(APPLY).failed().says("Likely cause: rule[0] is an empty block.");
    }
}

#[test]
fn a_providers_configuration_is_fixed_too() {
    let config = "provider faulty { options = [\"a\", \"\"] }\ndata faulty_process p {}";
    let project = Project::new(Cli::terraform(), support::Provider::faulty(6), config);
    project.guarded("plan").failed();
    project
        .tfbrace("fix --yes")
        .passed()
        .says("in the provider block, options[1] is an empty string");
    project.guarded("plan").passed();
}

#[test]
fn a_setting_that_crashes_a_later_call_is_fixed_in_the_provider_block() {
    let project = shop(Cli::tofu(), r#"notes = ["a", ""]"#);
    project.write("provider.tf", r#"provider "shop" { mirrors = ["a", ""] }"#);
    project.guarded(APPLY).failed().says("mirrors[1] is an empty string in the provider block");
    project.tfbrace("fix --yes").passed().says("config {");
    project.guarded(APPLY).passed();
}

#[test]
fn a_block_that_a_rule_empties_is_dropped_only_after_a_crash_of_its_own() {
    let project = shop(Cli::terraform(), r#"backup { peers = [""] }"#);
    project.guarded(APPLY).failed();
    project.tfbrace("fix --yes --allow-empty").passed().says("The block around it is then empty");
    assert!(!project.read(".tfbrace.hcl").contains(r#""backup""#));
    project.guarded(APPLY).failed().says("backup[0] is an empty block");
    project.tfbrace("fix --yes").passed().says("Wrote 1 rule");
    project.guarded(APPLY).passed();
    project.guarded("plan -detailed-exitcode").passed();
}

#[test]
fn a_list_is_left_empty_only_with_leave_for_just_that() {
    let project = shop(Cli::terraform(), r#"hosts = [""]"#);
    project.guarded(APPLY).failed();
    project.tfbrace("fix --yes").passed().says("--allow-empty");
    answering(&project, "");
    answering(&project, "y\nn\n").says("May the list be left empty?");
    assert!(!has_rules(&project));

    answering(&project, "y\ny\n");
    let confirmed = project.read(".tfbrace.hcl");
    std::fs::remove_file(project.dir.join(".tfbrace.hcl")).unwrap();
    project.tfbrace("fix --yes --allow-empty").passed();
    assert_eq!(project.read(".tfbrace.hcl"), confirmed);
    project.guarded(APPLY).passed();
}

#[test]
fn between_equal_suspects_the_user_chooses() {
    let project = shop(Cli::tofu(), "left = [\"a\", \"\"]\nright = [\"a\", \"\"]");
    project.guarded(APPLY).failed();
    project.tfbrace("fix --yes").passed().says("does not tell these causes apart");
    assert!(!has_rules(&project));
    answering(&project, "y\nn\n");
    let rules = project.read(".tfbrace.hcl");
    assert!(rules.contains("\"left\"") && !rules.contains("\"right\""), "{rules}");
}

#[test]
fn without_evidence_nothing_is_proposed() {
    let project = shop(Cli::terraform(), "look_up = true\nnotes = [\"a\", \"\"]");
    project.tfbrace("fix --yes").passed().says("No crashes are recorded");
    project.guarded(APPLY).failed();
    project
        .tfbrace("fix --yes --allow-empty")
        .passed()
        .says("Nothing in the request points to a cause");
    assert!(!has_rules(&project));
}

#[test]
fn a_broken_rule_file_is_shown_and_left_alone() {
    let project = shop(Cli::terraform(), "backup {}");
    project.guarded(APPLY).failed();
    project.rules("provider {");
    project.tfbrace("fix --yes").exits(2).says(".tfbrace.hcl:1");
    assert_eq!(project.read(".tfbrace.hcl"), "provider {");
}

#[test]
fn advice_is_found_for_a_message_that_would_be_all_masked() {
    let project = Project::new(
        Cli::terraform(),
        crate::support::Provider::faulty(5),
        &crate::support::object("a", ""),
    );
    project.api.fault("create", "panic:zq7secret wobbled badly");
    project.rules(
        r#"provider "fixtures/faulty" {
          advice {
            panic   = "wobbled"
            message = "Steady it."
          }
        }"#,
    );
    project.guarded(APPLY).failed().says("Steady it.").never_says("zq7secret");
    project.tfbrace("fix").says("Steady it.").never_says("zq7secret");
}
