//! A call in the terms of the rule language.

use crate::protocol::{Call, Operation, Rpc, Subject};
use crate::rules::{Scope, Stage};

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
