//! What `run` says when it cannot start a command, or cannot guard it.

use crate::support::object;
use crate::transcript::{commands, guarded, project};

#[test]
fn a_command_that_does_not_start_or_starts_no_cli() {
    let lines =
        ["run -- terrafrom plan", "run -- ./main.tf", "run -- true", "run --rehearse -- true"];
    commands("run_misused", &project(&object("a", "")), &lines);
}

#[test]
fn a_wrapper_that_hides_tfbrace() {
    let project = project(&object("a", ""));
    project.wrap_cli("exec env -u TF_REATTACH_PROVIDERS @REAL@ \"$@\"");
    guarded("wrapper_drops_the_variable", &project, "plan");
    project.wrap_cli("exec sudo @REAL@ \"$@\"");
    project.write_program(
        "../bin/sudo",
        "#!/bin/sh\nexec env -i FIXTURE_API=$FIXTURE_API CHECKPOINT_DISABLE=1 \"$@\"",
    );
    guarded("wrapper_changes_user", &project, "plan");
}
