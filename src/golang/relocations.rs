//! In a position-independent ELF file, some linkers leave the function table's addresses for the
//! loader to fill in.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable};

use super::FunctionTable;

const POINTERS: [elf::RelocationType; 4] =
    [elf::R_X86_64_RELATIVE, elf::R_X86_64_64, elf::R_AARCH64_RELATIVE, elf::R_AARCH64_ABS64];

type Sections<'a> = SectionTable<'a, FileHeader64<LE>>;

/// The words that the file lacks: the place of each in the file, and its value as linked.
pub fn missing_pointers(file: &[u8]) -> Option<Vec<(usize, [u8; 8])>> {
    let (sections, pointers) = (sections(file)?, left_to_loader(file)?);
    let named = |name: &str| Some(sections.section_by_name(LE, name.as_bytes())?.1);
    let wanted = [FunctionTable::SECTIONS.into_iter().find_map(named), named(".go.module")];
    let missing = pointers.filter_map(|(address, value)| {
        let word = wanted.iter().flatten().find_map(|section| word_in(file, section, address))?;
        Some((file.element_offset(&word[0])?, value))
    });
    Some(missing.collect())
}

/// Every pointer of the program, unless the linker has filled them in.
pub fn left_to_loader(file: &[u8]) -> Option<impl Iterator<Item = (u64, [u8; 8])>> {
    let sections = sections(file)?;
    // A linker fills in all pointers or none, so the first one tells.
    let (address, value) = pointers(file, &sections).next()?;
    let is_filled = sections.iter().any(|section| word_in(file, section, address) == Some(&value));
    (!is_filled).then(|| pointers(file, &sections))
}

fn sections(file: &[u8]) -> Option<Sections<'_>> {
    FileHeader64::<LE>::parse(file).ok()?.sections(LE, file).ok()
}

fn word_in<'a>(
    file: &'a [u8],
    section: &elf::SectionHeader64<LE>,
    address: u64,
) -> Option<&'a [u8; 8]> {
    let offset = address.checked_sub(section.sh_addr(LE))?;
    section.data(LE, file).ok()?.get(offset as usize..)?.first_chunk()
}

/// The pointers that the loader writes: the address of each, and its value as linked.
fn pointers<'a>(
    file: &'a [u8],
    sections: &Sections<'a>,
) -> impl Iterator<Item = (u64, [u8; 8])> + use<'a> {
    let symbols = sections.symbols(LE, file, SHT_DYNSYM).unwrap_or_default().symbols();
    let lists = sections.iter().filter_map(move |list| list.rela(LE, file).ok()?);
    (lists.flat_map(|(relocations, _)| relocations))
        .filter(|relocation| POINTERS.contains(&relocation.r_type(LE, false)))
        .filter_map(move |relocation| {
            let base = symbols.get(relocation.r_sym(LE, false) as usize)?.st_value.get(LE);
            let value = base.checked_add_signed(relocation.r_addend(LE))?;
            // Zero is a library's symbol.
            (value != 0).then(|| (relocation.r_offset(LE), value.to_le_bytes()))
        })
}
