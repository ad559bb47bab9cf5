//! The hint for a plan whose only change is an order.

use std::sync::Arc;

use crate::protocol::{Call, Diagnostic, Operation, Reply, Slot, plan};
use crate::rules::guards::reordered_list;
use crate::rules::{FILE_NAME, Rule};

pub fn hint(call: &Call, reply: &Reply, rules: &[Arc<Rule>]) -> Option<Diagnostic> {
    // Most plans change nothing, and their bytes show it.
    let prior = call.field(Slot::Prior);
    if call.operation() != Some(Operation::Update)
        || prior == call.field(Slot::Planned)
        || prior == reply.field(Slot::Planned)
        || reply.is_error()
    {
        return None;
    }
    let (schema, type_name) = (call.schema.as_ref()?, call.type_name()?);
    let request = |slot| call.value(slot, &schema.ty)?.ok();
    let (prior, planned) = (request(Slot::Prior)?, reply.value(Slot::Planned, &schema.ty)?.ok()?);
    let path = reordered_list(schema, &prior, &planned, &request(Slot::Config)?)?;

    let names = path.names().collect::<Vec<_>>().join(".");
    let rule = format!("unordered {names:?}");
    if rules.iter().any(|known| known.to_string() == rule) {
        return None;
    }
    let outcome = if plan::replaces(reply, &prior, &planned) { "replacement" } else { "update" };
    let detail = format!(
        "The planned {outcome} changes nothing but the order of {names}. If that is what you \
        meant, go ahead. If it comes back after each apply, the API keeps its own order: write the \
        elements in that order or, where the order has no meaning, add this to the provider's \
        block in {FILE_NAME}:\n\n  resource {type_name:?} {{\n    {rule} {{}}\n  }}"
    );
    Some(Diagnostic::warning(format!("Only an order changes in {type_name}"), detail).at(&path))
}
