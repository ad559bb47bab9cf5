//! Finds, in a provider's file, each place that containment reads or writes.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::{Unarmed, only, processor};
use crate::golang::{Executable, Image, Region};

const GRPC: &str = "google.golang.org/grpc.";

/// The functions in which `sync` sleeps for a lock. `WaitGroup` and `Cond` have others.
const LOCK_WAITS: [&str; 3] = [
    "sync.runtime_SemacquireMutex",
    "sync.runtime_SemacquireRWMutex",
    "internal/sync.runtime_SemacquireMutex",
];

/// Once this many functions in a row are not gRPC's, its package is behind us. The rest of the
/// table, which is most of it in a large provider, is never read.
const PACKAGE_GAP: usize = 500;

/// The stub has room for this many. No release of gRPC has more than two.
pub const HANDLER_ENTRIES: usize = 3;

/// Addresses are as linked: a position-independent binary is loaded elsewhere.
pub struct Landmarks<'a> {
    pub entry: u64,
    /// The call from `gopanic` to `fatalpanic`, reached once no deferred function has recovered.
    pub call: Region<'a>,
    /// Room for the stub in `runtime.check`, a self-test that runs once, before `main`.
    pub room: Region<'a>,
    pub fatalpanic: u64,
    pub chanrecv1: u64,
    pub runtime_main: u64,
    /// The functions with which gRPC starts the goroutine of a call. Spare places repeat one.
    pub handler_entries: [u64; HANDLER_ENTRIES],
    /// Where the thread keeps its goroutine, in builds that have no register for it. Else zero.
    pub goroutine_tls: i64,
    /// `runtime.runningPanicDefers`, which is zero unless some panic has not been recovered.
    pub panic_count: u64,
    /// `runtime.allgs`, the slice of all goroutines.
    pub all_goroutines: u64,
    /// The offset of `recovered` in a panic's record.
    pub recovered_offset: u64,
    pub lock_waits: Vec<Range<u64>>,
}

impl<'a> Landmarks<'a> {
    pub fn find(file: &'a Executable) -> Result<Self, Unarmed> {
        let is_native = |it: &Image| it.is_elf() && it.architecture() == processor::ARCHITECTURE;
        let executable = file.image().filter(is_native).ok_or(Unarmed::ForeignFormat)?;
        let code = Code::read(&executable)?;
        let gopanic = code.runtime("runtime.gopanic")?;
        let fatalpanic = code.runtime("runtime.fatalpanic")?.address;
        let runtime_main = code.runtime("runtime.main")?;
        let variables = |function: Region, section: &'static str| {
            let extent = executable.extent(section).ok_or(Unarmed::Unrecognised(section))?;
            let used = processor::data_addresses(function).filter(|at| extent.contains(at));
            Ok::<BTreeSet<u64>, Unarmed>(used.collect())
        };

        let mut shared = variables(gopanic, ".noptrbss")?;
        for user in [code.runtime("runtime.fatalpanic.func1")?, runtime_main] {
            shared = &shared & &variables(user, ".noptrbss")?;
        }
        // Appending uses all three words of a slice, and `allgadd` appends to one only.
        let appended = variables(code.runtime("runtime.allgadd")?, ".bss")?;
        let is_slice = |at: &u64| [8, 16].iter().all(|n| appended.contains(&at.wrapping_add(*n)));

        let call = only(calls_to(gopanic, fatalpanic), "the call to fatalpanic")?;
        let check = code.runtime("runtime.check")?;
        let start_of = |region: Region<'a>, address: u64, size: usize| {
            region.slice(address..address.checked_add(size as u64)?)
        };
        Ok(Self {
            entry: executable.entry(),
            call: start_of(gopanic, call, processor::CALL_SIZE)
                .ok_or(Unarmed::Unrecognised("the call to fatalpanic"))?,
            room: start_of(check, check.address, super::patch::stub_size())
                .ok_or(Unarmed::Unrecognised("room for the stub"))?,
            fatalpanic,
            chanrecv1: code.runtime("runtime.chanrecv1")?.address,
            runtime_main: runtime_main.address,
            handler_entries: code.handler_entries()?,
            goroutine_tls: processor::goroutine_tls(gopanic)
                .ok_or(Unarmed::Unrecognised("the current goroutine"))?,
            panic_count: only(shared, "runtime.runningPanicDefers")?,
            all_goroutines: only(appended.iter().copied().filter(is_slice), "runtime.allgs")?,
            recovered_offset: only(
                processor::flags_set(code.runtime("runtime.gorecover")?),
                "the flag that recover sets",
            )?,
            lock_waits: code.lock_waits,
        })
    }
}

fn calls_to(caller: Region, callee: u64) -> impl Iterator<Item = u64> {
    processor::calls(caller).filter(move |&(_, target)| target == callee).map(|(site, _)| site)
}

/// The machine code of the runtime and of gRPC's server.
#[derive(Default)]
struct Code<'a> {
    runtime: HashMap<&'a [u8], Region<'a>>,
    lock_waits: Vec<Range<u64>>,
    handle_stream: Option<u64>,
    serve_streams_closures: Vec<Region<'a>>,
}

impl<'a> Code<'a> {
    fn read(executable: &Image<'a>) -> Result<Self, Unarmed> {
        let table = executable.functions().ok_or_else(|| match executable.extent(".noptrbss") {
            Some(_) => Unarmed::Unrecognised("a function table of a known layout"),
            None => Unarmed::NotGo,
        })?;
        let text = executable.section(".text").ok_or(Unarmed::Unrecognised(".text"))?;
        let grpc = memchr::memmem::Finder::new(GRPC);
        let mut code = Self::default();
        let mut last_of_grpc = 0;
        for (n, function) in table.iter().enumerate() {
            if code.handle_stream.is_some() && n > last_of_grpc + PACKAGE_GAP {
                break;
            }
            let Some(body) = text.slice(function.addresses.clone()) else { continue };
            if function.name.starts_with(b"runtime.") {
                // An ABI wrapper has the name of the function that it wraps, and is shorter.
                let known = code.runtime.entry(function.name).or_insert(body);
                if body.bytes.len() > known.bytes.len() {
                    *known = body;
                }
            } else if LOCK_WAITS.iter().any(|wait| function.name.starts_with(wait.as_bytes())) {
                code.lock_waits.push(function.addresses);
            } else if let Some(at) = grpc.find(function.name)
                && (at == 0 || function.name[..at].ends_with(b"/vendor/"))
            {
                last_of_grpc = n;
                let name = &function.name[at + GRPC.len()..];
                if name == b"(*Server).handleStream" {
                    code.handle_stream.get_or_insert(body.address);
                } else if name.starts_with(b"(*Server).serveStreams.func") {
                    code.serve_streams_closures.push(body);
                }
            }
        }
        Ok(code)
    }

    fn runtime(&self, name: &'static str) -> Result<Region<'a>, Unarmed> {
        self.runtime.get(name.as_bytes()).copied().ok_or(Unarmed::Unrecognised(name))
    }

    fn handler_entries(&self) -> Result<[u64; HANDLER_ENTRIES], Unarmed> {
        let handle_stream = self.handle_stream.ok_or(Unarmed::Unrecognised("a gRPC server"))?;
        let callers: Vec<u64> = (self.serve_streams_closures.iter())
            .filter(|closure| calls_to(**closure, handle_stream).next().is_some())
            .map(|closure| closure.address)
            .collect();
        if !(1..=HANDLER_ENTRIES).contains(&callers.len()) {
            return Err(Unarmed::Unrecognised("the start of gRPC's handlers"));
        }
        Ok(std::array::from_fn(|n| callers[n % callers.len()]))
    }
}
