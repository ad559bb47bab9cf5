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

/// Whoever reads this process's output no longer has to wait for its end.
pub fn release_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}
