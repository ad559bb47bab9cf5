//! A crash that the seal or a stand-in has caused is none, and does not hide one that is real.

use crate::support::{Cli, Project, Provider};
use crate::world::World;
use crate::{in_turn, thing};

const QUIRKS: [&str; 5] = [
    "ignores_a_failed_lookup",
    "remembers_a_failed_lookup",
    "panics_late",
    "dies_late",
    "retries_with_a_lock",
];

#[test]
fn a_failure_that_the_seal_causes_is_no_crash() {
    // After a login, the provider has a connection whose writer belongs to no call.
    for (cli, habit) in Cli::both().into_iter().zip(["", "logs_in"]) {
        let world = World::new(cli, habit);
        let bodies = QUIRKS.map(|quirk| format!("quirk = {quirk:?}"));
        let bodies = Vec::from_iter(bodies.iter().flat_map(|it| [it, it, "quirk = \"is_slow\""]));
        world.configure(&in_turn(&bodies));
        let outcome = world.rehearsed("plan").passed().never_says("Warning");
        outcome.says("rehearsed 15 changes; 0 could not be tried");
        assert!(world.project.reports().is_empty());
        world.project.stock("apply -auto-approve").passed();
    }
}

#[test]
fn a_crash_is_found_beside_the_attempts_of_other_calls_and_of_none() {
    for habit in ["", "polls"] {
        for earlier in [&[][..], &["quirk = \"retries_with_a_lock\"", "quirk = \"panics_late\""]] {
            let world = World::new(Cli::terraform(), habit);
            world.configure(&in_turn(&[earlier, &["quirk = \"is_slow\"; rule {}"]].concat()));
            let outcome = world.rehearsed("plan").failed().says_times(1, "Provider crashed");
            let culprit = format!("with sealed_thing.t{}", earlier.len());
            outcome.says(&culprit).says("Cause: rule[0] is an empty block");
        }
    }
}

#[test]
fn a_request_that_a_panic_makes_on_its_way_out_does_not_excuse_it() {
    let world = World::new(Cli::terraform(), "");
    world.configure(&thing("a", "quirk = \"cleans_up\"; rule {}"));
    world.rehearsed("plan").failed().says("Cause: rule[0] is an empty block");
    assert_eq!(world.received(), "");
}

#[test]
fn with_unknown_values_only_a_proved_crash_counts() {
    let world = World::new(Cli::tofu(), "");
    let unknown = "zone = \"${sealed_thing.t0.id}/a\"";
    world.configure(&in_turn(&["", &format!("quirk = \"parses_zone\"; {unknown}")]));
    world.rehearsed("plan").passed().says("rehearsed 1 change; 1 could not be tried");
    world.configure(&in_turn(&["", &format!("{unknown}; tags = [sealed_thing.t0.id, \"\"]")]));
    world.rehearsed("plan").failed().says("Cause: tags[1] is an empty string");
}

#[test]
fn an_update_that_a_trigger_turns_into_a_replacement_does_not_fail_the_plan() {
    for cli in Cli::both() {
        let world = World::new(cli, "");
        let config = |input, triggered: &str| {
            let lifecycle = format!("lifecycle {{\nreplace_triggered_by = [{triggered}]\n}}");
            let lifecycle = if triggered.is_empty() { "" } else { &lifecycle };
            format!("# No replace_triggered_by.\nresource terraform_data t {{ input = {input} }}\n")
                + &thing("a", &format!("quirk = \"fails_updates\"; zone = {input}; {lifecycle}"))
        };
        world.configure(&config(1, "terraform_data.t"));
        world.project.stock("apply -auto-approve").passed();
        world.configure(&config(2, ""));
        world.rehearsed("plan").failed().says("rehearsal of updating sealed_thing");
        world.configure(&config(2, "terraform_data.t"));
        world.rehearsed("apply -auto-approve").passed().says("because of `replace_triggered_by`");
    }
}

#[test]
fn without_containment_a_crash_is_still_found_and_none_is_invented() {
    let mut world = World::new(Cli::terraform(), "");
    world.project.set_env("TFBRACE_CONTAIN", "off");
    world.configure(&in_turn(&["quirk = \"panics_late\"", "quirk = \"is_slow\"", "rule {}"]));
    let outcome = world.rehearsed("plan").failed().says_times(1, "Provider crashed");
    outcome.says("Cause: rule[0] is an empty block");
}

/// It ignores a failed lookup, and panics on the missing answer.
#[test]
fn the_morpheus_reference_passes() {
    let ids = ["cloud", "group", "plan", "instance_type", "instance_layout"];
    let ids = String::from_iter(ids.map(|name| format!("{name}_id = count.index\n")));
    let config = format!("resource \"morpheus_vsphere_instance\" \"a\" {{\ncount = 20\n{ids}}}\n");
    for cli in Cli::both() {
        let provider = Provider::fixture("reference/morpheus", "gomorpheus/morpheus", "0.11.0");
        let project = Project::new(cli, provider, &config);
        let outcome = project.command("tfbrace run --rehearse -- @CLI@ plan").finish().passed();
        outcome.never_says("Warning").says("rehearsed 20 changes; 0 could not be tried");
        assert!(project.api.writes().is_empty() && project.reports().is_empty());
    }
}
