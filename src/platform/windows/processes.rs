//! Other processes, by their IDs.
//!
//! sysinfo would open every process with the right to read its memory, the system's store of
//! passwords included, which security software takes for an attack. So the list is made here.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::Arc;

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, FILETIME, HANDLE, WAIT_TIMEOUT,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, OpenProcess, PROCESS_ACCESS_RIGHTS, PROCESS_DUP_HANDLE,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::account::Account;
use super::win32::{check, own};

pub fn open(pid: u32, rights: PROCESS_ACCESS_RIGHTS) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes plain numbers, and returns a new handle.
    unsafe { own(OpenProcess(rights, 0, pid)) }
}

/// Windows gives an ID to a new process within moments, but not while a handle to the old one is
/// open. This one stays open, so the ID means the same process for as long as tfbrace runs.
pub fn hold(pid: u32) -> io::Result<Arc<OwnedHandle>> {
    static HELD: Mutex<BTreeMap<u32, Arc<OwnedHandle>>> = Mutex::new(BTreeMap::new());
    let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
    Ok(match HELD.lock().entry(pid) {
        Entry::Occupied(held) => held.get().clone(),
        Entry::Vacant(place) => place.insert(open(pid, rights)?.into()).clone(),
    })
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: the handle is open.
    hold(pid).is_ok_and(|it| unsafe { WaitForSingleObject(it.as_raw_handle(), 0) } == WAIT_TIMEOUT)
}

/// In steps of 100 ns since 1601.
pub fn start_time(process: &OwnedHandle) -> io::Result<u64> {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and the four times outlive the call.
    check(unsafe {
        GetProcessTimes(process.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)
    })?;
    Ok(u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime))
}

pub fn parent_of(pid: u32) -> Option<u32> {
    parents().ok()?.remove(&pid)
}

/// Gives the parent a copy of a handle, which it knows nothing of and so keeps until it ends.
pub fn share_with_parent(handle: HANDLE) -> io::Result<()> {
    let own_id = std::process::id();
    let parent = parent_of(own_id).ok_or(io::ErrorKind::NotFound)?;
    let parent = open(parent, PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION)?;
    // Its ID may have gone to another process.
    if start_time(&parent)? > start_time(&*hold(own_id)?)? {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (parent, mut copy) = (parent.as_raw_handle(), std::ptr::null_mut());
    // SAFETY: both processes' handles are open, and the call changes nothing in this one.
    check(unsafe {
        DuplicateHandle(GetCurrentProcess(), handle, parent, &mut copy, 0, 0, DUPLICATE_SAME_ACCESS)
    })
}

/// This user's processes that are younger than this one, and are not its children.
pub fn younger_processes() -> Option<Vec<u32>> {
    let (own_id, own_account) = (std::process::id(), Account::own().ok()?);
    let since = start_time(&*hold(own_id).ok()?).ok()?;
    let is_wanted = |pid: &u32| {
        open(*pid, PROCESS_QUERY_LIMITED_INFORMATION).is_ok_and(|process| {
            start_time(&process).is_ok_and(|time| time >= since)
                && Account::of(&process).is_ok_and(|account| account.user == own_account.user)
        })
    };
    let others = parents().ok()?.into_iter().filter(|(_, parent)| *parent != own_id);
    Some(others.map(|(pid, _)| pid).filter(is_wanted).collect())
}

/// The ID of each process's parent.
fn parents() -> io::Result<BTreeMap<u32, u32>> {
    // SAFETY: the call takes plain numbers, and returns a new handle.
    let list = unsafe { own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) }?;
    let mut entry =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut parents = BTreeMap::new();
    loop {
        let read = if parents.is_empty() { Process32FirstW } else { Process32NextW };
        // SAFETY: the handle is open, and the entry states its own size.
        if unsafe { read(list.as_raw_handle(), &mut entry) } == 0 {
            return Ok(parents);
        }
        parents.insert(entry.th32ProcessID, entry.th32ParentProcessID);
    }
}
