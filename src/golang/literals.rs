//! Finds where machine code loads a string constant: an address, a length and often a call.
//!
//! This matches patterns and does not decode instructions. A false match points at bytes that
//! spell no attribute's name, and so does no harm.

use std::sync::LazyLock;

use object::Architecture;
use regex::bytes::Regex;

use super::numbers::u32_at;

pub struct Load {
    /// The address of the call. The loads before it often count as part of an earlier line.
    pub call: u64,
    pub callee: u64,
    pub address: u64,
    pub length: u64,
}

/// `code` is loaded at `start`.
pub fn loads(architecture: Architecture, start: u64, code: &[u8]) -> Vec<Load> {
    let (step, read): (_, fn(u64, &[u8]) -> _) = match architecture {
        Architecture::X86_64 => (1, amd64),
        Architecture::Aarch64 => (4, arm64),
        _ => return Vec::new(),
    };
    let load = |offset: usize| read(start.wrapping_add(offset as u64), &code[offset..]);
    (0..code.len()).step_by(step).filter_map(load).collect()
}

/// Calls `visit` with the offset of each instruction that loads an address, and that address.
pub fn each_address(
    architecture: Architecture,
    start: u64,
    code: &[u8],
    mut visit: impl FnMut(usize, u64),
) {
    let mut read = |offset: usize, read: fn(u64, &[u8]) -> Option<u64>| {
        if let Some(address) = read(start.wrapping_add(offset as u64), &code[offset..]) {
            visit(offset, address);
        }
    };
    match architecture {
        Architecture::X86_64 => memchr::memchr_iter(0x8d, code.get(1..).unwrap_or_default())
            .for_each(|offset| read(offset, amd64_address)),
        Architecture::Aarch64 => {
            (0..code.len()).step_by(4).for_each(|offset| read(offset, arm64_address));
        }
        _ => {}
    }
}

/// The numbers that the instructions around this one load. If it loads a string's address, one of
/// them is the length. Code that stores a string, and passes it to no call, has them in any order.
pub fn numbers_near(architecture: Architecture, code: &[u8], offset: usize) -> Vec<u64> {
    let around = offset.saturating_sub(32)..code.len().min(offset + 32);
    let arm64_at = |at: usize| arm64_number(u32_at(code, at as u64)?);
    match architecture {
        Architecture::Aarch64 => around.step_by(4).filter_map(arm64_at).collect(),
        _ => around.filter_map(|at| amd64_number(&code[at..])).collect(),
    }
}

/// `LEAQ offset(IP), register`, then `MOVL $length, register` or `MOVQ $length, slot(SP)`, then a
/// direct `CALL`.
fn amd64(from: u64, code: &[u8]) -> Option<Load> {
    static LENGTH_AND_CALL: LazyLock<Regex> = LazyLock::new(|| {
        let length = r"(?:[\xb8-\xbf]|\xc7\x44\x24.|\xc7\x84\x24.{4})([\x01-\x7f])\x00{3}";
        let call = r"\xe8(.{3}[\x00-\x1f\xe0-\xff])";
        Regex::new(&format!("(?s-u)^.{{0,16}}?{length}.{{0,48}}?{call}")).expect("a valid pattern")
    });
    let (address, rest) = (amd64_address(from, code)?, &code[7..]);
    let found = LENGTH_AND_CALL.captures(rest)?;
    let call = from.wrapping_add(6 + found.get(2)?.start() as u64);
    let callee = relative(call.wrapping_add(5), *found[2].first_chunk()?);
    Some(Load { call, callee, address, length: found[1][0].into() })
}

fn relative(next: u64, offset: [u8; 4]) -> u64 {
    next.wrapping_add_signed(i32::from_le_bytes(offset).into())
}

/// `LEAQ offset(IP), register`
fn amd64_address(from: u64, code: &[u8]) -> Option<u64> {
    let &[0x48 | 0x4c, 0x8d, operand, a, b, c, d] = code.first_chunk()? else { return None };
    (operand & 0xc7 == 0x05).then(|| relative(from.wrapping_add(7), [a, b, c, d]))
}

/// `MOVL $number, register`, or `MOVQ $number` to a register or to memory.
fn amd64_number(code: &[u8]) -> Option<u64> {
    let at = match *code.first_chunk()? {
        [0xb8..=0xbf, _] => 1,
        [0xc7, operand] if operand & 0x38 == 0 => {
            let has_index = operand & 7 == 4 && operand < 0xc0;
            let offset = if operand == 0x05 { 4 } else { [0, 1, 4, 0][usize::from(operand >> 6)] };
            2 + usize::from(has_index) + offset
        }
        _ => return None,
    };
    u32_at(code, at as u64).map(u64::from)
}

fn bits(word: u32, low: u32, count: u32) -> u64 {
    u64::from(word >> low & ((1 << count) - 1))
}

/// `ADRP page, register` and `ADD $offset`
fn arm64_address(from: u64, code: &[u8]) -> Option<u64> {
    let (page, add) = (u32_at(code, 0)?, u32_at(code, 4)?);
    (page & 0x9f00_0000 == 0x9000_0000 && add & 0xffc0_0000 == 0x9100_0000).then_some(())?;
    let pages = ((bits(page, 5, 19) << 2 | bits(page, 29, 2)) << 43) as i64 >> 43;
    Some((from & !0xfff).wrapping_add_signed(pages << 12) | bits(add, 10, 12))
}

/// `MOVZ $number` or `ORR $number, ZR`
fn arm64_number(word: u32) -> Option<u64> {
    match word & 0xffc0_03e0 {
        0xb240_03e0 => Some((u64::MAX >> (63 - bits(word, 10, 6))).rotate_right(word >> 16 & 63)),
        _ => (word & 0xffe0_0000 == 0xd280_0000).then(|| bits(word, 5, 16)),
    }
}

/// An address, then a length, then `BL`.
fn arm64(from: u64, code: &[u8]) -> Option<Load> {
    let address = arm64_address(from, code)?;
    let words = code[8..].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let length = words.clone().take(4).find_map(arm64_number)?;
    let (index, branch) = (2..14).zip(words).find(|(_, word)| word >> 26 == 0x25)?;
    let call = from.wrapping_add(4 * index);
    let callee = call.wrapping_add_signed(((branch << 6) as i32 >> 4).into());
    (length < 0x80).then_some(Load { call, callee, address, length })
}
