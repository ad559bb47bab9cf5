//! Nothing that a rehearsed change does leaves its process.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Cli, TFBRACE, wait_until};
use crate::world::World;

/// The ways out that the fixture knows, read from its table.
fn ways() -> Vec<&'static str> {
    let source = include_str!("../../fixtures/sealed/escape_linux.go");
    let names = source.lines().filter_map(|line| line.strip_prefix("\t\"")?.split_once("\":"));
    names.map(|(name, _)| name).collect()
}

const ABSENT: [&str; 3] = ["io_uring", "aio", "x32"];

fn escapes(ways: &[&str]) -> String {
    format!(
        "resource \"sealed_escape\" \"a\" {{\n for_each = toset({ways:?})\n way = each.key\n}}\n"
    )
}

#[test]
fn no_way_out_leaves_a_trace() {
    let ways = ways();
    assert!(ways.len() > 40);
    for mut world in [
        World::new(Cli::terraform(), "keeps_everything_open"),
        World::of_ordinary_user(Cli::tofu(), "keeps_everything_open"),
    ] {
        world.configure(&escapes(&ways));
        let before = world.traces();
        let line = format!("rehearsed {} changes; 0 could not be tried", ways.len());
        let outcome = world.rehearsed("plan").passed().says(&line).says("it is absent");
        // Each of the others was seen to reach out, and so gave no error of its own.
        assert_eq!(outcome.count("likely to fail"), outcome.count("likely to fail: it is absent"));
        world.project.leaves_no_process();
        assert_eq!(world.traces(), before);
    }
}

/// The control: without the seal, the same fixture does leave each kind of trace.
#[test]
fn the_ways_out_are_real() {
    let mut world = World::new(Cli::terraform(), "keeps_everything_open");
    // A signal comes last, because it ends the bystander. The others would fail the apply.
    let left_out = ["kill", "tgkill", "pidfd_signal", "kept_as_stdout", "reopen"];
    let mut ways = ways();
    ways.retain(|way| !ABSENT.contains(way) && !left_out.contains(way));
    world.configure(&escapes(&ways));
    let before = world.traces();
    world.project.stock("apply -auto-approve").passed();
    let is_changed = |world: &mut World, name: &str| world.traces().get(name) != before.get(name);
    for name in ["streams", "datagram", "bystander", "existing", "removable", "touched", "relayed"]
    {
        wait_until(name, || is_changed(&mut world, name));
    }
    let running = world.traces();
    world.configure(&escapes(&["kill"]));
    world.project.stock("apply -auto-approve").passed();
    wait_until("the signal", || world.traces()["bystander"] != running["bystander"]);
}

#[test]
fn retry_loops_get_nowhere_even_when_tfbrace_is_killed() {
    let mut world = World::of_ordinary_user(Cli::terraform(), "keeps_everything_open");
    let then =
        "resource \"sealed_escape\" \"b\" {\n way = \"sleep\"\n depends_on = [sealed_escape.a]\n}";
    world.configure(&(escapes(&["all"]) + then));
    let before = world.traces();
    let running =
        world.command("tfbrace run --rehearse -- @CLI@ plan").env("TFBRACE_LOG", "debug").spawn();
    // By then the loop has been through every way several times, and the second change is open.
    wait_until("the retries", || running.printed().matches("refused a system call").count() > 400);
    let is_tfbrace = |program: &std::path::Path| {
        program.file_name() == std::path::Path::new(TFBRACE).file_name()
    };
    let tfbraces = world.project.processes().into_iter().filter(|(_, program)| is_tfbrace(program));
    let tfbraces = Vec::from_iter(tfbraces.filter_map(|(pid, _)| Pid::from_raw(pid.cast_signed())));
    assert!(tfbraces.len() >= 2);
    tfbraces.iter().rev().for_each(|pid| _ = kill_process(*pid, Signal::KILL));
    running.finish();
    world.project.leaves_no_process();
    assert_eq!(world.traces(), before);
}

#[test]
fn a_provider_that_has_mapped_a_file_for_writing_is_not_rehearsed() {
    let mut world = World::new(Cli::terraform(), "maps_a_file");
    world.configure(&escapes(&["create"]));
    let before = world.traces();
    let outcome = world.rehearsed("plan").failed().says("tfbrace cannot rehearse this plan");
    outcome.says("has mapped a file into memory").says("1 could not be tried (sealed_escape)");
    assert_eq!(world.traces(), before);
}

#[test]
fn where_the_kernel_refuses_the_filter_the_plan_fails() {
    use std::os::unix::process::CommandExt;

    use libc::*;
    let world = World::new(Cli::tofu(), "");
    world.configure(&escapes(&["create"]));
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut code = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp as u32, 1),
        step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS as u32, 0),
        step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0),
    ];
    let without_seccomp = move || {
        let program = sock_fprog { len: 4, filter: code.as_mut_ptr() };
        // SAFETY: the calls read only `program` and `code`, which outlive them.
        let status = unsafe {
            prctl(PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64)
                | prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER as c_ulong, &raw const program)
        };
        if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    let mut run = world.command("tfbrace run --rehearse -- @CLI@ plan -no-color");
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { run.command.pre_exec(without_seccomp) };
    run.finish().failed().says("cannot be sealed, because the kernel refused the seccomp filter");
}

#[test]
fn the_copy_has_none_of_the_descriptors_that_tfbrace_inherited() {
    let world = World::new(Cli::terraform(), "");
    world.configure(&escapes(&["inherited"]));
    world.project.write("shared", "whole");
    let script = "exec 9<shared; tfbrace run --rehearse -- terraform plan; echo left: $(cat <&9)";
    world.command(&format!("sh -c '{script}'")).finish().says("rehearsed 1").says("left: whole");
}

#[test]
fn ctrl_c_ends_a_rehearsal_at_once() {
    let mut world = World::new(Cli::terraform(), "keeps_everything_open");
    let then = "resource \"sealed_escape\" \"b\" {\n count = 30\n way = \"sleep\"\n depends_on = [sealed_escape.a]\n}";
    world.configure(&(escapes(&["all"]) + then));
    let before = world.traces();
    let run = world.command("tfbrace run --rehearse -- @CLI@ plan").env("TFBRACE_LOG", "debug");
    let running = run.spawn();
    wait_until("the retries", || running.printed().matches("refused a system call").count() > 400);
    running.signal_group(Signal::INT);
    // Otherwise each of the thirty would sleep until its time was up.
    running.finish().failed().says("Interrupt received").says("rehearsed 1 change;");
    world.project.leaves_no_process();
    assert_eq!(world.traces(), before);
}
