//! Remembers what crossed the wire, to mask it where a crash's message repeats it.

mod encodings;
mod mask;
mod memory;
mod patterns;
#[cfg(test)]
mod tests;

use parking_lot::Mutex;

use self::memory::Memory;
pub use self::patterns::{mask_unseen, printable};
use crate::environment::Environment;
use crate::golang::Executable;
use crate::value::Value;

/// What stands where something was masked.
pub const MASK: &str = "***";

/// Variables that say where and how a program runs. Their words are common in messages.
const HARMLESS: &[&str] = &[
    "HOME",
    "LANG",
    "OLDPWD",
    "PATH",
    "PLUGIN_CLIENT_CERT",
    "PWD",
    "SHELL",
    "TERM",
    "TMPDIR",
    "_",
];

/// It has no `Debug`, and its size is bounded. Once it has had to forget, it masks all text that
/// is not the provider's own.
#[derive(Default)]
pub struct Secrets(Mutex<Memories>);

#[derive(Default)]
struct Memories {
    pinned: Memory,
    recent: Memory,
}

impl Secrets {
    /// Remembers the strings, numbers and map keys of a value.
    pub fn remember(&self, value: &Value) {
        add_value(&mut self.0.lock().recent, value, false);
    }

    /// For private data, an import ID or a raw state.
    pub fn remember_bytes(&self, bytes: &[u8]) {
        self.0.lock().recent.add(bytes);
    }

    /// For a provider's configuration, which no amount of later values pushes out.
    pub fn pin(&self, value: &Value) {
        add_value(&mut self.0.lock().pinned, value, false);
    }

    pub fn pin_environment(&self, environment: &Environment) {
        let pinned = &mut self.0.lock().pinned;
        for (name, value) in environment.iter() {
            if value.len() > 2 && !HARMLESS.iter().any(|harmless| name == *harmless) {
                pinned.add(value.as_encoded_bytes());
            }
        }
    }

    /// Tells it that something crossed the wire which it was not shown.
    pub fn missed(&self) {
        self.0.lock().recent.has_forgotten = true;
    }

    /// Makes a panic's message or a fatal line fit to print and to store. Words that stand with
    /// their neighbours in the provider's `executable` are its own, and are kept.
    pub fn mask(&self, text: &str, executable: Option<&Executable>) -> String {
        self.mask_with_constants(text, executable.map_or(&[], Executable::constants))
    }

    fn mask_with_constants(&self, text: &str, constants: &[u8]) -> String {
        let (known, has_forgotten) = {
            let Memories { pinned, recent } = &*self.0.lock();
            let known = [pinned.entries(), recent.entries()].concat().concat();
            (known, pinned.has_forgotten || recent.has_forgotten)
        };
        mask::mask(patterns::shortened(text), known, has_forgotten, constants)
    }
}

fn add_value(memory: &mut Memory, value: &Value, dynamic: bool) {
    match value {
        Value::Null | Value::Unknown(_) | Value::Bool(_) => {}
        Value::String(text) => memory.add(text.as_bytes()),
        Value::Number(number) => {
            // Small numbers are counts and ports, and would hide every status code.
            if !(&(-999).into()..=&999.into()).contains(&number) {
                memory.add(number.to_string().as_bytes());
            }
        }
        Value::Dynamic(_, inner) => add_value(memory, inner, true),
        Value::List(items) | Value::Set(items) | Value::Tuple(items) => {
            items.iter().for_each(|item| add_value(memory, item, dynamic));
        }
        Value::Map(entries) => {
            for (key, entry) in entries {
                memory.add(key.as_bytes());
                add_value(memory, entry, dynamic);
            }
        }
        Value::Object(attributes) => {
            for (name, attribute) in attributes.iter() {
                if dynamic {
                    memory.add(name.as_bytes());
                }
                add_value(memory, attribute, dynamic);
            }
        }
    }
}
