//! The string constants that a provider's code uses next to a given one.
//!
//! A validator's pattern stands next to its message, and an attribute's values next to its name.

use std::ops::Range;

use super::executable::{Executable, Image, Region};
use super::literals;

/// In the import path of a provider's own packages, by convention.
const OWN_PACKAGES: &[u8] = b"terraform-provider-";
/// Bytes of code on each side that count as near.
const NEAR: usize = 700;
/// A message and a constant are the same if they have this much in common.
const TELLING: usize = 14;
const LONGEST: u64 = 400;
/// Of the places that use one constant.
const MOST_USES: usize = 4;

pub struct Neighbours {
    executable: Executable,
    /// Sorted by key.
    uses: Vec<Use>,
}

/// An instruction that loads the address of some text.
#[derive(Clone, Copy)]
struct Use {
    /// How the text starts, after a leading verb such as `%q `.
    key: [u8; 8],
    /// Of that start, in the constants.
    text: u32,
    code: u32,
}

struct Sections<'a> {
    image: Image<'a>,
    code: Region<'a>,
    constants: Region<'a>,
}

impl Neighbours {
    /// Reads the provider's own code once. It finds nothing unless that is Go for amd64 or arm64.
    pub fn of(executable: Executable) -> Self {
        let mut uses = Sections::of(&executable).map(|it| it.uses()).unwrap_or_default();
        uses.sort_unstable_by_key(|it| (it.key, it.code));
        Self { executable, uses }
    }

    /// The constants near those of which this message was made, the nearest first.
    pub fn of_message(&self, message: &str) -> Vec<&str> {
        let Some(sections) = Sections::of(&self.executable) else { return Vec::new() };
        let mut found = Vec::new();
        for rest in (0..message.len()).map(|start| &message.as_bytes()[start..]) {
            let likeness =
                |it: &Use| sections.text(it).iter().zip(rest).take_while(|(a, b)| a == b).count();
            let alike = self.starting_with(rest.get(..8).unwrap_or(b"\0"));
            found.extend(alike.iter().map(|it| (likeness(it), it)).filter(|it| it.0 >= TELLING));
        }
        found.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        found.iter().take(MOST_USES).flat_map(|(_, it)| sections.near(it)).collect()
    }

    /// The constants near this very one.
    pub fn of_name(&self, name: &str) -> Vec<&str> {
        let Some(sections) = Sections::of(&self.executable) else { return Vec::new() };
        let is_it = |it: &&Use| {
            sections.text(it).starts_with(name.as_bytes())
                && sections.lengths(it.code as usize).contains(&(name.len() as u64))
        };
        let alike = self.starting_with(&name.as_bytes()[..name.len().min(8)]).iter();
        alike.filter(is_it).take(MOST_USES).flat_map(|it| sections.near(it)).collect()
    }

    fn starting_with(&self, start: &[u8]) -> &[Use] {
        let later = &self.uses[self.uses.partition_point(|it| it.key[..start.len()] < *start)..];
        &later[..later.partition_point(|it| it.key.starts_with(start))]
    }
}

impl<'a> Sections<'a> {
    fn of(executable: &'a Executable) -> Option<Self> {
        let image = executable.image()?;
        Some(Self { code: image.section(".text")?, constants: image.section(".rodata")?, image })
    }

    fn uses(&self) -> Vec<Use> {
        let functions =
            self.image.functions().into_iter().flat_map(|table| Vec::from_iter(table.iter()));
        let own = functions.filter(|it| memchr::memmem::find(it.name, OWN_PACKAGES).is_some());
        let offset = |address: u64| address.saturating_sub(self.code.address) as usize;
        let mut ranges =
            Vec::from_iter(own.map(|it| offset(it.addresses.start)..offset(it.addresses.end)));
        if ranges.is_empty() {
            ranges.push(0..self.code.bytes.len());
        }
        let mut uses = Vec::new();
        for range in ranges {
            self.each_text(range, |code, text| uses.extend(self.use_of(code, text)));
        }
        uses
    }

    fn use_of(&self, code: usize, text: usize) -> Option<Use> {
        let verb = match self.constants.bytes.get(text..)? {
            [b'%', _, b' ', ..] => 3,
            [b'%', _, b':', b' ', ..] => 4,
            _ => 0,
        };
        let key = *self.constants.bytes.get(text + verb..)?.first_chunk::<8>()?;
        key.iter().all(|byte| (b' '..=b'~').contains(byte)).then_some(())?;
        Some(Use { key, text: (text + verb).try_into().ok()?, code: code.try_into().ok()? })
    }

    /// With the offsets of each instruction that loads a constant's address, and of that constant.
    fn each_text(&self, range: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        let start = self.code.address.wrapping_add(range.start as u64);
        let code = self.code.bytes.get(range.clone()).unwrap_or_default();
        literals::each_address(self.image.architecture(), start, code, |at, address| {
            let text = address.wrapping_sub(self.constants.address) as usize;
            if text < self.constants.bytes.len() {
                visit(range.start + at, text);
            }
        });
    }

    fn text(&self, of: &Use) -> &'a [u8] {
        &self.constants.bytes[of.text as usize..]
    }

    /// One of them is the length of the text that the instruction loads.
    fn lengths(&self, code: usize) -> Vec<u64> {
        literals::numbers_near(self.image.architecture(), self.code.bytes, code)
    }

    /// Some are cut at a wrong length, because the code does not always show which is meant.
    fn near(&self, of: &Use) -> Vec<&'a str> {
        let (middle, mut found) = (of.code as usize, Vec::new());
        let range = middle.saturating_sub(NEAR)..self.code.bytes.len().min(middle + NEAR);
        self.each_text(range, |code, text| {
            for length in self.lengths(code).into_iter().filter(|it| (1..=LONGEST).contains(it)) {
                let bytes = self.constants.bytes[text..].get(..length as usize);
                let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
                found.extend(text.filter(|it| !it.contains(char::is_control)).map(|it| (code, it)));
            }
        });
        found.retain(|(code, _)| *code != middle);
        found.sort_by_key(|(code, _)| code.abs_diff(middle));
        found.into_iter().map(|(_, text)| text).collect()
    }
}
