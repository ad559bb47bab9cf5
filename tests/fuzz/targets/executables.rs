//! A provider's executable.

use tfbrace::internals::golang::{Executable, FunctionTable};

use super::target::{Target, file_with};

pub const TARGETS: &[Target] = &[
    Target {
        name: "functions",
        check: functions,
        seeds: &[
            b"\xfb\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x28\0\0\0\0\0\0\0\
              \x20\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x34\0\0\0main.main\0",
            b"\xf1\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\
              \x48\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x48\0\0\0\0\0\0\0\x4c\0\0\0\0\0\0\0\
              f.g\0\0\0\0\0\x0c\0\0\0\x10\0\0\0\0\0\0\0\0\0\0\0",
        ],
    },
    Target {
        name: "executable",
        check: executable,
        seeds: &[
            // `lea rax, [rip+0xff9]; mov ebx, 6; call +0`, a string, and a header that points to it.
            b"\x48\x8d\x05\xf9\x0f\0\0\xbb\x06\0\0\0\xe8\0\0\0\0|no key\x05*ab.C|\0\x20\0\0\0\0\0\0\x06\0\0\0\0\0\0\0|\
              \xfb\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\x28\0\0\0\0\0\0\0\
              \x11\x10\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\x34\0\0\0main.main\0|\0\x30\0\0\0\0\0\0\x08\0\0\0\0\0\0\0\0\x20\0\0\0\0\0\0",
            // A call, and a table that claims more functions than can be counted.
            b"\x48\x8d\x05\xf9\x0f\0\0\xbb\x06\0\0\0\xe8\0\0\0\0|no key||\
              \xfb\xff\xff\xff\0\0\x01\x08\x01\0\0\0\0\0\x3f\x3c\0\x10\0\0\0\0\0\0\x28\0\0\0\0\0\0\0\
              \x11\x10\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\x34\0\0\0main.main\0",
        ],
    },
];

/// Each section's name and type. The first is loaded at 0x1000, the second at 0x2000, and so on.
const SECTIONS: [(&str, u64); 6] =
    [(".text", 1), (".rodata", 1), (".data", 1), (".gopclntab", 1), (".rela", 4), (".shstrtab", 3)];
const AMD64: u16 = 62;
const ARM64: u16 = 183;

fn functions(bytes: &[u8]) {
    for function in FunctionTable::find(|_| Some(bytes), None).iter().flat_map(FunctionTable::iter)
    {
        assert!(function.addresses.start <= function.addresses.end);
    }
}

/// As the whole file, and as the sections of a sound one, which a fuzzer would seldom reach.
fn executable(bytes: &[u8]) {
    for content in [bytes, &elf(AMD64, bytes), &elf(ARM64, bytes)] {
        let file = file_with(content);
        let Ok(executable) = Executable::open(file.path()) else { continue };
        assert!(executable.string_constants(|_| true).iter().all(|text| text.len() >= 4));
        assert!(executable.types_among(&["ab.C"]).len() <= 1);
        assert!(executable.literals(&["main.main"]).len() <= 1);
        let _ = executable.constants();
    }
}

/// An ELF file whose sections are the parts of `bytes` between each `|` and the next.
fn elf(machine: u16, bytes: &[u8]) -> Vec<u8> {
    let names = SECTIONS.map(|(name, _)| format!("\0{name}")).concat() + "\0";
    let parts = bytes.splitn(SECTIONS.len() - 1, |byte| *byte == b'|');
    let parts = parts.chain(std::iter::repeat(&[][..])).take(SECTIONS.len() - 1);
    let (mut file, mut headers, mut name) = (vec![0; 64], vec![0; 64], 1);
    for (number, (part, (text, kind))) in (1..).zip(parts.chain([names.as_bytes()]).zip(SECTIONS)) {
        let (offset, size) = (file.len() as u64, part.len() as u64);
        let header = [name | kind << 32, 2, number << 12, offset, size, 0, 8, 24];
        headers.extend(header.map(u64::to_le_bytes).concat());
        file.extend(part);
        file.resize(file.len().next_multiple_of(8), 0);
        name += text.len() as u64 + 1;
    }
    let (table, count) = (file.len() as u64, SECTIONS.len() as u16);
    file[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    file[16..22].copy_from_slice(&[3, machine, 1].map(u16::to_le_bytes).concat());
    file[40..48].copy_from_slice(&table.to_le_bytes());
    file[52..64].copy_from_slice(&[64, 56, 0, 64, count + 1, count].map(u16::to_le_bytes).concat());
    [file, headers].concat()
}

#[test]
fn the_seed_reaches_the_readers_of_code_and_of_types() {
    let file = file_with(&elf(AMD64, TARGETS[1].seeds[0]));
    let executable = Executable::open(file.path()).unwrap();
    assert!(executable.string_constants(|_| true).contains("no key"));
    assert_eq!(executable.types_among(&["ab.C"]).len(), 1);
    assert_eq!(executable.literals(&["main.main"]).len(), 1);
}
