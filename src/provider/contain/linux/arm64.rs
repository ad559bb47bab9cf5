//! The stub for arm64. `stub.rs` says what it does.

use std::mem::offset_of;

use super::stub::{CLONE_FLAGS, DYING, Hook, MESSAGE_SIZE, PANIC_OFFSET, PARKED, Parameters};

const STUB_SIZE: usize = 504;

// Step for step the stub in `amd64.rs`. The goroutine is in x28, and the link register is kept, so
// what the stub jumps to seems to have been called from the hook. Go keeps a frame pointer in the
// word below the stack pointer, so the scratch space starts below that.
std::arch::global_asm!(
    r#"
    .pushsection .rodata.tfbrace_stub, "a"
    .balign 8
    .globl {stub}
    .hidden {stub}
{stub}:
    b .Lpark
    nop
    .irp hook, {PANIC}, {CLOSE}, {SIGNAL}, {EXIT}
    mov x22, #\hook
    b .Lenter
    .endr

.Lenter:
    mov x19, x0                                 // the hooked function's argument
    adr x20, .Lparameters
    cmp x22, #{CLOSE}
    b.ne .Lcheck_socket
    ldr x0, [x28, #{PANIC_OFFSET}]
    cbnz x0, .Lcheck_socket

.Lproceed:
    cmp x22, #{EXIT}
    b.eq .Lexit
    cmp x22, #{PANIC}
    b.ne .Ljump
    ldr x0, [x20, #{panic_count}]
    mov w16, #{DYING}
    stlr w16, [x0]
.Ljump:
    mov x0, x19
    add x16, x20, x22, lsl #3
    ldr x16, [x16, #{targets}]
    br x16
.Lexit:
    ldr w0, [sp, #8]
    mov x8, #{SYS_exit_group}
    svc #0

.Lcheck_socket:                                 // The provider may have reused the number.
    sub x21, sp, #(16 + {stat_size})
    ldr x0, [x20, #{socket}]
    mov x1, x21
    mov x8, #{SYS_fstat}
    svc #0
    cbnz x0, .Lproceed
    ldr x0, [x20, #{socket_device}]
    ldr x1, [x21, #{st_dev}]
    cmp x0, x1
    ldr x0, [x20, #{socket_inode}]
    ldr x1, [x21, #{st_ino}]
    ccmp x0, x1, #0, eq
    b.ne .Lproceed

    mov x23, sp
    stp x22, x28, [x21]
    stp x23, x30, [x21, #16]
    str x19, [x21, #32]
.Lsend:
    ldr x0, [x20, #{socket}]
    mov x1, x21
    mov x2, #{MESSAGE_SIZE}
    mov x3, #{MSG_NOSIGNAL}
    mov x4, #0
    mov x5, #0
    mov x8, #{SYS_sendto}
    svc #0
    cmp x0, x2
    b.ne .Lproceed                              // Nobody is listening.
    ldr x0, [x21]
    cmp x0, #{PARKED}
    b.eq .Lpark

    add x1, x21, #{MESSAGE_SIZE}
    mov x2, #8
    mov x3, #{MSG_PEEK}
    mov x8, #{SYS_recvfrom}
.Lwait:
    ldr x0, [x20, #{socket}]
    svc #0
    cmn x0, #{EINTR}
    b.eq .Lwait
    cmp x0, x2
    b.ne .Lproceed
    ldr x24, [x1]
    eor x24, x24, x23
    cmp x24, #1
    b.hi .Lwait                                 // That answer is another thread's to take.
    ldr x0, [x20, #{socket}]
    mov x3, #0
    svc #0
    cbz x24, .Lproceed

    mov x0, #{CLONE_FLAGS}
    mov x1, #0
    mov x8, #{SYS_clone}
    svc #0
    cbz x0, .Lreport
    str x0, [x21, #32]
    mov x0, #{PARKED}
    str x0, [x21]
    b .Lsend

.Lpark:                                         // Receive from a nil channel, under either ABI.
    mov x0, #0
    mov x1, #0
    stp xzr, xzr, [sp, #8]
    ldr x16, .Lparameters + {chanrecv1}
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
    b.ne .Lexit
    ldr x0, [x20, #{socket}]
    mov x1, #2
    mov x2, #0
    mov x8, #{SYS_dup3}                         // Go's trace goes to the socket,
    svc #0
    ldr x0, [x20, #{socket}]
    mov x8, #{SYS_close}                        // and the copy's own hooks ask nothing.
    svc #0
    b .Lproceed

    .org {stub} + {STUB_SIZE}
.Lparameters:
    .popsection
    "#,
    stub = sym TFBRACE_STUB,
    STUB_SIZE = const STUB_SIZE,
    targets = const offset_of!(Parameters, targets),
    chanrecv1 = const offset_of!(Parameters, chanrecv1),
    panic_count = const offset_of!(Parameters, panic_count),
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
    SYS_dup3 = const libc::SYS_dup3,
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
