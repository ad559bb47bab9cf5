//! The seccomp filter: which system calls pass without a question.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;

/// These act only on the calling process, or only read.
#[rustfmt::skip]
const FREE: &[c_long] = &[
    // Memory. Nothing is mapped shared and writable once the seal is closed.
    SYS_brk, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_mincore, SYS_membarrier,
    // Threads.
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_getcpu, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid,
    // Receiving signals.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigtimedwait, SYS_rt_sigsuspend,
    SYS_sigaltstack, SYS_restart_syscall,
    // Time.
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday,
    // Polling.
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_ppoll, SYS_pselect6,
    SYS_eventfd2,
    // Descriptors that are open already. A failed `accept` would end the plugin's own server.
    SYS_read, SYS_readv, SYS_pread64, SYS_recvfrom, SYS_lseek, SYS_getdents64, SYS_close,
    SYS_accept4, SYS_getsockname, SYS_getpeername,
    // Facts about files.
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_readlinkat, SYS_faccessat,
    SYS_faccessat2, SYS_getcwd,
    // Facts about the process and the machine.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getgroups, SYS_getrusage, SYS_uname, SYS_sysinfo, SYS_getrandom,
];

/// Older forms of the same, which arm64 never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const FREE_HERE: &[c_long] = &[
    SYS_arch_prctl, SYS_time, SYS_epoll_wait, SYS_poll, SYS_select, SYS_stat, SYS_lstat,
    SYS_readlink, SYS_access, SYS_getrlimit,
];
#[cfg(target_arch = "aarch64")]
const FREE_HERE: &[c_long] = &[];

/// A call, one of its arguments, and the bits that must be clear there for it to pass.
const FREE_UNLESS: [(c_long, usize, u32); 2] = [
    (SYS_mmap, 3, MAP_SHARED as u32),
    // The higher kinds of advice include poisoning a page of the machine's memory.
    (SYS_madvise, 2, !31),
];

/// These fail from the start, as on an older kernel. A ring or a queue that `Configure` had set up
/// would work without system calls, and `clone3` keeps its flags where no filter can read them.
const ABSENT: [c_long; 3] = [SYS_io_uring_setup, SYS_io_setup, SYS_clone3];

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`. Another ABI numbers its calls differently.
const ABI: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// Marks a call of the x32 ABI, which has amd64's `ABI`.
const X32: u32 = 0x4000_0000;

/// Puts the calling thread, and all that it starts, under the filter. Returns the descriptor on
/// which the kernel asks.
pub fn install() -> io::Result<OwnedFd> {
    let mut code = program();
    let program = sock_fprog { len: code.len() as u16, filter: code.as_mut_ptr() };
    // SAFETY: the first call takes only numbers, and the second reads `program` and `code`, which
    // outlive it. It returns a new descriptor, which nothing else owns.
    unsafe {
        if prctl(PR_SET_NO_NEW_PRIVS, 1 as c_ulong, 0 as c_ulong, 0 as c_ulong, 0 as c_ulong) != 0 {
            return Err(io::Error::last_os_error());
        }
        let (mode, flags) = (SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER);
        match syscall(SYS_seccomp, mode, flags, &raw const program) {
            ..0 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as c_int)),
        }
    }
}

fn program() -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    // Skips `yes` or `no` steps.
    let jump = |test, k, yes, no| step(BPF_JMP | test | BPF_K, k, yes, no);
    let [pass, ask, absent] =
        [SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF, SECCOMP_RET_ERRNO | ENOSYS as u32]
            .map(|action| step(BPF_RET | BPF_K, action, 0, 0));

    let mut code = vec![load(offset_of!(seccomp_data, arch)), jump(BPF_JEQ, ABI, 1, 0), absent];
    code.extend([load(offset_of!(seccomp_data, nr)), jump(BPF_JGE, X32, 0, 1), absent]);
    for (calls, action) in [(FREE, pass), (FREE_HERE, pass), (&ABSENT, absent)] {
        code.extend(calls.iter().flat_map(|call| [jump(BPF_JEQ, *call as u32, 0, 1), action]));
    }
    for (call, argument, bits) in FREE_UNLESS {
        let low_half = load(offset_of!(seccomp_data, args) + 8 * argument);
        let (is_call, has_bits) = (jump(BPF_JEQ, call as u32, 0, 4), jump(BPF_JSET, bits, 0, 1));
        code.extend([is_call, low_half, has_bits, ask, pass]);
    }
    code.push(ask);
    code
}
