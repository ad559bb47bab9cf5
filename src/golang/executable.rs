//! A program's file: its sections, its functions and its string constants.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};
use object::{Architecture, BinaryFormat, Object as _, ObjectSection as _};

use super::{Function, FunctionTable, literals, relocations};

/// Mapped, because only a few megabytes are read of a file that may have a thousand.
pub struct Executable(Mmap);

/// The sections of an executable, at the addresses for which it was linked.
pub struct Image<'a>(object::File<'a>);

/// Bytes, and where they are loaded.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A string constant in a function's code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Literal<'a> {
    pub line: u32,
    /// Its line in the function that was inlined there, if one was.
    pub inlined_line: Option<u32>,
    pub text: &'a str,
    /// The function that it is passed to, if that is known.
    pub callee: &'a str,
}

impl Executable {
    pub fn open(file: &Path) -> io::Result<Self> {
        // SAFETY: the map is private, and the file is an installed provider, which the CLIs
        // replace by name and never rewrite in place.
        let map = unsafe { MmapOptions::new().map_copy_read_only(&File::open(file)?) }?;
        let Some(pointers) = relocations::missing_pointers(&map) else { return Ok(Self(map)) };
        let mut copy = map.make_mut()?;
        for (at, pointer) in pointers {
            copy[at..][..8].copy_from_slice(&pointer);
        }
        copy.make_read_only().map(Self)
    }

    pub(super) fn file(&self) -> &[u8] {
        &self.0
    }

    /// `None` for a script, or any other file that is no program.
    pub fn image(&self) -> Option<Image<'_>> {
        object::File::parse(&*self.0).ok().map(Image)
    }

    /// Bytes that hold every string constant.
    pub fn constants(&self) -> &[u8] {
        self.image().and_then(|image| image.section(".rodata")).map_or(&self.0, |found| found.bytes)
    }

    /// The short string constants of each function. One that was inlined everywhere has none, and
    /// the result is empty unless this is a Go program for amd64 or arm64.
    pub fn literals(&self, names: &[&str]) -> Vec<Vec<Literal<'_>>> {
        let Some(image) = self.image() else { return Vec::new() };
        let Some(table) = image.functions() else { return Vec::new() };
        let of = |function: &Function<'_>| {
            let code = image.bytes(function.addresses.clone())?;
            let lines = function.lines()?;
            let literal = |load: literals::Load| {
                let (line, inlined_line) = lines(load.call)?;
                let text = image.bytes(load.address..load.address.checked_add(load.length)?)?;
                let text = str::from_utf8(text).ok()?;
                let callee =
                    table.at(load.callee).and_then(|callee| str::from_utf8(callee.name).ok());
                Some(Literal { line, inlined_line, text, callee: callee.unwrap_or_default() })
            };
            let loads = literals::loads(image.architecture(), function.addresses.start, code);
            Some(loads.into_iter().filter_map(literal).collect())
        };
        let mut all = vec![Vec::new(); names.len()];
        for function in table.iter() {
            for (name, found) in names.iter().zip(&mut all) {
                if name.as_bytes() == function.name {
                    *found = of(&function).unwrap_or_default();
                }
            }
        }
        all
    }
}

impl<'a> Image<'a> {
    pub fn architecture(&self) -> Architecture {
        self.0.architecture()
    }

    pub fn is_elf(&self) -> bool {
        self.0.format() == BinaryFormat::Elf && self.0.is_little_endian()
    }

    pub fn entry(&self) -> u64 {
        self.0.entry()
    }

    pub fn section(&self, name: &str) -> Option<Region<'a>> {
        let section = self.0.section_by_name(name)?;
        Some(Region { address: section.address(), bytes: section.data().ok()? })
    }

    /// A Mach-O file has several sections of one name.
    pub(super) fn sections_named(&self, names: &[&str]) -> Vec<Region<'a>> {
        let named = self.0.sections().filter(|it| it.name().is_ok_and(|it| names.contains(&it)));
        named
            .filter_map(|it| Some(Region { address: it.address(), bytes: it.data().ok()? }))
            .collect()
    }

    /// The addresses of a section, which need have no bytes in the file.
    pub fn extent(&self, name: &str) -> Option<Range<u64>> {
        let section = self.0.section_by_name(name)?;
        Some(section.address()..section.address().checked_add(section.size())?)
    }

    pub fn bytes(&self, addresses: Range<u64>) -> Option<&'a [u8]> {
        let size = addresses.end.checked_sub(addresses.start)?;
        self.0.sections().find_map(|section| section.data_range(addresses.start, size).ok()?)
    }

    pub fn functions(&self) -> Option<FunctionTable<'a>> {
        // On Windows, the module's record has no section of its own.
        let text = self.extent(".text").filter(|_| self.0.format() == BinaryFormat::Pe);
        let section = |name: &str| Some(self.section(name)?.bytes);
        FunctionTable::find(section, text.map(|text| text.start))
    }
}

impl<'a> Region<'a> {
    pub fn slice(&self, addresses: Range<u64>) -> Option<Region<'a>> {
        let start = addresses.start.checked_sub(self.address)? as usize;
        let end = addresses.end.checked_sub(self.address)? as usize;
        Some(Region { address: addresses.start, bytes: self.bytes.get(start..end)? })
    }
}
