//! Finds where machine code passes a string constant to a function: an address, a length, a call.
//!
//! This matches patterns and does not decode instructions. A false match points at bytes that
//! spell no attribute's name, and so does no harm.

use std::sync::LazyLock;

use object::Architecture;
use regex::bytes::Regex;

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

/// `LEAQ offset(IP), register`, then `MOVL $length, register` or `MOVQ $length, slot(SP)`, then a
/// direct `CALL`.
fn amd64(from: u64, code: &[u8]) -> Option<Load> {
    static LENGTH_AND_CALL: LazyLock<Regex> = LazyLock::new(|| {
        let length = r"(?:[\xb8-\xbf]|\xc7\x44\x24.|\xc7\x84\x24.{4})([\x01-\x7f])\x00{3}";
        let call = r"\xe8(.{3}[\x00-\x1f\xe0-\xff])";
        Regex::new(&format!("(?s-u)^.{{0,16}}?{length}.{{0,48}}?{call}")).expect("a valid pattern")
    });
    let (&[0x48 | 0x4c, 0x8d, operand, a, b, c, d], rest) = code.split_first_chunk()? else {
        return None;
    };
    (operand & 0xc7 == 0x05).then_some(())?;
    let relative = |next: u64, offset| next.wrapping_add_signed(i32::from_le_bytes(offset).into());
    let address = relative(from.wrapping_add(7), [a, b, c, d]);
    let found = LENGTH_AND_CALL.captures(rest)?;
    let call = from.wrapping_add(6 + found.get(2)?.start() as u64);
    let callee = relative(call.wrapping_add(5), *found[2].first_chunk()?);
    Some(Load { call, callee, address, length: found[1][0].into() })
}

/// `ADRP page, register` and `ADD $offset`, then `MOVZ $length` or `ORR $length, ZR`, then `BL`.
fn arm64(from: u64, code: &[u8]) -> Option<Load> {
    let mut words = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let bits = |word: u32, low: u32, count: u32| u64::from(word >> low & ((1 << count) - 1));
    let (page, add) = (words.next()?, words.next()?);
    (page & 0x9f00_0000 == 0x9000_0000 && add & 0xffc0_0000 == 0x9100_0000).then_some(())?;
    let pages = ((bits(page, 5, 19) << 2 | bits(page, 29, 2)) << 43) as i64 >> 43;
    let address = (from & !0xfff).wrapping_add_signed(pages << 12) | bits(add, 10, 12);
    let length = words.clone().take(4).find_map(|word| match word & 0xffc0_03e0 {
        0xb240_03e0 => Some((u64::MAX >> (63 - bits(word, 10, 6))).rotate_right(word >> 16 & 63)),
        _ => (word & 0xffe0_0000 == 0xd280_0000).then(|| bits(word, 5, 16)),
    })?;
    let (index, branch) = (2..14).zip(words).find(|(_, word)| word >> 26 == 0x25)?;
    let call = from.wrapping_add(4 * index);
    let callee = call.wrapping_add_signed(((branch << 6) as i32 >> 4).into());
    (length < 0x80).then_some(Load { call, callee, address, length })
}
