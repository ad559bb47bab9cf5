//! The terminal and the standard streams, for processes outside the foreground group.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use super::signals::{mask, native_pid};

/// Long enough to enter `read`, and short enough that Ctrl-C and prompts stay the CLI's.
const LOAN: Duration = Duration::from_millis(50);
const TERMINAL: &str = "/dev/tty";

pub fn has_terminal() -> bool {
    File::open(TERMINAL).is_ok()
}

/// Lets the group that `child` is in ask on the terminal, as for an MFA code. The kernel stops a
/// background group that tries. Each time, it is put in the foreground for a moment.
/// This runs until it is dropped, or the child has ended.
pub async fn share_terminal(child: u32) -> Option<()> {
    let (terminal, child) = (File::open(TERMINAL).ok()?, native_pid(child)?);
    let mut changes = signal(SignalKind::child()).ok()?;
    loop {
        let status =
            process::waitid(WaitId::Pid(child), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let stop = status.ok()?.and_then(|status| status.stopping_signal());
        if !matches!(stop, Some(libc::SIGTTIN | libc::SIGTTOU)) {
            changes.recv().await?;
            continue;
        }
        while tcgetpgrp(&terminal).ok()? != process::getpgrp() {
            // As the kernel would: the shell then shows that the job is waiting for the terminal.
            let _ = process::kill_current_process_group(Signal::TTIN);
            if tcgetpgrp(&terminal).ok()? != process::getpgrp() {
                sleep(LOAN / 5).await;
            }
        }
        let _loan = Loan::begin(&terminal, process::getpgid(Some(child)).ok()?);
        sleep(LOAN).await;
    }
}

struct Loan<'a> {
    terminal: &'a File,
    group: Pid,
}

impl<'a> Loan<'a> {
    fn begin(terminal: &'a File, group: Pid) -> Self {
        let _ = tcsetpgrp(terminal, group);
        let _ = process::kill_process_group(group, Signal::CONT);
        Self { terminal, group }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if tcgetpgrp(self.terminal) == Ok(self.group) {
            // From the background, this would stop tfbrace too unless SIGTTOU is blocked.
            mask(libc::SIG_BLOCK, libc::SIGTTOU);
            let _ = tcsetpgrp(self.terminal, process::getpgrp());
            mask(libc::SIG_UNBLOCK, libc::SIGTTOU);
        }
    }
}

/// Another process's stderr, if it is a pipe or a terminal, and else this process's terminal.
/// In a plain file, each writer would overwrite the other. Writing never blocks.
pub fn stderr_of(pid: u32) -> Option<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let open = |path: &str| File::options().write(true).custom_flags(flags).open(path).ok();
    let is_stream = |file: &File| {
        file.is_terminal() || file.metadata().is_ok_and(|about| about.file_type().is_fifo())
    };
    open(&format!("/proc/{pid}/fd/2")).filter(is_stream).or_else(|| open(TERMINAL))
}

/// Closes all that this process inherited, so that nobody waits for it to end its output or to
/// give up a lock.
pub fn release_inherited_files() -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = Vec::from_iter(names.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > libc::STDERR_FILENO) {
        // SAFETY: all that tfbrace opens is close-on-exec, so nothing here owns any other.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    release_stderr()
}

pub fn release_stderr() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?)
}
