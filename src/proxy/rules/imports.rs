//! Tells the read that completes an import from a refresh. Nothing in the request says which it is.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::protocol::{Call, Message, Reply, Rpc, Slot, dynamic};
use crate::value::Value;

/// In an import's reply.
const RESOURCES: u32 = 1;
/// In each of those.
const TYPE_NAME: u32 = 1;
const STATE: u32 = 2;

/// What one connection has imported, by resource type.
#[derive(Default)]
pub struct Imports(Mutex<HashMap<String, Imported>>);

#[derive(Default)]
struct Imported {
    /// An import may bring other types than its own, so their schemas come only with the reads.
    encoded: Vec<Message>,
    states: Vec<Value>,
}

impl Imports {
    pub fn note(&self, reply: &Reply) {
        let message = reply.message.iter().filter(|_| reply.method.rpc == Rpc::ImportResourceState);
        for resource in message.flat_map(|message| message.repeated(RESOURCES)) {
            let name = resource.text(TYPE_NAME).unwrap_or_default().to_owned();
            self.0.lock().entry(name).or_default().encoded.extend(resource.get(STATE));
        }
    }

    /// In doubt it says yes, because a stub that an importer made must never pass for a state.
    pub fn is_completed_by(&self, call: &Call) -> bool {
        if call.rpc() != Rpc::ReadResource {
            return false;
        }
        let mut all = self.0.lock();
        let Some(imported) = call.type_name().and_then(|name| all.get_mut(name)) else {
            return false;
        };
        let Some(schema) = &call.schema else { return true };
        let decode = |state| dynamic::decode(&state, &schema.ty).unwrap_or_default();
        imported.states.extend(imported.encoded.drain(..).map(decode));
        let Some(Ok(state)) = call.value(Slot::Prior, &schema.ty) else { return true };
        imported.states.iter().rev().any(|imported| may_have_become(imported, &state))
    }
}

/// The CLI hands the imported state back in its own spelling: it sorts sets, and normalises numbers
/// and Unicode. So only what has one spelling is compared.
fn may_have_become(imported: &Value, state: &Value) -> bool {
    let Value::Object(attributes) = imported else { return true };
    attributes.iter().all(|(name, old)| {
        let new = state.get(name).unwrap_or(&Value::Null);
        match old.inner() {
            Value::Null => new.is_null(),
            Value::String(text) if text.is_ascii() => new.as_str() == Some(text),
            _ => true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_imported_state_is_recognised_in_any_spelling() {
        let state =
            |id: &str, text| Value::object([("id".into(), id.into()), ("text".into(), text)]);
        let imported = state("a", "e\u{301}".into());
        assert!(may_have_become(&imported, &state("a", "\u{e9}".into())));
        assert!(!may_have_become(&imported, &state("b", "\u{e9}".into())));
        assert!(!may_have_become(&state("a", Value::Null), &imported));
    }
}
