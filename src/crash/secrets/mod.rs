//! Keeps secrets out of a crash's message, by showing only text that is known to be safe.
//!
//! That is what Go's runtime wrote, the string constants of the provider's executable, and the
//! names of types. Even such text is masked if it was also a value on the wire.

mod constants;
mod mask;
mod memory;
mod raw_log;
#[cfg(test)]
mod tests;
mod text;
mod type_names;

use std::collections::BTreeSet;

use parking_lot::Mutex;

use self::mask::Knowledge;
use self::memory::ValueStore;
pub use self::raw_log::mask_by_form;
pub use self::text::{MASK, printable};
use super::request::Request;
use crate::environment::Environment;
use crate::golang::Executable;
use crate::value::{Name, Type, Value};

/// The values that could be mistaken for the provider's own text. It has no `Debug`, and its size
/// is bounded.
#[derive(Default)]
pub struct Secrets(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    environment: ValueStore,
    recent: ValueStore,
    /// The names in the schemas of the calls that crashed.
    names: BTreeSet<Name>,
    /// What rules look for in a message.
    sought: BTreeSet<String>,
}

impl Secrets {
    /// For anything that crosses the wire, in any encoding. Only text with a space in it is kept,
    /// since a constant is shown only if it has several words. That needs no decoding.
    pub fn remember_phrases(&self, bytes: &[u8]) {
        let recent = &mut self.0.lock().recent;
        memory::phrases(bytes).for_each(|phrase| recent.add(phrase));
    }

    /// For the requests that a message most likely repeats: those in flight at a crash, and the
    /// provider's configuration. All of their strings and map keys are kept.
    pub fn remember_request(&self, request: &Request<'_>) {
        let Remembered { recent, names, .. } = &mut *self.0.lock();
        for value in [request.config, request.planned, request.prior].into_iter().flatten() {
            add_value(recent, value);
        }
        names.insert(request.type_name.into());
        add_names(names, &request.schema.ty);
    }

    pub fn pin_environment(&self, environment: &Environment) {
        let pinned = &mut self.0.lock().environment;
        // A shorter value is a switch, and would hide the numbers 0 and 1.
        for (_, value) in environment.iter().filter(|(_, value)| value.len() > 2) {
            pinned.add(value.as_encoded_bytes());
        }
    }

    /// Text that a rule file holds is no secret, and `fix` must find it in the masked message too.
    pub fn allow(&self, sought: &str) {
        self.0.lock().sought.insert(sought.into());
    }

    /// Makes a panic's message or a fatal line fit to print and to store.
    pub fn mask(&self, text: &str, executable: Option<&Executable>) -> String {
        let text = self::text::shortened(text);
        let executable = executable.filter(|_| !mask::is_all_runtime_wording(text));
        let constants = executable.map(|it| it.string_constants(constants::may_start_in(text)));
        let types = executable.map(|it| it.types_among(&type_names::qualified_names(text)));
        self.mask_knowing(text, constants.into_iter().flatten(), types.into_iter().flatten())
    }

    fn mask_knowing<'a>(
        &self,
        text: &str,
        constants: impl IntoIterator<Item = &'a str>,
        types: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let (values, names, sought) = {
            let Remembered { environment, recent, names, sought } = &*self.0.lock();
            (memory::SeenValues::of(&[environment, recent]), names.clone(), sought.clone())
        };
        let (constants, types) = (constants.into_iter().collect(), types.into_iter().collect());
        printable(&mask::mask(text, &Knowledge { constants, types, names, sought, values }))
    }
}

fn add_value(memory: &mut ValueStore, value: &Value) {
    match value {
        Value::Null | Value::Unknown(_) | Value::Bool(_) | Value::Number(_) => {}
        Value::String(text) => memory.add(text.as_bytes()),
        Value::Dynamic(_, inner) => add_value(memory, inner),
        Value::List(items) | Value::Set(items) | Value::Tuple(items) => {
            items.iter().for_each(|item| add_value(memory, item));
        }
        Value::Map(entries) => {
            for (key, entry) in entries {
                memory.add(key.as_bytes());
                add_value(memory, entry);
            }
        }
        Value::Object(attributes) => {
            attributes.iter().for_each(|(_, attribute)| add_value(memory, attribute));
        }
    }
}

fn add_names(names: &mut BTreeSet<Name>, ty: &Type) {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => add_names(names, element),
        Type::Object(attributes) => {
            for (name, ty) in attributes.iter() {
                names.insert(name.clone());
                add_names(names, ty);
            }
        }
        _ => {}
    }
}
