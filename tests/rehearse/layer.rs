//! Which changes are rehearsed, and what a plan gains.

use crate::support::{self, Cli, Project};
use crate::world::World;
use crate::{in_turn, thing};

const CRASH: &str = "Provider crashed in a rehearsal of";

#[test]
fn a_healthy_plan_gains_one_line_and_a_crash_fails_it_in_either_protocol() {
    for (cli, provider) in support::matrix() {
        let nested =
            |body| format!("resource \"faulty_nested\" \"n\" {{\nname = \"n\"\n{body}\n}}\n");
        let healthy = support::object("a", "") + &nested("text = faulty_object.a.id");
        let mut project = Project::new(cli, provider, &healthy);
        let plain = project.guarded("plan -no-color").passed();
        project.set_env("TFBRACE_REHEARSE", "on");
        let rehearsed = project.guarded("plan -no-color").passed();
        assert_eq!(rehearsed.stdout, plain.stdout);
        assert_eq!(rehearsed.stderr, "tfbrace: rehearsed 2 changes; 0 could not be tried\n");

        project.configure(&nested("rule { name = \"a\" }\nrule {}"));
        let failed = project.guarded("plan -no-color").explained_a_crash().says(CRASH);
        failed
            .says("Cause: rule[1] is an empty block.")
            .says("main.tf line 4")
            .never_says("Likely");
    }
}

#[test]
fn an_apply_changes_nothing_if_anything_would_crash() {
    for cli in Cli::both() {
        let world = World::new(cli, "logs_in");
        let things = [("a", ""), ("b", "tags = [\"\"]"), ("c", "rule {}"), ("d", "")];
        world.configure(&String::from_iter(things.map(|(name, body)| thing(name, body))));
        let outcome = world.rehearsed("apply -auto-approve").failed().says_times(2, CRASH);
        outcome.says("with sealed_thing.b").says("with sealed_thing.c").says("rehearsed 4 changes");
        assert_eq!(world.received().matches("POST /").count(), 2, "{}", world.received());
        assert_eq!(world.received().matches("POST /login").count(), 2);
        assert_eq!(world.project.reports().len(), 2);
        world.project.leaves_no_process();
    }
}

#[test]
fn a_healthy_apply_makes_each_change_once_and_logs_in_once_more() {
    let world = World::new(Cli::terraform(), "logs_in");
    world.configure(&(thing("a", "") + &thing("b", "zone = sealed_thing.a.id")));
    world.rehearsed("apply -auto-approve").passed().says("rehearsed 2 changes; 0 could not");
    let count = |path| world.received().matches(path).count();
    assert_eq!((count("POST /things"), count("POST /login")), (2, 3));

    // With no change, and for a destroy, no second copy starts.
    world.rehearsed("plan").passed().says("rehearsed 0 changes");
    assert_eq!(count("POST /login"), 4);
    world.configure(&thing("c", "rule {}"));
    world.rehearsed("destroy -auto-approve").passed().never_says("rehears");
}

#[test]
fn each_alias_with_changes_has_its_own_copy() {
    let world = World::new(Cli::tofu(), "logs_in");
    let alias = |name| format!("provider \"sealed\" {{\nalias = \"{name}\"\n@SETTINGS@}}\n");
    let data = thing("a", "") + &thing("b", "provider = sealed.busy; rule {}");
    world.configure(&(alias("busy") + &alias("idle") + &data));
    world.rehearsed("plan").failed().says_times(1, CRASH).says("rehearsed 2 changes");
    assert_eq!(world.received().matches("POST /login").count(), 4);
}

#[test]
fn an_update_is_rehearsed_and_a_replacement_is_rehearsed_as_a_create() {
    for cli in Cli::both() {
        let world = World::new(cli, "");
        let config = |more| thing("a", &format!("quirk = \"fails_updates\"; {more}"));
        world.configure(&config(""));
        world.project.stock("apply -auto-approve").passed();
        world.configure(&config("zone = \"z\""));
        world.rehearsed("plan").failed().says("rehearsal of updating sealed_thing");
        world.rehearsed("plan -replace=sealed_thing.a").passed().says("because of `-replace`");
        world.configure(&config("generation = 2"));
        world.rehearsed("plan").passed().says("rehearsed 1 change;");
        world.configure(&config("generation = 2; rule {}"));
        world.rehearsed("plan").failed().says_times(1, "rehearsal of creating sealed_thing");
    }
}

#[test]
fn an_error_before_the_api_is_a_warning_unless_a_value_is_unknown() {
    let world = World::new(Cli::terraform(), "");
    world.configure(&in_turn(&["", "quirk = \"complains\"; zone = \"hunter2\""]));
    world
        .rehearsed("plan")
        .passed()
        .says("Warning: The apply is likely to fail: there is no such zone: ***")
        .never_says("zone: hunter2");
    world.configure(&in_turn(&["", "quirk = \"complains\"; zone = sealed_thing.t0.id"]));
    world
        .rehearsed("plan")
        .passed()
        .never_says("Warning")
        .says("1 could not be tried (sealed_thing)");
}

#[test]
fn a_saved_plan_is_the_same_and_its_apply_is_not_rehearsed() {
    let world = World::new(Cli::terraform(), "");
    world.configure(&thing("a", "tags = [\"x\"]"));
    world.rehearsed("plan -out=rehearsed").passed();
    world.project.stock("plan -out=stock").passed();
    let shown = |file| world.project.stock(&format!("show -json {file}")).passed().json();
    assert_eq!(shown("rehearsed")["resource_changes"], shown("stock")["resource_changes"]);
    let applied = world.command("tfbrace run --rehearse -- terraform apply rehearsed").finish();
    applied.passed().says("nothing was rehearsed");
}

#[test]
fn the_variable_works_under_install() {
    for cli in Cli::both() {
        let world = World::new(cli, "");
        world.configure(&(thing("a", "") + &thing("b", "rule {}")));
        world.project.tfbrace("install fixtures/sealed").passed();
        let plan = || world.command("@CLI@ plan -no-color");
        plan().finish().passed();
        plan()
            .env("TFBRACE_REHEARSE", "on")
            .finish()
            .failed()
            .says("Cause: rule[0] is an empty block");
        assert_eq!(world.received(), "");
    }
}

#[test]
fn a_plan_that_cannot_be_checked_fails() {
    let world = World::new(Cli::terraform(), "locks_a_file");
    world.configure(&thing("a", ""));
    world.rehearsed("plan").failed().says("a second copy refused the configuration");

    let cli = world.project.cli.path.display();
    let bypassed = world.command(&format!("tfbrace run --rehearse -- sh -c '{cli} plan'")).finish();
    bypassed.failed().says("nothing can be rehearsed, because no provider ran through tfbrace");
}
