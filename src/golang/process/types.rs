//! Go's descriptions of its types, which the collector and package `reflect` need at run time.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::memory::Memory;
use super::program::Program;
use crate::golang::numbers::u64_at;

/// What every description starts with. What is particular to its kind follows.
const COMMON_SIZE: usize = 48;
const FLAGS_OFFSET: usize = 20;
const KIND_OFFSET: usize = 23;
/// In the kind up to Go 1.25, and in the flags from then on.
const STORED_IN_INTERFACE: u8 = 1 << 5;
const MOST_FIELDS: u64 = 4096;

/// The types of one process.
pub struct Types {
    memory: Arc<Memory>,
    /// Before Go 1.19, a field's offset is stored doubled.
    offset_shift: u32,
    fields: Mutex<HashMap<u64, Arc<[Field]>>>,
    found: Mutex<HashMap<String, Option<Type>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Integer,
    Array,
    Function,
    Interface,
    Map,
    /// Also a channel, and an `unsafe.Pointer`.
    Pointer,
    Slice,
    String,
    Struct,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub(super) address: u64,
    pub size: u64,
    pub kind: Kind,
    /// An interface holds the value itself, and no pointer to it.
    pub(super) is_direct: bool,
}

pub(super) struct Field {
    pub name: String,
    pub ty: Type,
    pub offset: u64,
}

impl Types {
    pub fn new(memory: Arc<Memory>, offset_shift: u32) -> Self {
        Self { memory, offset_shift, fields: Mutex::default(), found: Mutex::default() }
    }

    /// With the type of a goroutine's record, whose known second field shows how offsets are stored.
    pub fn discover(memory: Arc<Memory>, program: &Program) -> Option<(Self, Type)> {
        let types = Self::new(memory, 0);
        let goroutine = types.find(program, "runtime.malg", &["stackguard0", "goid"])?;
        let offset_shift = u32::from(types.fields(goroutine)?.get(1)?.offset == 32);
        Some((Self { offset_shift, fields: Mutex::default(), ..types }, goroutine))
    }

    /// The struct with these fields that a function allocates, or asserts a pointer to. `function`
    /// is the end of its name.
    pub fn find(&self, program: &Program, function: &str, names: &[&str]) -> Option<Type> {
        let has_all = |fields: Arc<[Field]>| {
            names.iter().all(|name| fields.iter().any(|field| field.name == *name))
        };
        let search = || {
            let used = program.data_used_at(program.find_function(function)?);
            let mut structs = used.filter_map(|address| match self.at(address)? {
                pointer if pointer.kind == Kind::Pointer => self.element(pointer),
                other => Some(other),
            });
            structs.find(|ty| self.fields(*ty).is_some_and(has_all))
        };
        *self.found.lock().entry(format!("{function} {names:?}")).or_insert_with(search)
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(super) fn at(&self, address: u64) -> Option<Type> {
        let common = self.memory.array::<COMMON_SIZE>(address).ok()?;
        let kind = match common[KIND_OFFSET] % STORED_IN_INTERFACE {
            1 => Kind::Bool,
            2..=12 => Kind::Integer,
            17 => Kind::Array,
            19 => Kind::Function,
            20 => Kind::Interface,
            21 => Kind::Map,
            18 | 22 | 26 => Kind::Pointer,
            23 => Kind::Slice,
            24 => Kind::String,
            25 => Kind::Struct,
            _ => Kind::Other,
        };
        let is_direct = (common[KIND_OFFSET] | common[FLAGS_OFFSET]) & STORED_IN_INTERFACE != 0;
        Some(Type { address, size: u64_at(&common, 0)?, kind, is_direct })
    }

    /// A word of what is particular to the type's kind.
    pub(super) fn detail(&self, ty: Type, index: u64) -> Option<u64> {
        self.memory.u64(ty.address.checked_add(COMMON_SIZE as u64 + 8 * index)?).ok()
    }

    /// Of a pointer, a slice or an array.
    pub(super) fn element(&self, ty: Type) -> Option<Type> {
        self.at(self.detail(ty, 0)?)
    }

    pub(super) fn fields(&self, ty: Type) -> Option<Arc<[Field]>> {
        if let Some(known) = self.fields.lock().get(&ty.address) {
            return Some(known.clone());
        }
        let (list, count) = (self.detail(ty, 1)?, self.detail(ty, 2)?);
        (ty.kind == Kind::Struct && count <= MOST_FIELDS).then_some(())?;
        let words = self.memory.words(list..list.checked_add(24 * count)?).ok()?;
        let field = |&[name, ty, offset]: &[u64; 3]| {
            let offset = offset >> self.offset_shift;
            Some(Field { name: self.name(name)?, ty: self.at(ty)?, offset })
        };
        let fields: Arc<[Field]> = words.as_chunks().0.iter().map(field).collect::<Option<_>>()?;
        self.fields.lock().insert(ty.address, fields.clone());
        Some(fields)
    }

    /// Flags, a length and the text. Before Go 1.17 the length has two bytes, the first of them zero.
    fn name(&self, address: u64) -> Option<String> {
        let (start, length) = match self.memory.array(address).ok()? {
            [_, 0, length] => (3, length),
            [_, length, _] => (2, length),
        };
        let text = self.memory.read(address.checked_add(start)?, length.into()).ok()?;
        Some(String::from_utf8_lossy(&text).into_owned())
    }
}
