//! What a provider that is sealed from its start may do before its handshake: be started, perhaps
//! by a script, and listen on a socket in its own scratch folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use libc::*;

use super::listener::{Answer, Question};
use super::outlets::Outlets;
use super::policy::{self, text_at};
use crate::platform::procfs;

/// In a `sockaddr_un`.
const PATH_OFFSET: u64 = 2;

#[allow(non_upper_case_globals, reason = "the kernel's names")]
pub fn judge(question: &Question, scratch: &Path) -> Answer {
    let Question { thread, call, arguments, .. } = *question;
    let [first, second, ..] = arguments.map(|argument| argument as c_int);
    let is_in_scratch = |address| text_at(thread, address).is_some_and(|it| is_in(&it, scratch));
    let is_needed = match call {
        // It inherits no descriptor that leads out, and nothing here opens one.
        SYS_write | SYS_writev | SYS_dup | SYS_dup3 | SYS_pipe2 | SYS_socketpair => true,
        SYS_clone | SYS_execve | SYS_chdir | SYS_setsockopt | SYS_getsockopt | SYS_listen => true,
        SYS_getpgid | SYS_umask => true,
        SYS_fcntl => [F_DUPFD, F_DUPFD_CLOEXEC].contains(&second),
        SYS_prlimit64 => first == 0,
        SYS_socket => first == AF_UNIX,
        SYS_bind => is_in_scratch(arguments[1].wrapping_add(PATH_OFFSET)),
        SYS_openat => {
            is_in_scratch(arguments[1])
                || text_at(thread, arguments[1]).is_some_and(|it| it == b"/dev/null")
        }
        SYS_unlinkat | SYS_mkdirat => is_in_scratch(arguments[1]),
        #[cfg(target_arch = "x86_64")]
        SYS_dup2 | SYS_pipe | SYS_fork | SYS_vfork | SYS_getpgrp => true,
        _ => false,
    };
    match policy::judge(question, &Outlets::default()) {
        Answer::Refuse if is_needed || is_tfbrace(thread) => Answer::Run,
        answer => answer,
    }
}

fn is_in(name: &[u8], folder: &Path) -> bool {
    let below = Path::new(OsStr::from_bytes(name)).strip_prefix(folder);
    below.is_ok_and(|rest| rest.components().all(|part| matches!(part, Component::Normal(_))))
}

/// The thread that starts the provider, or its child before the `exec`.
fn is_tfbrace(thread: u32) -> bool {
    let own = procfs::program(std::process::id());
    procfs::program(thread).is_ok_and(|program| own.is_ok_and(|own| own == program))
}
