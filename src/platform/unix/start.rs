//! How a program is found, and how its process is set up between fork and exec.

use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{self, Resource, Rlimit};

use crate::environment::Environment;
use crate::platform::Signal;

static FIRST_DESCRIPTOR_LIMIT: OnceLock<Rlimit> = OnceLock::new();
/// macOS refuses more than 10,240, whatever its hard limit says.
const MOST_DESCRIPTORS: u64 = if cfg!(target_os = "linux") { 1 << 20 } else { 10_240 };

/// The name that starts this program from `PATH`.
pub fn command_name(program: &Path) -> Option<String> {
    Some(program.file_name()?.to_str()?.into())
}

pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// Every program in `PATH` that this name could start, in order.
pub fn find_programs(name: &OsStr, env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let found = which::which_in_all(name.to_owned(), env.get("PATH").map(OsString::from), ".");
    found.into_iter().flatten()
}

pub fn command(program: &Path, args: &[OsString], _env: &Environment) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// Go programs raise this limit for themselves, and tfbrace serves as many aliases as the CLI does.
pub fn raise_descriptor_limit() {
    let first = *FIRST_DESCRIPTOR_LIMIT.get_or_init(|| process::getrlimit(Resource::Nofile));
    let wanted = first.maximum.unwrap_or(u64::MAX).min(MOST_DESCRIPTORS);
    let current = first.current.map(|current| current.max(wanted));
    let _ = process::setrlimit(Resource::Nofile, Rlimit { current, ..first });
}

pub fn descriptor_limit() -> u64 {
    process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The command gets the limits that tfbrace was started with.
pub fn with_first_limits(command: &mut Command) {
    if let Some(&first) = FIRST_DESCRIPTOR_LIMIT.get() {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(process::setrlimit(Resource::Nofile, first)?)) };
    }
}

/// Starts the command in the process group of this leader, or else in a new one.
pub fn in_group(command: &mut Command, leader: Option<u32>) {
    command.process_group(leader.map_or(0, u32::cast_signed));
}

/// A program that echoes its input when it is started under the probe's name, and whose process
/// does not get tfbrace's name. Only Linux can start tfbrace itself so.
pub fn probe_program() -> io::Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe" } else { "/bin/cat" }.into())
}

pub fn rename(command: &mut Command, name: impl AsRef<OsStr>) {
    command.arg0(name);
}

/// Has the kernel signal the command when the thread that starts it ends, however it ends.
#[cfg(target_os = "linux")]
pub fn tie_to_this_process(command: &mut Command, signal: Signal) {
    let parent = process::getpid();
    let tie = move || {
        process::set_parent_process_death_signal(Some(super::signals::native(signal)))?;
        match process::getppid() {
            Some(pid) if pid == parent => Ok(()),
            _ => Err(rustix::io::Errno::SRCH.into()),
        }
    };
    // SAFETY: between fork and exec, `tie` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) };
}

/// A `Tie` does it, once the child has started.
#[cfg(not(target_os = "linux"))]
pub fn tie_to_this_process(_command: &mut Command, _signal: Signal) {}

/// The C library would hand a program for another machine to `sh`, as a script. This must be the
/// last thing done to a command, which has no arguments and inherits no variables.
pub fn without_shell_fallback(command: &mut Command) -> io::Result<()> {
    let program = CString::new(command.get_program().as_bytes())?;
    let variables = (command.get_envs())
        .filter_map(|(name, value)| Some([name.as_bytes(), value?.as_bytes()].join(&b'=')))
        .map(CString::new)
        .collect::<Result<Vec<_>, _>>()?;
    let addresses = variables.iter().map(|variable| variable.as_ptr().expose_provenance());
    let addresses: Vec<usize> = addresses.chain([0]).collect();
    let exec = move || {
        let _owner = &variables;
        let arguments = [program.as_ptr(), std::ptr::null()];
        let environment = addresses.as_ptr().cast::<*const c_char>();
        // SAFETY: both arrays end in a null pointer, and point to strings that the closure owns.
        unsafe { libc::execve(program.as_ptr(), arguments.as_ptr(), environment) };
        Err(io::Error::last_os_error())
    };
    // SAFETY: `exec` makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(exec) };
    Ok(())
}
