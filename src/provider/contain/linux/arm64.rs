//! The stub for arm64, and the few instructions that must be recognised there.

use std::mem::offset_of;

use object::Architecture;

use super::inbox::NOT_A_HANDLER;
use super::patch::{CLONE_FLAGS, DYING, Parameters};
use crate::golang::Region;

pub const ARCHITECTURE: Architecture = Architecture::Aarch64;
pub const CALL_SIZE: usize = 4;

const BL: u32 = 0b100101 << 26;
const STUB_SIZE: usize = 344;

// Step for step the stub in `amd64.rs`. The goroutine is in x28, and the link register is kept, so
// what the stub jumps to seems to have been called by `gopanic`. Go keeps a frame pointer in the
// word below the stack pointer, so the scratch space starts below that.
std::arch::global_asm!(
    r#"
    .pushsection .rodata.tfbrace_stub, "a"
    .balign 8
    .globl {stub}
    .hidden {stub}
{stub}:
    mov x19, x0                                 // fatalpanic's argument
    adr x20, .Lparameters
    sub x21, sp, #(16 + {stat_size})

    ldr x0, [x20, #{socket}]                    // The provider may have reused the number.
    mov x1, x21
    mov x8, #{SYS_fstat}
    svc #0
    cbnz x0, .Ldie
    ldr x0, [x20, #{socket_device}]
    ldr x1, [x21, #{st_dev}]
    cmp x0, x1
    ldr x0, [x20, #{socket_inode}]
    ldr x1, [x21, #{st_ino}]
    ccmp x0, x1, #0, eq
    b.ne .Ldie

    ldr x0, [x20, #{start_offset}]
    ldr x0, [x28, x0]                           // Did gRPC start this goroutine for a call?
    ldp x1, x2, [x20, #{handler_entries}]
    ldr x3, [x20, #({handler_entries} + 16)]
    cmp x0, x1
    ccmp x0, x2, #4, ne
    ccmp x0, x3, #4, ne
    mov x0, #{NOT_A_HANDLER}
    b.ne .Lannounce

    mov x0, #{CLONE_FLAGS}
    mov x1, #0
    mov x8, #{SYS_clone}
    svc #0
    cbz x0, .Lreport

.Lannounce:                                     // the reporter's pid, an error, or NOT_A_HANDLER
    str w0, [x21]
    ldr x0, [x20, #{socket}]
    mov x1, x21
    mov x2, #4
    mov x3, #{MSG_NOSIGNAL}
    mov x4, #0
    mov x5, #0
    mov x8, #{SYS_sendto}
    svc #0
    cmp x0, x2
    b.ne .Ldie                                  // Nobody is listening.
    ldr w0, [x21]
    cmp w0, #{NOT_A_HANDLER}
    b.eq .Ldie
    mov x0, #0                                  // Receive from a nil channel, under either ABI.
    mov x1, #0
    stp xzr, xzr, [sp, #8]
    ldr x16, [x20, #{chanrecv1}]
    br x16

.Lreport:                                       // The copy leaves no core, and dies with tfbrace.
    mov x0, #{PR_SET_DUMPABLE}
    mov x8, #{SYS_prctl}
    svc #0
    mov x0, #{PR_SET_PDEATHSIG}
    mov x1, #{SIGKILL}
    svc #0
    mov x8, #{SYS_getppid}
    svc #0
    ldr x1, [x20, #{tfbrace_pid}]
    cmp x0, x1
    ldr x0, [x20, #{socket}]
    mov x8, #{SYS_exit_group}                   // if tfbrace has died already
    b.ne .Lexit_or_redirect
    mov x1, #2
    mov x2, #0
    mov x8, #{SYS_dup3}                         // Go's trace goes to the socket.
.Lexit_or_redirect:
    svc #0

.Ldie:
    ldr x0, [x20, #{panic_count}]
    mov w1, #{DYING}
    stlr w1, [x0]
    mov x0, x19
    ldr x16, [x20, #{fatalpanic}]
    br x16

    .org {stub} + {STUB_SIZE}
.Lparameters:
    .popsection
    "#,
    stub = sym TFBRACE_STUB,
    STUB_SIZE = const STUB_SIZE,
    fatalpanic = const offset_of!(Parameters, fatalpanic),
    chanrecv1 = const offset_of!(Parameters, chanrecv1),
    panic_count = const offset_of!(Parameters, panic_count),
    start_offset = const offset_of!(Parameters, start_offset),
    handler_entries = const offset_of!(Parameters, handler_entries),
    socket = const offset_of!(Parameters, socket),
    socket_device = const offset_of!(Parameters, socket_device),
    socket_inode = const offset_of!(Parameters, socket_inode),
    tfbrace_pid = const offset_of!(Parameters, tfbrace_pid),
    stat_size = const size_of::<libc::stat>(),
    st_dev = const offset_of!(libc::stat, st_dev),
    st_ino = const offset_of!(libc::stat, st_ino),
    CLONE_FLAGS = const CLONE_FLAGS,
    DYING = const DYING,
    NOT_A_HANDLER = const NOT_A_HANDLER,
    MSG_NOSIGNAL = const libc::MSG_NOSIGNAL,
    PR_SET_DUMPABLE = const libc::PR_SET_DUMPABLE,
    PR_SET_PDEATHSIG = const libc::PR_SET_PDEATHSIG,
    SIGKILL = const libc::SIGKILL,
    SYS_clone = const libc::SYS_clone,
    SYS_dup3 = const libc::SYS_dup3,
    SYS_exit_group = const libc::SYS_exit_group,
    SYS_fstat = const libc::SYS_fstat,
    SYS_getppid = const libc::SYS_getppid,
    SYS_prctl = const libc::SYS_prctl,
    SYS_sendto = const libc::SYS_sendto,
);

// SAFETY: the assembly above defines this symbol, read-only and padded to this very size.
unsafe extern "C" {
    safe static TFBRACE_STUB: [u8; STUB_SIZE];
}

pub fn stub() -> &'static [u8] {
    &TFBRACE_STUB
}

/// The instruction that, placed at `site`, calls `target`.
pub fn call(site: u64, target: u64) -> Option<[u8; CALL_SIZE]> {
    let instruction = Instruction {
        address: site,
        bits: BL | (target.wrapping_sub(site) / 4) as u32 & 0x03ff_ffff,
    };
    (instruction.callee() == Some(target)).then_some(instruction.bits.to_le_bytes())
}

/// The site and the target of each direct call.
pub fn calls(function: Region) -> impl Iterator<Item = (u64, u64)> {
    instructions(function).filter_map(|call| Some((call.address, call.callee()?)))
}

/// The addresses of the global variables that a function uses. Go takes a variable's page with
/// `adrp`, and its place in the page with the very next instruction.
pub fn data_addresses(function: Region) -> impl Iterator<Item = u64> {
    instructions(function).zip(instructions(function).skip(1)).filter_map(|(first, second)| {
        let same_register = first.field(0, 5) == second.field(5, 5);
        Some(first.page().filter(|_| same_register)?.wrapping_add(second.displacement()?))
    })
}

/// The offsets of the fields that a function sets to `true`: the bytes that it stores, other than
/// zeros and those on its stack.
pub fn flags_set(function: Region) -> impl Iterator<Item = u64> {
    const STRB: u64 = 0b00_1110_0100;
    const ZERO_OR_STACK: u64 = 31;
    instructions(function)
        .filter(|store| store.field(22, 10) == STRB)
        .filter(|store| ![store.field(0, 5), store.field(5, 5)].contains(&ZERO_OR_STACK))
        .filter_map(Instruction::displacement)
}

/// Zero, for the goroutine has always had a register here.
pub fn goroutine_tls(_function: Region) -> Option<i64> {
    Some(0)
}

fn instructions(function: Region) -> impl Iterator<Item = Instruction> {
    function.bytes.as_chunks().0.iter().zip(0..).map(move |(bytes, n): (_, u64)| Instruction {
        address: function.address.wrapping_add(4 * n),
        bits: u32::from_le_bytes(*bytes),
    })
}

#[derive(Clone, Copy)]
struct Instruction {
    address: u64,
    bits: u32,
}

impl Instruction {
    fn field(self, lowest: u32, width: u32) -> u64 {
        (self.bits >> lowest & ((1 << width) - 1)).into()
    }

    fn signed_field(self, lowest: u32, width: u32) -> i64 {
        ((self.bits << (32 - lowest - width)) as i32 >> (32 - width)).into()
    }

    /// Of `bl`.
    fn callee(self) -> Option<u64> {
        let target = self.address.wrapping_add_signed(4 * self.signed_field(0, 26));
        (self.bits >> 26 == BL >> 26).then_some(target)
    }

    /// Of `adrp`.
    fn page(self) -> Option<u64> {
        let pages = self.signed_field(5, 19) << 2 | self.field(29, 2) as i64;
        let page = (self.address & !0xfff).wrapping_add_signed(pages << 12);
        (self.bits & 0x9f00_0000 == 0x9000_0000).then_some(page)
    }

    /// Of `add`, or of a load or store, whose displacement counts in units of its size.
    fn displacement(self) -> Option<u64> {
        if self.bits & 0xffc0_0000 == 0x9100_0000 {
            Some(self.field(10, 12))
        } else if self.bits & 0x3f00_0000 == 0x3900_0000 {
            Some(self.field(10, 12) << self.field(30, 2))
        } else {
            None
        }
    }
}
