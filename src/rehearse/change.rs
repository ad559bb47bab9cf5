//! A planned create or update, and the calls that would make it.

use std::sync::Arc;

use super::stand_ins::{Outputs, StandIns};
use crate::crash::Request;
use crate::protocol::{Call, Message, Reply, Rpc, Slot, Version, plan};
use crate::rules::{Input, Inputs, Stage, merge_proposal};
use crate::value::{Block, Schema, Value};

/// The module's `provider_meta`, in a request to plan or to apply.
const PROVIDER_META: u32 = 6;
/// In a plan's reply, and in the request to apply it.
const IDENTITY: u32 = 7;
/// In a plan's reply.
const DEFERRED: u32 = 6;
/// In a request to validate, with the value that allows write-only attributes.
const CAPABILITIES: (u32, [u8; 2]) = (3, [8, 1]);

/// Its values are the CLI's, before any rule has edited them.
pub struct Change {
    request: Call,
    version: Version,
    pub(super) reply: Reply,
    pub(super) schema: Arc<Schema>,
    pub(super) prior: Value,
    pub(super) planned: Value,
    /// With a stand-in for each unknown value, once they have been chosen.
    pub(super) config: Value,
    written: Value,
    /// `planned` and `reply` are the provider's own.
    was_planned: bool,
}

impl Change {
    /// From a call to plan, and its reply. `None` unless a create or an update will follow.
    pub fn planned_by(request: &Call, reply: &Reply) -> Option<Self> {
        (!reply.is_error() && reply.message.as_ref()?.get(DEFERRED).is_none()).then_some(())?;
        (reply.field(Slot::Planned) != request.field(Slot::Prior)).then_some(())?;
        let schema = request.schema.as_ref()?;
        let planned = reply.value(Slot::Planned, &schema.ty)?.ok().filter(|it| !it.is_null())?;
        let prior = request.value(Slot::Prior, &schema.ty)?.ok()?;
        // A replacement is planned once more, as a create.
        let is_applied = prior.is_null()
            || prior.canonical() != planned.canonical() && !plan::replaces(reply, &prior, &planned);
        is_applied.then(|| Self::new(request, reply.clone(), prior, planned, true))?
    }

    /// From a call to plan that the provider did not answer.
    pub fn that_crashed_in(request: &Call) -> Option<Self> {
        let value = |slot| request.value(slot, &request.schema.as_ref()?.ty)?.ok();
        let (prior, proposed) =
            (value(Slot::Prior)?, value(Slot::Planned).filter(|it| !it.is_null())?);
        Self::new(request, Reply::ok(request.method, Message::default()), prior, proposed, false)
    }

    fn new(
        request: &Call,
        reply: Reply,
        prior: Value,
        planned: Value,
        was_planned: bool,
    ) -> Option<Self> {
        let (request, schema, version) =
            (request.clone(), request.schema.clone()?, request.version()?);
        let written = request.value(Slot::Config, &schema.ty)?.ok()?;
        let config = written.clone();
        Some(Self { request, version, reply, schema, prior, planned, config, written, was_planned })
    }

    pub(super) fn choose_stand_ins(&mut self, outputs: &Outputs) {
        self.config = StandIns::default().for_unknowns(&self.written, &self.schema.ty, outputs);
    }

    pub fn type_name(&self) -> &str {
        self.request.type_name().unwrap_or_default()
    }

    pub fn planned(&self) -> &Value {
        &self.planned
    }

    /// As it was planned, with no rule's edit.
    pub fn call_to_apply(&self) -> Call {
        self.apply_call(&self.inputs(self.planned.clone(), &self.config), &self.reply)
    }

    pub fn is_update(&self) -> bool {
        !self.prior.is_null()
    }

    pub(super) fn has_stand_ins(&self) -> bool {
        self.config != self.written
    }

    pub(super) fn needs_plan(&self) -> bool {
        !self.was_planned || self.has_stand_ins()
    }

    pub(super) fn stage(&self) -> Stage {
        if self.is_update() { Stage::Update } else { Stage::Create }
    }

    pub(super) fn describe<'a>(&'a self, values: &'a Inputs) -> Request<'a> {
        let [prior, planned, config] = Input::ALL.map(|input| Some(values.get(input)));
        Request { type_name: self.type_name(), schema: &self.schema, config, planned, prior }
    }

    pub(super) fn inputs(&self, planned: Value, config: &Value) -> Inputs {
        Inputs::new(self.prior.clone(), planned, config.clone())
            .for_legacy_sdk(plan::is_legacy(&self.reply))
    }

    /// The likely plan for this configuration, where the provider cannot plan without its API.
    pub(super) fn adapted_plan(&self, config: &Value) -> Value {
        self.each_attribute(|name| {
            let (value, planned) = (config.get(name), self.planned.get(name));
            match value.filter(|_| value != self.written.get(name)) {
                Some(new) => {
                    merge_proposal(self.schema.block.fields.get(name), new.clone(), planned)
                }
                None => planned.cloned().unwrap_or_default(),
            }
        })
    }

    fn each_attribute(&self, value: impl Fn(&str) -> Value) -> Value {
        Value::object(self.schema.block.fields.keys().map(|name| (name.clone(), value(name))))
    }

    pub(super) fn validate_call(&self, values: &Inputs) -> Call {
        let message = Message::default().append(1, self.type_name());
        self.call(
            Rpc::ValidateResourceConfig,
            message.append(CAPABILITIES.0, CAPABILITIES.1),
            values,
        )
    }

    pub(super) fn plan_call(&self, values: &Inputs) -> Call {
        self.call(Rpc::PlanResourceChange, self.request.message.clone(), values)
    }

    pub(super) fn apply_call(&self, values: &Inputs, plan: &Reply) -> Call {
        let mut message = Message::default().append(1, self.type_name());
        for (source, number) in
            [(Some(&self.request.message), PROVIDER_META), (plan.message.as_ref(), IDENTITY)]
        {
            if let Some(field) = source.and_then(|source| source.get(number)) {
                message = message.append(number, field);
            }
        }
        let mut call = self.call(Rpc::ApplyResourceChange, message, values);
        call.set_field(Slot::Private, plan.field(Slot::Private).unwrap_or_default());
        call
    }

    fn call(&self, rpc: Rpc, message: Message, values: &Inputs) -> Call {
        let mut call =
            Call { message, schema: Some(self.schema.clone()), ..Call::new(rpc, self.version) };
        for (input, slot) in Input::ALL.into_iter().zip([Slot::Prior, Slot::Planned, Slot::Config])
        {
            call.set_value(slot, values.get(input));
        }
        call
    }
}

/// What the CLI would propose for this configuration.
pub fn proposal(root: &Block, config: &Value, prior: &Value) -> Value {
    Value::object(root.fields.iter().map(|(name, field)| {
        let value = config.get(name).cloned().unwrap_or_default();
        (name.clone(), merge_proposal(Some(field), value, prior.get(name)))
    }))
}
