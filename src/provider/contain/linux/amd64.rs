//! The stub for amd64, and the few instructions that must be recognised there.
//!
//! Instructions are not decoded: every byte is tried as the start of one. A chance match is weeded
//! out by the caller, which accepts only a single candidate with an exact target.

use std::mem::offset_of;

use object::Architecture;

use super::inbox::NOT_A_HANDLER;
use super::patch::{CLONE_FLAGS, DYING, Parameters};
use crate::golang::Region;

pub const ARCHITECTURE: Architecture = Architecture::X86_64;
pub const CALL_SIZE: usize = 5;

const CALL: u8 = 0xe8;
const STUB_SIZE: usize = 352;

// `gopanic` calls this in place of `fatalpanic`. It leaves by a jump and never moves the stack
// pointer, so Go finds no frame of ours. Its scratch space is below the stack pointer, in the
// reserve that Go keeps for functions without a stack check. Signals use a stack of their own.
std::arch::global_asm!(
    r#"
    .pushsection .rodata.tfbrace_stub, "a"
    .globl {stub}
    .hidden {stub}
{stub}:
    mov r12, rax                                # fatalpanic's argument
    mov r13, r14                                # the goroutine,
    mov rcx, [rip + .Lparameters + {goroutine_tls}]
    jrcxz .Lcheck_socket
    mov r13, fs:[rcx]                           # which had no register before Go 1.17

.Lcheck_socket:                                 # The provider may have reused the number.
    mov edi, [rip + .Lparameters + {socket}]
    lea rsi, [rsp - {stat_size}]
    mov eax, {SYS_fstat}
    syscall
    test eax, eax
    jnz .Ldie
    mov rax, [rip + .Lparameters + {socket_device}]
    cmp rax, [rsi + {st_dev}]
    jne .Ldie
    mov rax, [rip + .Lparameters + {socket_inode}]
    cmp rax, [rsi + {st_ino}]
    jne .Ldie

    mov rcx, [rip + .Lparameters + {start_offset}]
    mov rcx, [r13 + rcx]                        # Did gRPC start this goroutine for a call?
    mov eax, {NOT_A_HANDLER}
    cmp rcx, [rip + .Lparameters + {handler_entries}]
    je .Lfork
    cmp rcx, [rip + .Lparameters + {handler_entries} + 8]
    je .Lfork
    cmp rcx, [rip + .Lparameters + {handler_entries} + 16]
    jne .Lannounce

.Lfork:
    mov edi, {CLONE_FLAGS}
    xor esi, esi
    mov eax, {SYS_clone}
    syscall
    test eax, eax
    jz .Lreport

.Lannounce:                                     # the reporter's pid, an error, or NOT_A_HANDLER
    mov edi, [rip + .Lparameters + {socket}]
    lea rsi, [rsp - 8]
    mov [rsi], eax
    mov edx, 4
    mov r10d, {MSG_NOSIGNAL}
    xor r8d, r8d
    xor r9d, r9d
    mov eax, {SYS_sendto}
    syscall
    cmp eax, edx
    jne .Ldie                                   # Nobody is listening.
    cmp dword ptr [rsi], {NOT_A_HANDLER}
    je .Ldie
    xor eax, eax                                # Receive from a nil channel, under either ABI.
    xor ebx, ebx
    mov [rsp + 8], rax
    mov [rsp + 16], rax
    jmp [rip + .Lparameters + {chanrecv1}]

.Lreport:                                       # The copy leaves no core, and dies with tfbrace.
    mov edi, {PR_SET_DUMPABLE}
    mov eax, {SYS_prctl}
    syscall
    mov edi, {PR_SET_PDEATHSIG}
    mov esi, {SIGKILL}
    mov eax, {SYS_prctl}
    syscall
    mov eax, {SYS_getppid}
    syscall
    mov edi, [rip + .Lparameters + {socket}]
    cmp eax, [rip + .Lparameters + {tfbrace_pid}]
    mov eax, {SYS_exit_group}                   # if tfbrace has died already
    jne .Lexit_or_redirect
    mov esi, 2
    mov eax, {SYS_dup2}                         # Go's trace goes to the socket.
.Lexit_or_redirect:
    syscall

.Ldie:
    mov rax, [rip + .Lparameters + {panic_count}]
    mov dword ptr [rax], {DYING}
    mov rax, r12
    jmp [rip + .Lparameters + {fatalpanic}]

    .org {stub} + {STUB_SIZE}, 0xcc
.Lparameters:
    .popsection
    "#,
    stub = sym TFBRACE_STUB,
    STUB_SIZE = const STUB_SIZE,
    fatalpanic = const offset_of!(Parameters, fatalpanic),
    chanrecv1 = const offset_of!(Parameters, chanrecv1),
    panic_count = const offset_of!(Parameters, panic_count),
    goroutine_tls = const offset_of!(Parameters, goroutine_tls),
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
    SYS_dup2 = const libc::SYS_dup2,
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
    let distance = target.wrapping_sub(site).wrapping_sub(CALL_SIZE as u64) as i64;
    let [a, b, c, d] = i32::try_from(distance).ok()?.to_le_bytes();
    Some([CALL, a, b, c, d])
}

/// The site and the target of each direct call.
pub fn calls(function: Region) -> impl Iterator<Item = (u64, u64)> {
    relative_operands(function, |byte| byte == CALL)
}

/// The addresses of the global variables that a function uses.
pub fn data_addresses(function: Region) -> impl Iterator<Item = u64> {
    relative_operands(function, |mod_rm| mod_rm & 0xc7 == 0x05).map(|(_, address)| address)
}

fn relative_operands(
    function: Region,
    follows: fn(u8) -> bool,
) -> impl Iterator<Item = (u64, u64)> {
    let windows = function.bytes.array_windows::<5>().zip(0..);
    windows.filter(move |([byte, ..], _)| follows(*byte)).map(move |(&[_, a, b, c, d], offset)| {
        let site = function.address.wrapping_add(offset);
        (site, site.wrapping_add_signed(5 + i64::from(i32::from_le_bytes([a, b, c, d]))))
    })
}

/// The offsets of the fields that a function sets to `true`.
pub fn flags_set(function: Region) -> impl Iterator<Item = u64> {
    function.bytes.array_windows().filter_map(|window| match *window {
        // mov byte ptr [register + offset], 1
        [0xc6, 0x40..=0x43 | 0x45..=0x47, offset @ ..0x80, 1] => Some(offset.into()),
        _ => None,
    })
}

/// Where the stack check at a function's start finds the goroutine: at this offset from the
/// thread pointer or, if zero, in `r14`.
pub fn goroutine_tls(function: Region) -> Option<i64> {
    match *function.bytes.first_chunk::<16>()? {
        // mov rcx, fs:[offset], or the same in two steps
        [0x64, 0x48, 0x8b, 0x0c, 0x25, a, b, c, d, ..]
        | [0x48, 0xc7, 0xc1, a, b, c, d, 0x64, 0x48, 0x8b, 0x09, ..] => {
            Some(i32::from_le_bytes([a, b, c, d]).into())
        }
        // cmp with [r14 + 16]
        prologue => (prologue.array_windows())
            .any(|window| matches!(window, [0x49 | 0x4d, 0x3b, 0x66, 0x10]))
            .then_some(0),
    }
}
