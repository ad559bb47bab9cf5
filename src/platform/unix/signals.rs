//! Catching and sending signals, and job control.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;

use rustix::process::{self, Pid};
use tokio::signal::unix::{SignalKind, signal};

use crate::platform::Signal;

pub(super) fn native(signal: Signal) -> process::Signal {
    match signal {
        Signal::Interrupt => process::Signal::INT,
        Signal::Terminate => process::Signal::TERM,
        Signal::HangUp => process::Signal::HUP,
        Signal::Quit => process::Signal::QUIT,
        Signal::Kill => process::Signal::KILL,
        Signal::Pause => process::Signal::STOP,
        Signal::Resume => process::Signal::CONT,
        Signal::User1 => process::Signal::USR1,
        Signal::User2 => process::Signal::USR2,
        Signal::Alarm => process::Signal::ALARM,
        Signal::EnsureStopping => process::Signal::VTALARM,
    }
}

pub(super) fn native_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// A process that has ended already is no error.
pub fn send(pid: u32, signal: Signal) {
    let _ = native_pid(pid).map(|pid| process::kill_process(pid, native(signal)));
}

/// Does nothing unless that process leads a group.
pub fn send_to_group(leader: u32, signal: Signal) {
    send_native_to_group(leader, native(signal));
}

fn send_native_to_group(leader: u32, signal: process::Signal) {
    // To the kernel, group 1 means every process.
    let leader = native_pid(leader).filter(|pid| !pid.is_init());
    let _ = leader.map(|pid| process::kill_process_group(pid, signal));
}

pub fn is_in_group(pid: u32, leader: u32) -> bool {
    // A kernel thread is in group 0, which rustix cannot return.
    // SAFETY: the call takes and returns plain numbers.
    unsafe { libc::getpgid(pid.cast_signed()) == leader.cast_signed() }
}

pub fn leads_group() -> bool {
    is_in_group(std::process::id(), std::process::id())
}

/// Whether this process leads its group, and its `child` has since made one of its own in the same
/// session. Had the child been started in this one's place, that would have changed nothing.
pub fn has_split_off(child: u32) -> bool {
    leads_group()
        && is_in_group(child, child)
        // SAFETY: the calls take and return plain numbers.
        && unsafe { libc::getsid(child.cast_signed()) == libc::getsid(0) }
}

/// While SIGCHLD is ignored, the kernel throws away the exit status of every child.
pub fn keep_exit_statuses() {
    // SAFETY: restoring a signal's default action touches no memory of ours.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

pub struct Signals(Vec<(Signal, tokio::signal::unix::Signal)>);

impl Signals {
    /// From now on these signals are only reported. A hang-up that is ignored, as under `nohup`,
    /// stays so. The CLIs catch the others even if they were ignored.
    pub fn catch(wanted: &[Signal]) -> io::Result<Self> {
        let caught = wanted
            .iter()
            .filter(|wanted| !(**wanted == Signal::HangUp && is_ignored(libc::SIGHUP)))
            .map(|&wanted| Ok((wanted, signal(SignalKind::from_raw(native(wanted).as_raw()))?)));
        let caught: Vec<_> = caught.collect::<io::Result<_>>()?;
        // Go does this too, for a parent that starts it with signals blocked.
        caught.iter().for_each(|(signal, _)| mask(libc::SIG_UNBLOCK, native(*signal).as_raw()));
        Ok(Self(caught))
    }

    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let mut streams = self.0.iter_mut();
            let arrived =
                streams.find_map(|(name, s)| s.poll_recv(context).is_ready().then_some(*name));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// Changes whether this thread blocks one signal: `how` is `SIG_BLOCK` or `SIG_UNBLOCK`.
pub(super) fn mask(how: libc::c_int, signal: libc::c_int) {
    // SAFETY: all zeroes are a valid signal set, which outlives the calls.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}

/// The leaders of the groups that are suspended with this process: a server, and a command.
static SUSPENDED_TOO: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// While this lives, Ctrl-Z and `fg` also reach the group that a child leads, or comes to lead.
pub struct SuspendedTogether(&'static AtomicU32);

impl SuspendedTogether {
    pub fn with(child: u32) -> Option<Self> {
        if is_ignored(libc::SIGTSTP) {
            return None;
        }
        let place = SUSPENDED_TOO.iter().find(|place| place.load(Ordering::SeqCst) == 0)?;
        place.store(child, Ordering::SeqCst);
        catch_ctrl_z();
        Some(Self(place))
    }
}

impl Drop for SuspendedTogether {
    fn drop(&mut self) {
        self.0.store(0, Ordering::SeqCst);
    }
}

fn catch_ctrl_z() {
    // SAFETY: the handler only loads atomics and makes calls that are safe in a signal handler.
    unsafe { libc::signal(libc::SIGTSTP, suspend as *const () as libc::sighandler_t) };
}

/// This is done in the handler, because a task might get to it only after the `fg`.
extern "C" fn suspend(_: libc::c_int) {
    let tell_groups = |signal| {
        for leader in &SUSPENDED_TOO {
            send_native_to_group(leader.load(Ordering::SeqCst), signal);
        }
    };
    tell_groups(process::Signal::TSTP);
    // SAFETY: restoring a signal's default action and raising it touch no memory of ours.
    unsafe {
        libc::signal(libc::SIGTSTP, libc::SIG_DFL);
        libc::raise(libc::SIGTSTP);
    }
    // The process stops here, unless there is no shell to resume it.
    mask(libc::SIG_UNBLOCK, libc::SIGTSTP);
    catch_ctrl_z();
    tell_groups(process::Signal::CONT);
}
