//! The only code that writes to the child: the stub, and then the call that leads to it.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Instant;

use super::goroutines::Goroutines;
use super::landmarks::{HANDLER_ENTRIES, Landmarks};
use super::memory::Memory;
use super::{Unarmed, processor, procfs, refused};
use crate::golang::Region;

/// What the stub must know. It follows the stub's code, which reads it by these offsets.
#[repr(C)]
pub struct Parameters {
    pub fatalpanic: u64,
    pub chanrecv1: u64,
    pub panic_count: u64,
    pub goroutine_tls: i64,
    /// The offset, in a goroutine's record, of the function with which it started.
    pub start_offset: u64,
    pub handler_entries: [u64; HANDLER_ENTRIES],
    pub socket: u64,
    pub socket_device: u64,
    pub socket_inode: u64,
    pub tfbrace_pid: u64,
}

impl Parameters {
    fn as_bytes(&self) -> &[u8] {
        // SAFETY: the struct is `repr(C)` and all 8-byte integers, so it has no padding.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

/// The reporter becomes a child of tfbrace, which can then kill and reap it.
pub const CLONE_FLAGS: i32 = libc::CLONE_PARENT | libc::SIGCHLD;

/// What the stub stores in Go's count of panics when it lets the process die. `fatalpanic` would
/// otherwise take the count back to zero, and the gate would open while the trace is printed.
pub const DYING: u32 = 1 << 30;

pub fn stub_size() -> usize {
    processor::stub().len() + size_of::<Parameters>()
}

pub fn apply(pid: u32, socket: &OwnedFd) -> Result<(Memory, Goroutines), Unarmed> {
    let started = Instant::now();
    let file = super::open(Path::new(&format!("/proc/{pid}/exe")))?;
    let landmarks = Landmarks::find(&file)?;

    let identity = rustix::fs::fstat(socket).map_err(refused("inspect the socket"))?;
    let inherited = rustix::fs::stat(format!("/proc/{pid}/fd/{}", socket.as_raw_fd()));
    if !inherited.is_ok_and(|theirs| theirs.st_ino == identity.st_ino)
        || procfs::stat(pid).is_none_or(|stat| stat.parent != std::process::id())
    {
        return Err(Unarmed::NotAttached);
    }

    let entry = procfs::entry_point(pid).map_err(refused("read the child's load address"))?;
    let bias = entry.wrapping_sub(landmarks.entry);
    let loaded = |address: u64| address.wrapping_add(bias);
    let memory = Memory::open(pid).map_err(refused("open the child's memory"))?;
    let goroutines = Goroutines::locate(&memory, &landmarks, loaded)?;

    let parameters = Parameters {
        fatalpanic: loaded(landmarks.fatalpanic),
        chanrecv1: loaded(landmarks.chanrecv1),
        panic_count: loaded(landmarks.panic_count),
        goroutine_tls: landmarks.goroutine_tls,
        start_offset: goroutines.start_offset,
        handler_entries: landmarks.handler_entries.map(loaded),
        socket: socket.as_raw_fd() as u64,
        socket_device: identity.st_dev,
        socket_inode: identity.st_ino,
        tfbrace_pid: std::process::id().into(),
    };
    let stub = [processor::stub(), parameters.as_bytes()].concat();
    let call = processor::call(landmarks.call.address, landmarks.room.address)
        .ok_or(Unarmed::Unrecognised("room within reach of the call"))?;
    let [room, site] = [landmarks.room, landmarks.call]
        .map(|region| Region { address: loaded(region.address), ..region });
    replace(&memory, &[(room, &stub), (site, &call)])?;
    tracing::debug!(
        pid,
        "armed in {:.1?}: wrote {} bytes at {:#x} and {} at {:#x}",
        started.elapsed(),
        stub.len(),
        room.address,
        call.len(),
        site.address
    );
    Ok((memory, goroutines))
}

/// Makes every edit, in order, or none.
fn replace(memory: &Memory, edits: &[(Region, &[u8])]) -> Result<(), Unarmed> {
    let expect = |address: u64, bytes: &[u8]| {
        let found =
            memory.read(address, bytes.len()).map_err(refused("read the child's memory"))?;
        if found == bytes { Ok(()) } else { Err(Unarmed::Altered) }
    };
    // A debugger's breakpoint or a probe may be there already.
    edits.iter().try_for_each(|(old, _)| expect(old.address, old.bytes))?;
    let outcome = edits.iter().try_for_each(|(old, new)| {
        memory.write(old.address, new).map_err(refused("write to the child's memory"))?;
        expect(old.address, new)
    });
    if outcome.is_err() {
        for (old, _) in edits.iter().rev() {
            // Where this fails, the first write failed too.
            let _ = memory.write(old.address, old.bytes);
        }
    }
    outcome
}
