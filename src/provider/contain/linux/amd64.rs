//! The stub for amd64. `stub.rs` says what it does.

use std::mem::offset_of;

use super::stub::{CLONE_FLAGS, DYING, Hook, MESSAGE_SIZE, PANIC_OFFSET, PARKED, Parameters};

const STUB_SIZE: usize = 504;

// It leaves by a jump and never moves the stack pointer, so Go finds no frame of ours. Its scratch
// space is below the stack pointer, in the reserve that Go keeps for functions without a stack
// check. Signals use a stack of their own.
std::arch::global_asm!(
    r#"
    .pushsection .rodata.tfbrace_stub, "a"
    .globl {stub}
    .hidden {stub}
{stub}:
    jmp .Lpark
    .irp hook, {PANIC}, {CLOSE}, {SIGNAL}, {EXIT}
    .org {stub} + 8 + 8 * \hook, 0xcc
    mov r15d, \hook
    jmp .Lenter
    .endr

.Lenter:
    mov r12, rax                                # the hooked function's argument
    mov r13, r14                                # the goroutine,
    mov rcx, [rip + .Lparameters + {goroutine_tls}]
    jrcxz .Lcheck_close
    mov r13, fs:[rcx]                           # which had no register before Go 1.17
.Lcheck_close:
    cmp r15d, {CLOSE}
    jne .Lcheck_socket
    cmp qword ptr [r13 + {PANIC_OFFSET}], 0
    jne .Lcheck_socket

.Lproceed:
    cmp r15d, {EXIT}
    je .Lexit
    cmp r15d, {PANIC}
    jne .Ljump
    mov rax, [rip + .Lparameters + {panic_count}]
    mov dword ptr [rax], {DYING}
.Ljump:
    mov rax, r12
    lea rcx, [rip + .Lparameters + {targets}]
    jmp [rcx + 8 * r15]
.Lexit:
    mov edi, [rsp + 8]
    mov eax, {SYS_exit_group}
    syscall

.Lcheck_socket:                                 # The provider may have reused the number.
    mov edi, [rip + .Lparameters + {socket}]
    lea rsi, [rsp - {stat_size}]
    mov eax, {SYS_fstat}
    syscall
    test eax, eax
    jnz .Lproceed
    mov rax, [rip + .Lparameters + {socket_device}]
    cmp rax, [rsi + {st_dev}]
    jne .Lproceed
    mov rax, [rip + .Lparameters + {socket_inode}]
    cmp rax, [rsi + {st_ino}]
    jne .Lproceed

    lea rsi, [rsp - 8 - {MESSAGE_SIZE}]
    mov [rsi], r15
    mov [rsi + 8], r13
    lea rax, [rsp + 8]
    mov [rsi + 16], rax
    mov rax, [rsp]
    mov [rsi + 24], rax
    mov [rsi + 32], r12
.Lsend:
    mov edi, [rip + .Lparameters + {socket}]
    lea rsi, [rsp - 8 - {MESSAGE_SIZE}]
    mov edx, {MESSAGE_SIZE}
    mov r10d, {MSG_NOSIGNAL}
    xor r8d, r8d
    xor r9d, r9d
    mov eax, {SYS_sendto}
    syscall
    cmp eax, edx
    jne .Lproceed                               # Nobody is listening.
    cmp qword ptr [rsi], {PARKED}
    je .Lpark

    lea rsi, [rsp - 8]
    mov edx, 8
    mov r10d, {MSG_PEEK}
.Lwait:
    mov eax, {SYS_recvfrom}
    syscall
    cmp eax, -{EINTR}
    je .Lwait
    cmp eax, edx
    jne .Lproceed
    lea rax, [rsp + 8]
    xor rax, [rsi]
    cmp rax, 1
    ja .Lwait                                   # That answer is another thread's to take.
    xor r10d, r10d
    mov eax, {SYS_recvfrom}
    syscall
    test byte ptr [rsi], 1
    jz .Lproceed

    mov edi, {CLONE_FLAGS}
    xor esi, esi
    mov eax, {SYS_clone}
    syscall
    test eax, eax
    jz .Lreport
    mov qword ptr [rsp - 8 - {MESSAGE_SIZE}], {PARKED}
    mov [rsp - 16], rax
    jmp .Lsend

.Lpark:                                         # Receive from a nil channel, under either ABI.
    xor eax, eax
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
    cmp eax, [rip + .Lparameters + {tfbrace_pid}]
    jne .Lexit
    mov edi, [rip + .Lparameters + {socket}]
    mov esi, 2
    mov eax, {SYS_dup2}                         # Go's trace goes to the socket,
    syscall
    mov eax, {SYS_close}                        # and the copy's own hooks ask nothing.
    syscall
    jmp .Lproceed

    .org {stub} + {STUB_SIZE}, 0xcc
.Lparameters:
    .popsection
    "#,
    stub = sym TFBRACE_STUB,
    STUB_SIZE = const STUB_SIZE,
    targets = const offset_of!(Parameters, targets),
    chanrecv1 = const offset_of!(Parameters, chanrecv1),
    panic_count = const offset_of!(Parameters, panic_count),
    goroutine_tls = const offset_of!(Parameters, goroutine_tls),
    socket = const offset_of!(Parameters, socket),
    socket_device = const offset_of!(Parameters, socket_device),
    socket_inode = const offset_of!(Parameters, socket_inode),
    tfbrace_pid = const offset_of!(Parameters, tfbrace_pid),
    stat_size = const size_of::<libc::stat>(),
    st_dev = const offset_of!(libc::stat, st_dev),
    st_ino = const offset_of!(libc::stat, st_ino),
    PANIC = const Hook::Panic as u64,
    CLOSE = const Hook::Close as u64,
    SIGNAL = const Hook::Signal as u64,
    EXIT = const Hook::Exit as u64,
    CLONE_FLAGS = const CLONE_FLAGS,
    DYING = const DYING,
    MESSAGE_SIZE = const MESSAGE_SIZE,
    PANIC_OFFSET = const PANIC_OFFSET,
    PARKED = const PARKED,
    EINTR = const libc::EINTR,
    MSG_NOSIGNAL = const libc::MSG_NOSIGNAL,
    MSG_PEEK = const libc::MSG_PEEK,
    PR_SET_DUMPABLE = const libc::PR_SET_DUMPABLE,
    PR_SET_PDEATHSIG = const libc::PR_SET_PDEATHSIG,
    SIGKILL = const libc::SIGKILL,
    SYS_clone = const libc::SYS_clone,
    SYS_close = const libc::SYS_close,
    SYS_dup2 = const libc::SYS_dup2,
    SYS_exit_group = const libc::SYS_exit_group,
    SYS_fstat = const libc::SYS_fstat,
    SYS_getppid = const libc::SYS_getppid,
    SYS_prctl = const libc::SYS_prctl,
    SYS_recvfrom = const libc::SYS_recvfrom,
    SYS_sendto = const libc::SYS_sendto,
);

// SAFETY: the assembly above defines this symbol, read-only and padded to this very size.
unsafe extern "C" {
    safe static TFBRACE_STUB: [u8; STUB_SIZE];
}

pub fn code() -> &'static [u8] {
    &TFBRACE_STUB
}
