//! Go's function table, the pclntab, which names every function even in a stripped binary.

use std::ops::Range;

use super::numbers::{u32_at, u64_at};

/// Longer names are cut, so that a table without terminators is not read again for each entry.
const LONGEST_NAME: usize = 512;

/// The number of a function's table that tells which of its code was inlined.
const INLINING: u64 = 2;
/// The field of a function's record that leads to its table of frame sizes.
const STACK_POINTER_FIELD: u64 = 3;

#[derive(Clone, Copy)]
pub struct FunctionTable<'a> {
    count: u64,
    /// The size of each number in `index`.
    width: u64,
    /// What the addresses in `index` are relative to.
    text: u64,
    /// The size of the smallest instruction.
    quantum: u64,
    /// For each function, its address and the offset of its record.
    index: &'a [u8],
    /// For each function, its address again and then 32-bit fields.
    records: &'a [u8],
    /// How many of those fields come before the list of a function's extra tables.
    fields: u64,
    names: &'a [u8],
    /// Tables from a function's addresses to numbers.
    values: &'a [u8],
}

pub struct Function<'a> {
    pub name: &'a [u8],
    pub addresses: Range<u64>,
    table: FunctionTable<'a>,
    record: &'a [u8],
}

impl<'a> FunctionTable<'a> {
    /// Where linkers have put the table. In the last two, it lies somewhere among other data.
    pub const SECTIONS: [&'static str; 4] =
        [".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro", ".rdata"];

    /// `section` gives the bytes of a section of a 64-bit, little-endian program.
    /// `text` is where its code starts, if its sections do not say.
    pub fn find(section: impl Fn(&str) -> Option<&'a [u8]>, text: Option<u64>) -> Option<Self> {
        let bytes = Self::SECTIONS.iter().find_map(|name| section(name))?;
        let module = section(".go.module").or_else(|| section("__go_module"));
        let text = module.and_then(|module| u64_at(module, 22 * 8)).or(text);
        // The header, after the one byte that tells the layouts apart.
        memchr::memmem::find_iter(bytes, &[0xff, 0xff, 0xff, 0, 0])
            .find_map(|at| Self::parse(&bytes[at.checked_sub(1)?..], text))
    }

    fn parse(table: &'a [u8], text: Option<u64>) -> Option<Self> {
        let &[layout, .., quantum @ (1 | 4), 8] = table.first_chunk::<8>()? else { return None };
        let word = |n: u64| u64_at(table, 8 * n);
        let part = |n: u64| table.get(word(n)? as usize..);
        let (width, text, fields, [index, records, names, values]) = match layout {
            // Go 1.2 to 1.15
            0xfb => (8, 0, 8, [table.get(16..)?, table, table, table]),
            // Go 1.16 and 1.17
            0xfa => (8, 0, 9, [part(7)?, part(7)?, part(3)?, part(6)?]),
            // Go 1.18 and 1.19, and later. From 1.26, only the module's record has the text address.
            0xf0 | 0xf1 => {
                let text = word(3).filter(|&text| text != 0).or(text)?;
                (
                    4,
                    text,
                    if layout == 0xf0 { 9 } else { 10 },
                    [part(8)?, part(8)?, part(4)?, part(7)?],
                )
            }
            _ => return None,
        };
        let (count, quantum): (u64, _) = (word(1)?, quantum.into());
        // The count comes from the file, and offsets are multiples of it.
        let count = count.min(index.len() as u64);
        Some(Self { count, width, text, quantum, index, records, fields, names, values })
    }

    pub fn is_of_go_1_18_or_later(&self) -> bool {
        self.width == 4
    }

    /// The functions in order of address, as far as the table is sound.
    pub fn iter(&self) -> impl Iterator<Item = Function<'a>> {
        (0..self.count).map_while(|n| self.function(n))
    }

    /// The function that starts at this address.
    pub fn at(&self, address: u64) -> Option<Function<'a>> {
        self.containing(address).filter(|function| function.addresses.start == address)
    }

    pub fn containing(&self, address: u64) -> Option<Function<'a>> {
        let mut range = 0..self.count;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            let function = self.function(middle)?;
            if address < function.addresses.start {
                range.end = middle;
            } else if address >= function.addresses.end {
                range.start = middle + 1;
            } else {
                return Some(function);
            }
        }
        None
    }

    fn function(&self, n: u64) -> Option<Function<'a>> {
        let number = |n: u64| match self.width {
            4 => u32_at(self.index, 4 * n).map(u64::from),
            _ => u64_at(self.index, 8 * n),
        };
        let address = |n: u64| self.text.checked_add(number(2 * n)?);
        let record = self.records.get(number(2 * n + 1)?.checked_add(self.width)? as usize..)?;
        let name = self.names.get(u32_at(record, 0)? as usize..)?;
        let name = &name[..name.len().min(LONGEST_NAME)];
        let name = &name[..memchr::memchr(0, name).unwrap_or(name.len())];
        let addresses = address(n)?..address(n + 1)?;
        (addresses.start <= addresses.end).then_some(Function {
            name,
            addresses,
            table: *self,
            record,
        })
    }
}

impl Function<'_> {
    /// How far the function has moved the stack pointer down, when it is at this address.
    pub fn frame_size(&self, address: u64) -> Option<u64> {
        let runs = self.runs(u32_at(self.record, 4 * STACK_POINTER_FIELD)?);
        runs.iter().rfind(|(from, _)| *from <= address)?.1.try_into().ok()
    }

    /// For an address, the function's own line, and the callee's line if the code was inlined.
    pub(super) fn lines(&self) -> Option<impl Fn(u64) -> Option<(u32, Option<u32>)> + use<>> {
        let field = |n: u64| u32_at(self.record, 4 * n);
        let (lines, extra_tables) = (self.runs(field(5)?), field(6)?);
        let inlining = match u64::from(extra_tables) > INLINING {
            true => self.runs(field(self.table.fields + INLINING)?),
            false => Vec::new(),
        };
        let up_to = |runs: &[(u64, i32)], address| runs.partition_point(|run| run.0 <= address);
        let is_inlined = move |address| {
            inlining[..up_to(&inlining, address)].last().is_some_and(|(_, callee)| *callee >= 0)
        };
        Some(move |address| {
            let onwards = &lines[up_to(&lines, address).checked_sub(1)?..];
            // What follows an inlined call is nearly always the use of its result.
            let (_, own) = onwards.iter().find(|(from, _)| !is_inlined(address.max(*from)))?;
            let callee = onwards.first().filter(|_| is_inlined(address));
            Some((own.unsigned_abs(), callee.map(|(_, line)| line.unsigned_abs())))
        })
    }

    /// A table is pairs of varints: a zigzag change of the value, and for how long that holds.
    fn runs(&self, offset: u32) -> Vec<(u64, i32)> {
        let table = self.table.values.get(offset as usize..).filter(|_| offset != 0);
        let mut bytes = table.unwrap_or_default();
        let mut next = || prost::encoding::decode_varint(&mut bytes).ok();
        let (mut runs, mut address, mut value) = (Vec::new(), self.addresses.start, -1i32);
        while let (Some(change), Some(length @ 1..)) = (next(), next()) {
            if (change == 0 && !runs.is_empty()) || address >= self.addresses.end {
                break;
            }
            value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            runs.push((address, value));
            address = address.saturating_add(length.saturating_mul(self.table.quantum));
        }
        runs
    }
}
