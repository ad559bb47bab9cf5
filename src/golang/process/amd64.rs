//! The few instructions that must be recognised on amd64, and the shape of a frame there.
//!
//! Instructions are not decoded: every byte is tried as the start of one. A chance match is weeded
//! out by the caller, which accepts only a single candidate with an exact target.

use object::Architecture;

use crate::golang::Region;

pub const ARCHITECTURE: Architecture = Architecture::X86_64;
/// A call pushes its return address, which is then the last word of the callee's frame.
pub const HAS_LINK_REGISTER: bool = false;
pub const BRANCH_SIZE: usize = 5;
pub const CALL: u8 = 0xe8;
pub const JUMP: u8 = 0xe9;
/// All of `runtime.exit`: it passes its argument from the stack to `exit_group`.
pub const EXIT: &[u8] = &[0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7, 0, 0, 0, 0x0f, 0x05];

/// The instruction, [`CALL`] or [`JUMP`], that leads from `site` to `target`.
pub fn branch(opcode: u8, site: u64, target: u64) -> Option<[u8; BRANCH_SIZE]> {
    let distance = target.wrapping_sub(site).wrapping_sub(BRANCH_SIZE as u64) as i64;
    let [a, b, c, d] = i32::try_from(distance).ok()?.to_le_bytes();
    Some([opcode, a, b, c, d])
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
