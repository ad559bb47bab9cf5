//! An executable's code, at the addresses at which a process has loaded it.

use std::ops::Range;

use super::processor;
use crate::golang::{Executable, Function, FunctionTable, Region};

pub struct Program<'a> {
    functions: FunctionTable<'a>,
    text: Region<'a>,
    /// From the code to the last variable.
    extent: Range<u64>,
    /// The package variables that can hold pointers.
    variables: [Range<u64>; 2],
    /// How far from its linked address a position-independent program was loaded.
    bias: u64,
}

impl<'a> Program<'a> {
    pub fn new(executable: &'a Executable, bias: u64) -> Option<Self> {
        let image = executable.image()?;
        let text = image.section(".text")?;
        let extent = text.address..image.extent(".noptrbss")?.end;
        let variables = [".data", ".bss"].map(|name| image.extent(name).unwrap_or_default());
        Some(Self { functions: image.functions()?, text, extent, variables, bias })
    }

    pub fn variables(&self) -> impl Iterator<Item = Range<u64>> {
        let loaded = |address: u64| address.wrapping_add(self.bias);
        self.variables.iter().map(move |section| loaded(section.start)..loaded(section.end))
    }

    /// Whether the address is in the program itself, and so not in its heap.
    pub fn contains(&self, address: u64) -> bool {
        self.extent.contains(&address.wrapping_sub(self.bias))
    }

    /// The name of the function that starts at an address.
    pub fn function_starting_at(&self, address: u64) -> Option<&'a str> {
        self.functions.at(address.wrapping_sub(self.bias)).map(|function| name(&function))
    }

    /// An address in the first function whose name has this ending. This reads the whole table.
    pub(super) fn find_function(&self, ending: &str) -> Option<u64> {
        let found = self.functions.iter().find(|it| it.name.ends_with(ending.as_bytes()))?;
        Some(found.addresses.start.wrapping_add(self.bias))
    }

    /// The addresses of the variables, constants and types that the function at an address uses.
    pub(super) fn data_used_at(&self, address: u64) -> impl Iterator<Item = u64> {
        let code = self.function(address).and_then(|function| self.text.slice(function.addresses));
        let used = code.into_iter().flat_map(processor::data_addresses);
        used.filter(|at| self.extent.contains(at)).map(|at| at.wrapping_add(self.bias))
    }

    /// The function at an address, and the size of its frame there.
    pub(super) fn frame_at(&self, address: u64) -> Option<(&'a str, u64)> {
        let function = self.function(address)?;
        Some((name(&function), function.frame_size(address.wrapping_sub(self.bias))?))
    }

    fn function(&self, address: u64) -> Option<Function<'a>> {
        self.functions.containing(address.wrapping_sub(self.bias))
    }
}

fn name<'a>(function: &Function<'a>) -> &'a str {
    str::from_utf8(function.name).unwrap_or_default()
}
