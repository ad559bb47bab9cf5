//! A call in the terms of the rule language.

use std::sync::Arc;

use crate::protocol::{Call, Message, Operation, Rpc, Slot, Subject};
use crate::rules::guards::StoredState;
use crate::rules::{Input, Inputs, Scope, Stage};
use crate::value::{Type, Value};

pub const SLOTS: [(Input, Slot); 3] =
    [(Input::Prior, Slot::Prior), (Input::Planned, Slot::Planned), (Input::Config, Slot::Config)];

/// In a `RawState`. The other form, a flat map, holds only strings.
pub const JSON: u32 = 1;

pub fn scope(call: &Call) -> Scope {
    let name = || call.type_name().unwrap_or_default().to_owned();
    match call.method.subject {
        Subject::Provider => Scope::Config,
        Subject::Resource => Scope::Resource(name()),
        Subject::DataSource => Scope::Data(name()),
        _ => Scope::Provider,
    }
}

pub fn stage(call: &Call) -> Option<Stage> {
    Some(match call.rpc() {
        Rpc::ValidateProviderConfig
        | Rpc::ValidateResourceConfig
        | Rpc::ValidateDataResourceConfig => Stage::Validate,
        Rpc::ConfigureProvider => Stage::Configure,
        Rpc::UpgradeResourceState => Stage::Upgrade,
        Rpc::ReadResource | Rpc::ReadDataSource => Stage::Read,
        Rpc::PlanResourceChange => Stage::Plan,
        Rpc::ApplyResourceChange => apply_stage(call.operation()?),
        _ => return None,
    })
}

pub fn apply_stage(operation: Operation) -> Stage {
    match operation {
        Operation::Create => Stage::Create,
        Operation::Update => Stage::Update,
        Operation::Delete => Stage::Delete,
    }
}

/// The three values are often the same bytes, and are then decoded once.
pub fn inputs(call: &Call, ty: &Type) -> Option<Inputs> {
    if call.rpc() == Rpc::UpgradeResourceState {
        return Some(Inputs::new(stored(call)?.0, Value::Null, Value::Null));
    }
    let mut values = Inputs::default();
    let mut decoded: Vec<(Message, Arc<Value>)> = Vec::new();
    for (input, slot) in SLOTS {
        let Some(bytes) = call.field(slot) else { continue };
        let value = match decoded.iter().find(|(seen, _)| *seen == bytes) {
            Some((_, value)) => value.clone(),
            None => Arc::new(call.value(slot, ty)?.ok()?),
        };
        values = values.with(input, value.clone());
        decoded.push((bytes, value));
    }
    Some(values)
}

pub fn stored(call: &Call) -> Option<StoredState> {
    StoredState::parse(call.field(Slot::RawState)?.get(JSON)?.as_ref())
}
