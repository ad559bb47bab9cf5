//! Job objects, through which the system ends a child when tfbrace ends, however that happens.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{PROCESS_SET_QUOTA, PROCESS_TERMINATE};

use super::processes;
use super::win32::{check, own};
use crate::platform::Signal;

/// If tfbrace ends while this lives, so does a child. Once it is dropped, what the child has left
/// running may stay, as it would under the CLI.
pub struct Tie(Option<Job>);

impl Tie {
    /// With `Kill`, all that the child starts ends too. Otherwise it ends alone, as if it had been
    /// the one that was killed: no signal can ask a single process to stop.
    pub fn new(child: u32, signal: Signal) -> Self {
        let breakaway = match signal {
            Signal::Kill => JOB_OBJECT_LIMIT_BREAKAWAY_OK,
            _ => JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
        };
        let job = Job::around(child, breakaway);
        Self(job.inspect_err(|error| tracing::warn!(child, %error, "no job object")).ok())
    }
}

pub fn kill_descendants(of: &Tie) {
    if let Some(job) = &of.0 {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(job.handle.as_raw_handle(), 1) };
    }
}

/// A process takes its tied children with it, and so only has to end itself. The console's events
/// have reached them all already.
pub fn send_to_group(leader: u32, signal: Signal) {
    if signal == Signal::Kill && leader == std::process::id() {
        std::process::exit(1);
    }
}

struct Job {
    handle: OwnedHandle,
    breakaway: JOB_OBJECT_LIMIT,
}

impl Job {
    fn around(child: u32, breakaway: JOB_OBJECT_LIMIT) -> io::Result<Self> {
        // SAFETY: neither argument is required, and the handle is new.
        let job = Self { handle: unsafe { own(CreateJobObjectW(null(), null())) }?, breakaway };
        job.limit(breakaway | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        let child = processes::open(child, PROCESS_SET_QUOTA | PROCESS_TERMINATE)?;
        // SAFETY: both handles are open.
        check(unsafe {
            AssignProcessToJobObject(job.handle.as_raw_handle(), child.as_raw_handle())
        })?;
        Ok(job)
    }

    fn limit(&self, flags: JOB_OBJECT_LIMIT) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (job, class) = (self.handle.as_raw_handle(), JobObjectExtendedLimitInformation);
        let size = size_of_val(&limits) as u32;
        // SAFETY: the handle is open, and the structure is the one that the class names.
        check(unsafe { SetInformationJobObject(job, class, (&raw const limits).cast(), size) })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.limit(self.breakaway);
    }
}
