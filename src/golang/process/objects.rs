//! Values in the process, followed by their types.

use super::types::{Kind, Type, Types};

/// A longer slice was misread, or is of no use.
const MOST_ELEMENTS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub(super) types: &'a Types,
    pub ty: Type,
    pub address: u64,
}

impl<'a> Object<'a> {
    pub fn new(types: &'a Types, ty: Type, address: u64) -> Self {
        Self { types, ty, address }
    }

    /// The value of an `interface{}` that is given as its two words.
    pub fn in_interface(types: &'a Types, ty: u64, data_word: u64) -> Option<Self> {
        let ty = types.at(ty)?;
        let address = if ty.is_direct { data_word } else { types.memory().u64(data_word).ok()? };
        Some(Self { types, ty, address })
    }

    /// Of a struct, or of the one that a pointer leads to.
    pub fn field(&self, name: &str) -> Option<Self> {
        let this = if self.ty.kind == Kind::Pointer { self.target()? } else { *self };
        let fields = self.types.fields(this.ty)?;
        let field = fields.iter().find(|field| field.name == name)?;
        Some(this.part(field.ty, field.offset))
    }

    pub fn fields(&self) -> Vec<Self> {
        let fields = self.types.fields(self.ty).unwrap_or_default();
        fields.iter().map(|field| self.part(field.ty, field.offset)).collect()
    }

    /// What a pointer or an interface leads to. `None` for nil.
    pub fn target(&self) -> Option<Self> {
        let first = self.word(0).filter(|word| *word != 0)?;
        match self.ty.kind {
            Kind::Pointer => {
                Some(Self { ty: self.types.element(self.ty)?, address: first, ..*self })
            }
            Kind::Interface => {
                // One with methods starts with their table, whose second word is the type.
                let ty = match self.types.detail(self.ty, 2)? {
                    0 => first,
                    _ => self.types.memory().u64(first.checked_add(8)?).ok()?,
                };
                Self::in_interface(self.types, ty, self.address.checked_add(8)?)
            }
            _ => None,
        }
    }

    /// The bits of a value that fits in a word, such as a bool, a number or a pointer.
    pub fn bits(&self) -> Option<u64> {
        let mut word = [0; 8];
        let bytes = self.types.memory().read(self.address, self.ty.size).ok()?;
        word.get_mut(..bytes.len())?.copy_from_slice(&bytes);
        Some(u64::from_le_bytes(word))
    }

    pub fn string(&self) -> Option<String> {
        (self.ty.kind == Kind::String).then_some(())?;
        String::from_utf8(self.types.memory().read(self.word(0)?, self.word(1)?).ok()?).ok()
    }

    /// Of a slice or an array.
    pub fn elements(&self) -> Option<Vec<Self>> {
        let (start, count) = match self.ty.kind {
            Kind::Slice => (self.word(0)?, self.word(1)?),
            Kind::Array => (self.address, self.types.detail(self.ty, 2)?),
            _ => return None,
        };
        let first = Self { ty: self.types.element(self.ty)?, address: start, ..*self };
        (count <= MOST_ELEMENTS).then(|| (0..count).map(|index| first.nth(index)).collect())
    }

    pub fn word(&self, index: u64) -> Option<u64> {
        self.types.memory().u64(self.address.checked_add(8 * index)?).ok()
    }

    /// A later element of the array that starts with this one.
    pub(super) fn nth(&self, index: u64) -> Self {
        self.part(self.ty, index.wrapping_mul(self.ty.size))
    }

    fn part(&self, ty: Type, offset: u64) -> Self {
        Self { ty, address: self.address.wrapping_add(offset), ..*self }
    }
}
