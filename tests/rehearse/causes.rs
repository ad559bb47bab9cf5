//! Proved causes, the rules that `fix` writes from them, and the rules that may go.

use crate::support::Cli;
use crate::thing;
use crate::world::World;

fn world_with(body: &str) -> World {
    let world = World::new(Cli::terraform(), "");
    world.configure(&thing("a", body));
    world
}

#[test]
fn one_fix_writes_every_edit_and_no_other() {
    let world = world_with(r#"tags = ["a", ""]; notes = ["", "b"]; rule {}; rule { port = "1" }"#);
    let failed = world.rehearsed("plan").failed().never_says("notes");
    failed.says("Cause: tags[1] is an empty string, and rule[0] is an empty block.");
    let call = &world.project.reports()[0]["calls"][0];
    assert_eq!(
        (&call["outcome"], &call["rehearsal"]["proof"]["reach"]),
        (&"unchanged".into(), &"api".into())
    );

    let fixed =
        world.project.tfbrace("fix --yes").passed().says("Wrote 2 rules").never_says("Likely");
    fixed
        .says("gets as far as the API. What the API makes of it was not tried")
        .never_says("orphan");
    world.rehearsed("apply -auto-approve").passed().never_says("no longer needs");
    world.project.tfbrace("fix --yes").passed().says("No rule was written");
}

#[test]
fn a_block_that_is_left_empty_goes_too_but_only_with_consent() {
    let world = world_with(r#"selector { values = [""] }"#);
    world.rehearsed("plan").failed().says("selector[0]");
    world.project.tfbrace("fix --yes").passed().says("--allow-empty").says("No rule was written");
    world.project.tfbrace("fix --yes --allow-empty").passed().says("Wrote");
    world.rehearsed("apply -auto-approve").passed();
}

#[test]
fn no_rule_is_written_that_did_not_work_even_from_an_earlier_real_crash() {
    let world = world_with(r#"contact = "c"; owner {}"#);
    world
        .project
        .guarded("apply -auto-approve")
        .explained_a_crash()
        .says("`tfbrace run --rehearse");
    world.project.tfbrace("fix --dry-run").passed().says("Would write 1 rule");
    let failed = world.rehearsed("plan").failed().says("Cause: owner[0] is an empty block.");
    failed.says("Next: set something in the block.");
    world.project.tfbrace("fix --yes --allow-empty").passed().says("No rule was written");
}

#[test]
fn a_proved_cause_stays_proved_after_the_real_crash() {
    let world = world_with(r#"tags = ["a", ""]"#);
    world.rehearsed("plan").failed();
    world.project.guarded("apply -auto-approve").explained_a_crash();
    world.project.tfbrace("fix --yes").passed().says("Cause: in sealed_thing").never_says("Likely");
}

#[test]
fn an_absent_block_is_a_cause_and_otherwise_the_smallest_part_is_shown() {
    let world = world_with(r#"quirk = "needs_limits"; notes = [""]"#);
    world.rehearsed("plan").failed().says("Cause: limits is not set.");
    world.configure(&thing("a", r#"quirk = "parses_zone"; zone = "no-slash"; notes = [""]"#));
    world.rehearsed("plan").failed().says("It still crashes with only these set: quirk.");
    world.project.tfbrace("fix --yes --allow-empty").passed().says("No rule was written");
    assert!(!format!("{:?}", world.project.reports()).contains("no-slash"));
}

#[test]
fn a_rule_is_retired_when_every_change_passes_without_it() {
    let mut world = world_with(r#"tags = ["a", ""]; rule {}"#);
    // This one acts only at apply, and the rehearsal must make its edit too.
    let rules = "drop_empty \"tags\" {}\ndrop_empty \"rule\" { on = [\"create\"] }";
    world.project.rules(&format!(
        "provider \"fixtures/sealed\" {{\nresource \"sealed_thing\" {{\n{rules}\n}}\n}}\n"
    ));
    world.rehearsed("plan").passed().never_says("no longer needs");
    world.project.set_env("FIXTURE_MENDED", "1");
    let outcome = world.rehearsed("plan").passed().says_times(1, "no longer needs");
    outcome.says("no longer needs `drop_empty \"tags\"` for sealed_thing");
}

#[test]
fn a_crash_in_the_plan_itself_gets_its_proof_too() {
    let world = world_with(r#"checks = ["a", ""]; notes = ["", "b"]; rule {}"#);
    let failed = world.rehearsed("plan").failed().says_times(1, "Error: ").never_says("Likely");
    failed.says("Cause: checks[1] is an empty string, and rule[0] is an empty block.");
    world.project.tfbrace("fix --yes").passed().says("Wrote 2 rules");
    world.rehearsed("apply -auto-approve").passed();
}

#[test]
fn what_one_rehearsal_has_computed_stands_in_for_an_unknown_value_of_that_name() {
    let world = world_with(r#"signing_key = sealed_thing.key.key; tags = ["a", ""]"#);
    world.project.write("key.tf", thing("key", r#"quirk = "stays_home""#));
    world.rehearsed("plan").failed().says("Cause: tags[1] is an empty string.");
}

#[test]
fn a_string_that_the_provider_cannot_split_is_named_and_not_shown() {
    let world = world_with(r#"zone = "eu-hunter2"; tags = ["a"]"#);
    world
        .rehearsed("plan")
        .failed()
        .says("Cause: zone has a value that the provider cannot handle.");
    assert!(!format!("{:?}", world.project.reports()).contains("hunter2"));
    world.project.tfbrace("fix --yes").passed().says("No rule was written");
}
