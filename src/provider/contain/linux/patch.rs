//! The only code that changes the child's code: the stub, and then the branches that lead to it.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::addresses::RuntimeAddresses;
use super::assembly;
use super::pause::Pause;
use super::runtime::Runtime;
use super::stub::{Hook, Parameters};
use crate::golang::process::{Memory, processor};
use crate::golang::{Executable, Region};
use crate::platform::procfs;
use crate::provider::contain::unarmed::{Unarmed, refused};

/// Whether this binary has all that containment needs. Only arming a running child shows whether
/// the kernel allows the write.
pub fn check(executable: &Path) -> Result<(), Unarmed> {
    RuntimeAddresses::find(&open(executable)?).map(drop)
}

pub fn apply(pid: u32, socket: &OwnedFd) -> Result<Runtime, Unarmed> {
    let started = Instant::now();
    let file = open(&procfs::executable(pid))?;
    let addresses = RuntimeAddresses::find(&file)?;

    let identity = rustix::fs::fstat(socket).map_err(refused("inspect the socket"))?;
    let inherited = rustix::fs::stat(format!("/proc/{pid}/fd/{}", socket.as_raw_fd()));
    if !inherited.is_ok_and(|theirs| theirs.st_ino == identity.st_ino)
        || procfs::stat(pid).is_none_or(|stat| stat.parent != std::process::id())
    {
        return Err(Unarmed::NotAttached);
    }

    let entry = procfs::entry_point(pid).map_err(refused("read the child's load address"))?;
    let bias = entry.wrapping_sub(addresses.entry);
    let loaded = |address: u64| address.wrapping_add(bias);
    let memory = Arc::new(Memory::open(pid).map_err(refused("open the child's memory"))?);
    let runtime = Runtime::locate(pid, memory.clone(), &addresses, bias)?;

    let site = |hook| addresses.sites.iter().find(|site| site.hook == hook);
    let parameters = Parameters {
        targets: Hook::ALL.map(|hook| site(hook).map_or(0, |site| loaded(site.target))),
        chanrecv1: loaded(addresses.chanrecv1),
        panic_count: loaded(addresses.panic_count),
        goroutine_tls: addresses.goroutine_tls,
        socket: socket.as_raw_fd() as u64,
        socket_device: identity.st_dev,
        socket_inode: identity.st_ino,
        tfbrace_pid: std::process::id().into(),
    };
    let mut edits = vec![(addresses.room, [assembly::code(), parameters.as_bytes()].concat())];
    for site in &addresses.sites {
        let opcode = if site.hook == Hook::Exit { processor::JUMP } else { processor::CALL };
        let entry = addresses.room.address + site.hook.entry();
        let branch = processor::branch(opcode, site.code.address, entry)
            .ok_or(Unarmed::Unrecognised("room within reach of the call"))?;
        edits.push((site.code, branch.into()));
    }
    edits.iter_mut().for_each(|(old, _)| old.address = loaded(old.address));
    // No thread may run an instruction that is half written.
    let pause = Pause::begin(pid).map_err(refused("pause the child"))?;
    replace(&memory, &edits)?;
    drop(pause);
    for (old, new) in &edits {
        tracing::debug!(pid, "wrote {} bytes at {:#x}", new.len(), old.address);
    }
    tracing::debug!(pid, "armed in {:.1?}", started.elapsed());
    Ok(runtime)
}

fn open(file: &Path) -> Result<Executable, Unarmed> {
    Executable::open(file).map_err(refused("open the provider's binary"))
}

/// Makes every edit, in order, or none.
fn replace(memory: &Memory, edits: &[(Region, Vec<u8>)]) -> Result<(), Unarmed> {
    let expect = |address: u64, bytes: &[u8]| {
        let found =
            memory.read(address, bytes.len() as u64).map_err(refused("read the child's memory"))?;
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
