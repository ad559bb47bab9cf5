//! Finds, in a provider's file, each place that containment reads or writes.

use std::collections::{BTreeSet, HashMap};

use super::assembly;
use super::stub::{Hook, Parameters};
use crate::golang::process::processor;
use crate::golang::{Executable, Image, Region};
use crate::provider::contain::unarmed::{Unarmed, only};

const GRPC: &str = "google.golang.org/grpc.";

/// Once this many functions in a row are not gRPC's, its package is behind us. The rest of the
/// table, which is most of it in a large provider, is never read.
const PACKAGE_GAP: usize = 500;

/// A branch in Go's runtime that is to lead to the stub.
pub struct Site<'a> {
    pub hook: Hook,
    pub code: Region<'a>,
    /// Where it led.
    pub target: u64,
}

/// Addresses are as linked: a position-independent binary is loaded elsewhere.
pub struct RuntimeAddresses<'a> {
    pub entry: u64,
    /// That of [`Hook::Panic`], and those of the other hooks that were found.
    pub sites: Vec<Site<'a>>,
    /// Room for the stub in `runtime.check`, a self-test that runs once, before `main`.
    pub room: Region<'a>,
    pub chanrecv1: u64,
    pub runtime_main: u64,
    /// The functions with which gRPC starts the goroutine of a call.
    pub handler_entries: Vec<u64>,
    /// Where the thread keeps its goroutine, in builds that have no register for it. Else zero.
    pub goroutine_tls: i64,
    /// Go has passed arguments so since 1.17 on amd64, and since 1.18 on arm64.
    pub passes_in_registers: bool,
    /// `runtime.runningPanicDefers`, which is zero unless some panic has not been recovered.
    pub panic_count: u64,
    /// `runtime.allgs`, the slice of all goroutines.
    pub all_goroutines: u64,
    /// The offset of `recovered` in a panic's record.
    pub recovered_offset: u64,
}

impl<'a> RuntimeAddresses<'a> {
    pub fn find(file: &'a Executable) -> Result<Self, Unarmed> {
        let is_native = |it: &Image| it.is_elf() && it.architecture() == processor::ARCHITECTURE;
        let executable = file.image().filter(is_native).ok_or(Unarmed::ForeignFormat)?;
        let code = Code::read(&executable)?;
        let gopanic = code.runtime("runtime.gopanic")?;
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

        let panic = code.call(Hook::Panic, "runtime.gopanic", &["runtime.fatalpanic"]);
        let others = [
            code.call(Hook::Close, "runtime.closechan", &["runtime.lock2", "runtime.lock"]),
            code.call(Hook::Signal, "runtime.dieFromSignal", &["runtime.unblocksig"]),
            code.exit.map(|code| Site { hook: Hook::Exit, code, target: 0 }),
        ];
        let panic = panic.ok_or(Unarmed::Unrecognised("the call to fatalpanic"))?;
        let size = assembly::code().len() + size_of::<Parameters>();
        let goroutine_tls = processor::goroutine_tls(gopanic)
            .ok_or(Unarmed::Unrecognised("the current goroutine"))?;
        let check = code.runtime("runtime.check")?;
        Ok(Self {
            entry: executable.entry(),
            sites: std::iter::once(panic).chain(others.into_iter().flatten()).collect(),
            room: part(check, check.address, size)
                .ok_or(Unarmed::Unrecognised("room for the stub"))?,
            chanrecv1: code.runtime("runtime.chanrecv1")?.address,
            runtime_main: runtime_main.address,
            handler_entries: code.handler_entries()?,
            goroutine_tls,
            passes_in_registers: match processor::HAS_LINK_REGISTER {
                true => executable.functions().is_some_and(|table| table.is_of_go_1_18_or_later()),
                false => goroutine_tls == 0,
            },
            panic_count: only(shared, "runtime.runningPanicDefers")?,
            all_goroutines: only(appended.iter().copied().filter(is_slice), "runtime.allgs")?,
            recovered_offset: only(
                processor::flags_set(code.runtime("runtime.gorecover")?),
                "the flag that recover sets",
            )?,
        })
    }
}

fn part(region: Region<'_>, address: u64, size: usize) -> Option<Region<'_>> {
    region.slice(address..address.checked_add(size as u64)?)
}

fn calls_to(caller: Region, callee: u64) -> impl Iterator<Item = u64> {
    processor::calls(caller).filter(move |&(_, target)| target == callee).map(|(site, _)| site)
}

/// The machine code of the runtime and of gRPC's server.
#[derive(Default)]
struct Code<'a> {
    runtime: HashMap<&'a [u8], Region<'a>>,
    exit: Option<Region<'a>>,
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
            if function.name == b"runtime.exit" && body.bytes.starts_with(processor::EXIT) {
                code.exit = part(body, body.address, processor::BRANCH_SIZE);
            } else if function.name.starts_with(b"runtime.") {
                // An ABI wrapper has the name of the function that it wraps, and is shorter.
                let known = code.runtime.entry(function.name).or_insert(body);
                if body.bytes.len() > known.bytes.len() {
                    *known = body;
                }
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

    /// The one call from `caller` to any of `callees`.
    fn call(&self, hook: Hook, caller: &'static str, callees: &[&'static str]) -> Option<Site<'a>> {
        let caller = self.runtime(caller).ok()?;
        let targets = callees.iter().filter_map(|name| Some(self.runtime(name).ok()?.address));
        let calls = targets.flat_map(|target| calls_to(caller, target).map(move |at| (at, target)));
        let (site, target) = only(calls, "a call").ok()?;
        Some(Site { hook, code: part(caller, site, processor::BRANCH_SIZE)?, target })
    }

    fn handler_entries(&self) -> Result<Vec<u64>, Unarmed> {
        let handle_stream = self.handle_stream.ok_or(Unarmed::Unrecognised("a gRPC server"))?;
        let callers: Vec<u64> = (self.serve_streams_closures.iter())
            .filter(|closure| calls_to(**closure, handle_stream).next().is_some())
            .map(|closure| closure.address)
            .collect();
        if callers.is_empty() {
            return Err(Unarmed::Unrecognised("the start of gRPC's handlers"));
        }
        Ok(callers)
    }
}
