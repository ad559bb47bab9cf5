//! The sections of a provider's ELF file, at the addresses for which it was linked.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM, SectionHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable};

use super::{Unarmed, processor, refused};
use crate::crash::executable::FunctionTable;

/// Mapped, because only a few megabytes are read of a file that may have a thousand.
pub fn map(path: &Path) -> Result<Mmap, Unarmed> {
    let file = File::open(path).map_err(refused("open the provider's binary"))?;
    let unmappable = refused("map the provider's binary");
    // SAFETY: the kernel refuses writes to a running executable, and one that is only being
    // checked is an installed provider, which is replaced whole and never edited.
    let map = unsafe { MmapOptions::new().map_copy_read_only(&file) }.map_err(&unmappable)?;

    // In a position-independent binary, some linkers leave the function table's addresses for the
    // loader to fill in. They are then filled in here, in a private copy.
    let pointers: Vec<(usize, [u8; 8])> = {
        let executable = Executable::parse(&map)?;
        if executable.is_prefilled() {
            return Ok(map);
        }
        executable.table_pointers().collect()
    };
    let mut copy = map.make_mut().map_err(&unmappable)?;
    for (at, pointer) in pointers {
        copy[at..][..8].copy_from_slice(&pointer);
    }
    copy.make_read_only().map_err(unmappable)
}

/// Bytes, and where they are loaded.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

impl<'a> Region<'a> {
    pub fn slice(&self, addresses: Range<u64>) -> Option<Region<'a>> {
        let start = addresses.start.checked_sub(self.address)? as usize;
        let end = addresses.end.checked_sub(self.address)? as usize;
        Some(Region { address: addresses.start, bytes: self.bytes.get(start..end)? })
    }

    fn word(&self, address: u64) -> Option<&'a [u8; 8]> {
        self.bytes.get(address.checked_sub(self.address)? as usize..)?.first_chunk()
    }
}

pub struct Executable<'a> {
    file: &'a [u8],
    sections: SectionTable<'a, FileHeader64<LE>>,
    pub entry: u64,
}

impl<'a> Executable<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, Unarmed> {
        let header = FileHeader64::<LE>::parse(file)
            .ok()
            .filter(|header| {
                header.is_little_endian() && header.e_machine(LE) == processor::MACHINE
            })
            .ok_or(Unarmed::ForeignFormat)?;
        let sections = header.sections(LE, file).map_err(|_| Unarmed::ForeignFormat)?;
        Ok(Self { file, sections, entry: header.e_entry(LE) })
    }

    pub fn functions(&self) -> Result<FunctionTable<'a>, Unarmed> {
        FunctionTable::find(|name| Some(self.section(name)?.bytes)).ok_or_else(|| {
            match self.extent(".noptrbss") {
                Some(_) => Unarmed::Unrecognised("a function table of a known layout"),
                None => Unarmed::NotGo,
            }
        })
    }

    pub fn section(&self, name: &str) -> Option<Region<'a>> {
        self.region(self.sections.section_by_name(LE, name.as_bytes())?.1)
    }

    fn region(&self, section: &SectionHeader64<LE>) -> Option<Region<'a>> {
        Some(Region { address: section.sh_addr(LE), bytes: section.data(LE, self.file).ok()? })
    }

    /// The addresses of a section, which need have no bytes in the file.
    pub fn extent(&self, name: &str) -> Option<Range<u64>> {
        let (_, section) = self.sections.section_by_name(LE, name.as_bytes())?;
        let start = section.sh_addr(LE);
        Some(start..start.checked_add(section.sh_size(LE))?)
    }

    /// The pointers that the loader writes: the address of each, and its value as linked.
    fn pointers(&self) -> impl Iterator<Item = (u64, [u8; 8])> {
        let symbols =
            self.sections.symbols(LE, self.file, SHT_DYNSYM).unwrap_or_default().symbols();
        let lists = self.sections.iter().filter_map(|list| list.rela(LE, self.file).ok()?);
        (lists.flat_map(|(relocations, _)| relocations))
            .filter(|relocation| processor::POINTERS.contains(&relocation.r_type(LE, false)))
            .filter_map(move |relocation| {
                let base = symbols.get(relocation.r_sym(LE, false) as usize)?.st_value.get(LE);
                let value = base.checked_add_signed(relocation.r_addend(LE))?;
                // Zero is a library's symbol.
                (value != 0).then(|| (relocation.r_offset(LE), value.to_le_bytes()))
            })
    }

    /// A linker fills in all pointers or none, so the first one tells.
    fn is_prefilled(&self) -> bool {
        self.pointers().next().is_none_or(|(address, value)| {
            let mut sections = self.sections.iter().filter_map(|section| self.region(section));
            sections.any(|section| section.word(address) == Some(&value))
        })
    }

    /// The pointers that the loader writes into the sections that lead to the function table: the
    /// place of each in the file, and its value.
    fn table_pointers(&self) -> impl Iterator<Item = (usize, [u8; 8])> {
        let table = FunctionTable::SECTIONS.into_iter().find_map(|name| self.section(name));
        let sections: Vec<Region> = table.into_iter().chain(self.section(".go.module")).collect();
        self.pointers().filter_map(move |(address, value)| {
            let word = sections.iter().find_map(|section| section.word(address))?;
            Some((self.file.element_offset(&word[0])?, value))
        })
    }
}
