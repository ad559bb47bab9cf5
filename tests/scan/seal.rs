//! A scanned provider reaches nothing: not while it starts, while it is configured, or afterwards.

use crate::support::{self, Cli};
use crate::world::World;

#[test]
fn no_way_out_leaves_a_trace() {
    for habit in ["polls", "logs_in", "keeps_everything_open"] {
        let mut world = World::of_ordinary_user(Cli::terraform(), habit);
        let settings =
            world.settings().lines().map(|it| format!("--set {}", it.replace(" = ", "=")));
        let command = format!(
            "tfbrace scan fixtures/sealed --resource '*escape' {}",
            Vec::from_iter(settings).join(" ")
        );
        let before = world.traces();
        let outcome = world.command(&command).finish().passed();
        outcome.says(if habit == "polls" { "1 of 1 types" } else { "cannot be configured" });
        assert_eq!(world.traces(), before);
        world.project.leaves_no_process();
    }
}

#[test]
fn nor_does_what_runs_before_the_handshake() {
    let mut world = World::new(Cli::terraform(), "");
    let script = format!(
        "#!/bin/bash\n{}\ncd \"$folder\"\ntest -z \"$FIXTURE_API\" || exit\necho a >>existing; rm removable\n\
         mv movable moved; mkdir new; chmod 600 existing; echo a >../module/new\n\
         echo a >\"/dev/tcp/${{tcp/://}}\"; echo a >\"/dev/udp/${{udp/://}}\"; kill \"$bystander\"\nexec {}\n",
        world.settings().replace(" = ", "="),
        support::fixture("scanned/framework").display()
    );
    world.project.write_program("wrapper", &script);
    let before = world.traces();
    world.command("tfbrace scan a/shop --binary wrapper").finish().exits(1).says("1 of 1 types");
    assert_eq!(world.traces(), before);
    assert!(!world.project.dir.join("new").exists());

    // Unsealed, the same script does reach all that.
    world.command("env -u FIXTURE_API ./wrapper").finish();
    let after = world.traces();
    assert!(["existing", "new", "datagram"].iter().all(|it| after.get(*it) != before.get(*it)));
    assert!(world.project.dir.join("new").exists());
}
