//! The processes under one filter: the provider, and whatever it has started.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::listener::Question;
use crate::platform::procfs;
use crate::provider::seal::unsealable::Unsealable;

/// Each is known from its first question, which at the latest is its `exec`.
#[derive(Default)]
pub struct Members {
    /// The descriptor goes on naming the process if its ID is used again.
    processes: BTreeMap<u32, OwnedFd>,
    threads: HashSet<u32>,
    /// Those that have asked to map memory which others can see them write.
    sharers: HashSet<u32>,
    /// Why one of them is not in `processes`.
    missed: Option<String>,
}

impl Members {
    pub fn note(&mut self, question: &Question) {
        let is_sharing = shares_memory(question);
        if (self.threads.insert(question.thread) || is_sharing)
            && let Err(error) = self.add(question.thread, is_sharing)
            && !procfs::has_gone(&error)
        {
            self.missed = Some(error.to_string());
        }
    }

    fn add(&mut self, thread: u32, is_sharing: bool) -> io::Result<()> {
        let pid = procfs::process_of(thread)?;
        self.sharers.extend(is_sharing.then_some(pid));
        self.processes.retain(|_, process| is_running(process));
        // The thread of tfbrace's that starts the provider is under the filter too.
        if pid != std::process::id() && !self.processes.contains_key(&pid) {
            let id = Pid::from_raw(pid.cast_signed()).ok_or(io::ErrorKind::NotFound)?;
            self.processes.insert(pid, pidfd_open(id, PidfdFlags::empty())?);
        }
        Ok(())
    }

    /// Those that are still running, if none of them can change a file without a system call.
    pub fn checked(&self) -> Result<Vec<u32>, Unsealable> {
        if let Some(error) = &self.missed {
            return Err(Unsealable::Unreadable(error.clone()));
        }
        let running = self.processes.iter().filter(|(_, process)| is_running(process));
        let running: Vec<_> = running.map(|(pid, _)| *pid).collect();
        // A sharer's call may not have run yet. Any other may have inherited a sharer's mapping.
        let may_share = |pid: &u32| self.sharers.contains(pid) || has_shared_mapping(*pid);
        match !self.sharers.is_empty() && running.iter().any(may_share) {
            true => Err(Unsealable::SharedMemory),
            false => Ok(running),
        }
    }

    pub fn kill_all(&self) {
        self.processes.values().for_each(|it| _ = pidfd_send_signal(it, Signal::KILL));
    }
}

/// Of the calls to `mmap`, the filter asks only about shared mappings. One of a file that is open
/// for writing can be made writable later.
fn shares_memory(Question { thread, call, arguments, .. }: &Question) -> bool {
    let [.., flags, descriptor, _] = arguments.map(|argument| argument as i32);
    let is_read_only = || procfs::is_read_only(*thread, descriptor).is_ok_and(|it| it);
    *call == libc::SYS_shmat
        || *call == libc::SYS_mmap && flags & libc::MAP_ANONYMOUS == 0 && !is_read_only()
}

/// The kernel sets `sh` only on a mapping that is, or can become, writable.
fn has_shared_mapping(pid: u32) -> bool {
    let is_shared = |line: &str| line.starts_with("VmFlags:") && line.contains(" sh");
    match fs::read(format!("/proc/{pid}/smaps")) {
        Ok(maps) => String::from_utf8_lossy(&maps).lines().any(is_shared),
        Err(error) => !procfs::has_gone(&error),
    }
}

fn is_running(process: &OwnedFd) -> bool {
    poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&Timespec::default())) != Ok(1)
}
