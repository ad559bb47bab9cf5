//! The string constants and type names of a whole program.
//!
//! Go's linker packs strings end to end, with nothing to mark where one stops. So a constant is
//! known only by a reference to it: code that loads its address and length, or data that holds both.

use std::collections::HashSet;

use super::executable::{Executable, Region};
use super::numbers::u64_at;
use super::{literals, relocations};

/// Where linkers put strings and the names of types.
const READ_ONLY: [&str; 3] = [".rodata", "__rodata", ".rdata"];
/// Where else they put a string's address and length.
const WRITABLE: [&str; 3] = [".data.rel.ro", ".data", "__data"];
/// A longer constant is an embedded file.
const LONGEST: u64 = 4096;

impl Executable {
    /// The constants of four or more bytes whose first four are wanted. This reads all of the code
    /// and data once. The code is understood on amd64 and arm64.
    pub fn string_constants(&self, is_wanted: impl Fn([u8; 4]) -> bool) -> HashSet<&str> {
        let Some(image) = self.image() else { return HashSet::new() };
        let read_only = image.sections_named(&READ_ONLY);
        let wanted_at = |address| {
            let onwards = bytes_from(&read_only, address)?;
            is_wanted(*onwards.first_chunk()?).then_some(onwards)
        };
        let mut found = HashSet::new();
        let mut add = |onwards, length| found.extend(text(onwards, length));

        if let Some(code) = image.section(".text") {
            literals::each_address(
                image.architecture(),
                code.address,
                code.bytes,
                |at, address| {
                    if let Some(onwards) = wanted_at(address) {
                        let lengths = literals::numbers_near(image.architecture(), code.bytes, at);
                        lengths.into_iter().for_each(|length| add(onwards, length));
                    }
                },
            );
        }

        let data = [&read_only[..], &image.sections_named(&WRITABLE)].concat();
        let mut add_header = |address, length| {
            if (4..=LONGEST).contains(&length)
                && let Some(onwards) = wanted_at(address)
            {
                add(onwards, length);
            }
        };
        if let Some(pointers) = relocations::left_to_loader(self.file()) {
            for (place, address) in pointers {
                let length = bytes_from(&data, place).and_then(|header| u64_at(header, 8));
                add_header(u64::from_le_bytes(address), length.unwrap_or(0));
            }
        } else {
            for region in &data {
                for &[address, length] in region.bytes.as_chunks().0.array_windows() {
                    add_header(u64::from_le_bytes(address), u64::from_le_bytes(length));
                }
            }
        }
        found
    }

    /// Those of the names, such as `schema.Set`, that are types of the program. Go stores a name
    /// after its length, and with a `*`, so that the pointer type can share it.
    pub fn types_among<'a>(&self, names: &[&'a str]) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        let Some(image) = self.image().filter(|_| !names.is_empty()) else { return found };
        let names: HashSet<&str> = names.iter().copied().collect();
        let lengths: HashSet<usize> = names.iter().map(|name| name.len()).collect();
        let is_length: [bool; 256] = std::array::from_fn(|n| n > 0 && lengths.contains(&(n - 1)));
        for Region { bytes, .. } in image.sections_named(&[READ_ONLY, WRITABLE].concat()) {
            for star in memchr::memchr_iter(b'*', bytes).filter(|&star| star > 0) {
                let length = usize::from(bytes[star - 1]);
                if is_length[length]
                    && let Some(name) = text(&bytes[star + 1..], length as u64 - 1)
                {
                    found.extend(names.get(name));
                }
            }
        }
        found
    }
}

fn bytes_from<'a>(regions: &[Region<'a>], address: u64) -> Option<&'a [u8]> {
    regions.iter().find_map(|region| {
        let onwards = region.bytes.get(address.checked_sub(region.address)? as usize..);
        onwards.filter(|bytes| !bytes.is_empty())
    })
}

fn text(onwards: &[u8], length: u64) -> Option<&str> {
    (4..=LONGEST).contains(&length).then(|| str::from_utf8(onwards.get(..length as usize)?).ok())?
}
