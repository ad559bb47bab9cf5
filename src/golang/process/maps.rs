//! The entries of a Go map: a Swiss table from Go 1.24, and chained buckets before.

use super::objects::Object;
use super::types::Kind;

/// In a bucket's hashes, lower numbers mark a cell that is empty or has moved.
const LOWEST_HASH: u64 = 5;
const SAME_SIZE_GROWTH: u8 = 8;
const FREE_SLOT: u8 = 0x80;
const MOST_GROUPS: usize = 1 << 17;

type Entry<'a> = (Object<'a>, Object<'a>);

impl<'a> Object<'a> {
    /// Keys and values. `None` for a map that is half changed.
    pub fn entries(&self) -> Option<Vec<Entry<'a>>> {
        (self.ty.kind == Kind::Map).then_some(())?;
        let Some(header) = self.word(0).filter(|header| *header != 0) else {
            return Some(Vec::new());
        };
        let header = self.types.memory().words(header..header.checked_add(32)?).ok()?;
        let &[count, sizes, first, second] = &header[..] else { return None };
        let group = Self { ty: self.types.at(self.types.detail(self.ty, 2)?)?, ..*self };
        let entries = match group.field("ctrl") {
            _ if count == 0 => Vec::new(),
            Some(_) => in_tables(group, first, second)?,
            None => in_buckets(group, sizes, first, second)?,
        };
        (entries.len() as u64 == count).then_some(entries)
    }
}

fn in_tables<'a>(group: Object<'a>, directory: u64, length: u64) -> Option<Vec<Entry<'a>>> {
    let memory = group.types.memory();
    // A small map is one group, with no directory.
    let mut groups =
        Vec::from_iter((length == 0).then_some(Object { address: directory, ..group }));
    let mut tables =
        memory.words(directory..directory.checked_add(length.checked_mul(8)?)?).ok()?;
    tables.dedup();
    for table in tables {
        let words = memory.words(table..table.checked_add(32)?).ok()?;
        let first = Object { address: words[2], ..group };
        groups.extend((0..=words[3]).take(MOST_GROUPS - groups.len()).map(|n| first.nth(n)));
    }
    let mut entries = Vec::new();
    for group in groups {
        let controls = group.field("ctrl")?.bits()?.to_le_bytes();
        for (slot, control) in group.field("slots")?.elements()?.into_iter().zip(controls) {
            if control & FREE_SLOT == 0 {
                entries.push((slot.field("key")?, slot.field("elem")?));
            }
        }
    }
    Some(entries)
}

/// While the map grows, some entries are still in the `old` buckets.
fn in_buckets<'a>(bucket: Object<'a>, sizes: u64, new: u64, old: u64) -> Option<Vec<Entry<'a>>> {
    let [flags, bits, ..] = sizes.to_le_bytes();
    let count = 1u64.checked_shl(bits.into())?;
    let old_count = if flags & SAME_SIZE_GROWTH == 0 { count / 2 } else { count };
    let arrays = [(new, count), (old, old_count)].into_iter().filter(|(start, _)| *start != 0);
    let heads = arrays.flat_map(|(address, count)| {
        (0..count).map(move |index| Object { address, ..bucket }.nth(index))
    });
    let chains = heads.flat_map(|head| {
        std::iter::successors(Some(head), |bucket| {
            let address = bucket.field("overflow")?.bits().filter(|next| *next != 0)?;
            Some(Object { address, ..*bucket })
        })
    });
    let mut entries = Vec::new();
    for bucket in chains.take(MOST_GROUPS) {
        let [hashes, keys, values, ..] = bucket.fields()[..] else { return None };
        let cells = keys.elements()?.into_iter().zip(values.elements()?);
        let used = cells.zip(hashes.bits()?.to_le_bytes());
        entries.extend(used.filter(|(_, hash)| u64::from(*hash) >= LOWEST_HASH).map(|it| it.0));
    }
    Some(entries)
}
