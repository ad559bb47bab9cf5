//! The few instructions that must be recognised on arm64, and the shape of a frame there.

use object::Architecture;

use crate::golang::Region;

pub const ARCHITECTURE: Architecture = Architecture::Aarch64;
/// A call leaves its return address in a register, which the callee saves as its frame's first word.
pub const HAS_LINK_REGISTER: bool = true;
pub const BRANCH_SIZE: usize = 4;
pub const CALL: u32 = 0b100101 << 26;
pub const JUMP: u32 = 0b000101 << 26;
/// All of `runtime.exit`: it passes its argument from the stack to `exit_group`.
pub const EXIT: &[u8] = &[0xe0, 0x0b, 0x80, 0xb9, 0xc8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4];

/// The instruction, [`CALL`] or [`JUMP`], that leads from `site` to `target`.
pub fn branch(opcode: u32, site: u64, target: u64) -> Option<[u8; BRANCH_SIZE]> {
    let bits = opcode | (target.wrapping_sub(site) / 4) as u32 & 0x03ff_ffff;
    (Instruction { address: site, bits }.target() == target).then_some(bits.to_le_bytes())
}

/// The site and the target of each direct call.
pub fn calls(function: Region) -> impl Iterator<Item = (u64, u64)> {
    let calls = instructions(function).filter(|call| call.bits >> 26 == CALL >> 26);
    calls.map(|call| (call.address, call.target()))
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

    /// Of `b` or `bl`.
    fn target(self) -> u64 {
        self.address.wrapping_add_signed(4 * self.signed_field(0, 26))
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
