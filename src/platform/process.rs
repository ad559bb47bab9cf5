//! What the system tells of other processes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::system;
#[cfg(windows)]
use super::system::{is_running, younger_processes};
use crate::environment::Environment;

/// A process shows no environment while it is in the middle of `exec`.
const EXEC_TIME: Duration = Duration::from_millis(5);
/// On a busy machine, new processes never stop coming.
const MOST_ROUNDS: usize = 4;

/// What is withheld is empty.
#[derive(Clone, Default)]
pub struct Process {
    pub executable: PathBuf,
    /// With the program's name.
    pub command: Vec<OsString>,
    pub dir: PathBuf,
    pub env: Environment,
}

impl Process {
    /// sysinfo would trim each variable, and a key's last line break is part of it.
    #[cfg(target_os = "linux")]
    pub fn inspect(pid: u32) -> Option<Self> {
        use std::os::unix::ffi::OsStringExt;
        let folder = PathBuf::from(format!("/proc/{pid}"));
        let link = |name| folder.join(name).read_link().unwrap_or_default();
        let list = |name| {
            let bytes = std::fs::read(folder.join(name)).unwrap_or_default();
            let entries = bytes.strip_suffix(&[0]).into_iter().flat_map(|it| it.split(|b| *b == 0));
            Vec::from_iter(entries.map(|entry| OsString::from_vec(entry.into())))
        };
        folder.exists().then(|| Self {
            executable: link("exe"),
            command: list("cmdline"),
            dir: link("cwd"),
            env: list("environ").iter().filter_map(|it| split_variable(it)).collect(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn inspect(pid: u32) -> Option<Self> {
        use sysinfo::UpdateKind::Always;
        let pid = Pid::from_u32(pid);
        let wanted = basics().with_exe(Always).with_cmd(Always).with_cwd(Always);
        let found = look(ProcessesToUpdate::Some(&[pid]), wanted.with_environ(Always));
        let process = found.process(pid)?;
        #[cfg(target_os = "macos")]
        let [command, variables] = system::started_with(pid.as_u32()).unwrap_or_default();
        #[cfg(not(target_os = "macos"))]
        let [command, variables] = [process.cmd(), process.environ()].map(<[_]>::to_vec);
        Some(Self {
            executable: process.exe().map(PathBuf::from).unwrap_or_default(),
            command,
            dir: process.cwd().map(PathBuf::from).unwrap_or_default(),
            env: variables.iter().filter_map(|it| split_variable(it)).collect(),
        })
    }

    pub fn arguments(&self) -> &[OsString] {
        self.command.get(1..).unwrap_or_default()
    }
}

/// Splits `NAME=value`, whatever its encoding. On Windows a name may start with `=`.
fn split_variable(entry: &OsStr) -> Option<(OsString, OsString)> {
    let (bytes, start) = (entry.as_encoded_bytes(), usize::from(cfg!(windows)));
    let at = start + bytes.get(start..)?.iter().position(|byte| *byte == b'=')?;
    // SAFETY: both parts come from an `OsStr`, and are cut next to an ASCII character.
    let part = |bytes| unsafe { OsStr::from_encoded_bytes_unchecked(bytes) }.to_owned();
    Some((part(&bytes[..at]), part(&bytes[at + 1..])))
}

/// False where `/proc` is missing, or belongs to another PID namespace.
pub fn can_inspect_processes() -> bool {
    let own = std::process::id().to_string();
    !cfg!(target_os = "linux") || std::fs::read_link("/proc/self").is_ok_and(|id| id == own)
}

/// A process that has exited is not running, even if nothing has reaped it.
#[cfg(unix)]
pub fn is_running(pid: u32) -> bool {
    let pid = Pid::from_u32(pid);
    let found = look(ProcessesToUpdate::Some(&[pid]), basics());
    found.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

/// Looks again after each `pause`.
pub async fn until_exit(pid: u32, pause: Duration) {
    while is_running(pid) {
        tokio::time::sleep(pause).await;
    }
}

/// Any one process whose environment is as wanted, among those that are younger than this one and
/// are not its children. Unlike a search by parent, it finds a daemon too.
pub fn find_by_environment(is_wanted: impl Fn(&Environment) -> bool) -> Option<u32> {
    let mut seen = BTreeSet::new();
    // A process may hand over to a child while it is being looked at, so the list is read again.
    for _ in 0..MOST_ROUNDS {
        let new = Vec::from_iter(younger_processes()?.into_iter().filter(|it| seen.insert(*it)));
        let mut has_missed_one = false;
        for pid in new {
            let mut process = Process::inspect(pid).unwrap_or_default();
            if process.env == Environment::default() && process.executable.is_absolute() {
                std::thread::sleep(EXEC_TIME);
                process = Process::inspect(pid).unwrap_or_default();
            }
            if is_wanted(&process.env) {
                return Some(pid);
            }
            has_missed_one |= process.env == Environment::default();
        }
        if !has_missed_one {
            break;
        }
    }
    None
}

/// Every command waits for this at its end, and sysinfo takes four times as long.
#[cfg(target_os = "linux")]
fn younger_processes() -> Option<Vec<u32>> {
    use super::procfs::{Stat, pids, stat};
    let own = std::process::id();
    let since = stat(own)?.started;
    let is_younger = |it: Stat| it.started >= since && it.parent != own;
    Some(pids().filter(|pid| stat(*pid).is_some_and(is_younger)).collect())
}

#[cfg(all(unix, not(target_os = "linux")))]
fn younger_processes() -> Option<Vec<u32>> {
    let (own, all) = (Pid::from_u32(std::process::id()), look(ProcessesToUpdate::All, basics()));
    let since = all.process(own)?.start_time();
    let younger = all.processes().values().filter(|it| it.start_time() >= since);
    Some(younger.filter(|it| it.parent() != Some(own)).map(|it| it.pid().as_u32()).collect())
}

/// Kills the children of a tied process, their children, and so on.
#[cfg(unix)]
pub fn kill_descendants(of: &system::Tie) {
    let all = look(ProcessesToUpdate::All, basics());
    let parent = |pid: &Pid| all.process(*pid)?.parent();
    for pid in all.processes().keys() {
        let mut line = std::iter::successors(parent(pid), parent).take(all.processes().len());
        if line.any(|pid| pid.as_u32() == of.child) {
            system::send(pid.as_u32(), super::Signal::Kill);
        }
    }
}

/// The members of a process group, other than its leader and the leader's children.
#[cfg(unix)]
pub fn grandchildren_in_group(leader: u32) -> Vec<u32> {
    let all = look(ProcessesToUpdate::All, basics());
    let others = all.processes().values().filter(|it| it.parent() != Some(Pid::from_u32(leader)));
    let ids = others.map(|process| process.pid().as_u32());
    ids.filter(|pid| *pid != leader && system::is_in_group(*pid, leader)).collect()
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn look(which: ProcessesToUpdate, wanted: ProcessRefreshKind) -> System {
    // sysinfo would raise the limit without noting what it was, and keep a file open per process.
    system::raise_descriptor_limit();
    sysinfo::set_open_files_limit(0);
    let mut found = System::new();
    found.refresh_processes_specifics(which, false, wanted);
    found
}
