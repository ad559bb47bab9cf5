//! The few calls, besides those that the filter passes, that a sealed process may make.
//!
//! A descriptor is judged by what it leads to, at each write. No call here can make one that leads
//! out, so the verdict still holds when the write runs.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::*;

use super::listener::{Answer, Question};
use super::outlets::Outlets;

/// With which containment's stub forks the copy that prints a trace. The copy is sealed too.
const REPORTER: c_int = CLONE_PARENT | SIGCHLD;
const CHANGES_A_FILE: c_int = O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & !O_DIRECTORY);
/// `/dev/null`, `/dev/zero`, `/dev/random` and `/dev/urandom`.
const HARMLESS_DEVICES: [(u32, u32); 4] = [(1, 3), (1, 5), (1, 8), (1, 9)];
/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

#[allow(non_upper_case_globals, reason = "the kernel's names")]
pub fn judge(question: &Question, outlets: &Outlets) -> Answer {
    let Question { thread, call, arguments, .. } = *question;
    let [first, second, third, ..] = arguments.map(|argument| argument as c_int);
    let is_harmless = match call {
        SYS_write | SYS_writev | SYS_sendto | SYS_dup3 => outlets.include(thread, first),
        SYS_openat => only_reads(thread, first, arguments[1], third),
        #[cfg(target_arch = "x86_64")]
        SYS_dup2 => outlets.include(thread, first),
        #[cfg(target_arch = "x86_64")]
        SYS_open => only_reads(thread, AT_FDCWD, arguments[0], second),
        SYS_clone => first & CLONE_THREAD != 0 || first == REPORTER,
        // Only to its own process.
        SYS_kill | SYS_tgkill => Path::new(&format!("/proc/{first}/task/{thread}")).exists(),
        SYS_fcntl => [F_GETFD, F_SETFD, F_GETFL, F_SETFL].contains(&second),
        SYS_ioctl => [TCGETS as c_int, TIOCGWINSZ as c_int].contains(&second),
        // With no new limit, it only reads.
        SYS_prlimit64 => arguments[2] == 0,
        // It would hide the process's descriptors from tfbrace. Its core is limited already.
        SYS_prctl if first == PR_SET_DUMPABLE => return Answer::Skip,
        SYS_prctl if first == PR_SET_PDEATHSIG => second == SIGKILL,
        SYS_prctl => [PR_SET_VMA, PR_SET_NAME, PR_GET_NAME].contains(&first),
        // The C library tries for guard pages, and makes do without.
        SYS_madvise => return Answer::Fail(EINVAL),
        _ => false,
    };
    if is_harmless { Answer::Run } else { Answer::Refuse }
}

/// Merely opening a named pipe or a device can set something off.
fn only_reads(thread: u32, folder: c_int, name: u64, flags: c_int) -> bool {
    let Some(name) = text_at(thread, name).filter(|_| flags & CHANGES_A_FILE == 0) else {
        return false;
    };
    let start = match folder {
        _ if name.starts_with(b"/") => "root".into(),
        AT_FDCWD => "cwd".into(),
        _ => format!("fd/{folder}"),
    };
    let path = [format!("/proc/{thread}/{start}/").as_bytes(), &name].concat();
    let path = Path::new(OsStr::from_bytes(&path));
    match fs::metadata(path) {
        _ if names_a_descriptor(path) => false,
        Ok(found) if found.file_type().is_char_device() => {
            HARMLESS_DEVICES.contains(&(major(found.rdev()), minor(found.rdev())))
        }
        Ok(found) => found.is_file() || found.is_dir(),
        // The kernel will say the same.
        Err(error) => matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
        ),
    }
}

/// As `/dev/stdin` and `/dev/fd/3` do. To tfbrace, such a path leads to one of its own.
fn names_a_descriptor(path: &Path) -> bool {
    let folder = |path: &Path| path.parent()?.canonicalize().ok();
    let next = |path: &PathBuf| Some(folder(path)?.join(path.read_link().ok()?));
    let links = std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS);
    links.filter_map(|path| folder(&path)).any(|it| it.starts_with("/proc") && it.ends_with("fd"))
}

pub fn text_at(thread: u32, address: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; PATH_MAX as usize];
    let size = File::open(format!("/proc/{thread}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
    bytes.truncate(memchr::memchr(0, &bytes[..size])?);
    Some(bytes)
}
