//! Takes one configuration through the calls that the CLI would make for it.

use std::sync::Arc;

use super::draft;
use super::target::Target;
use crate::protocol::{Call, Diagnostic, Message, Reply, Rpc, Slot, Subject};
use crate::provider::{Crash, SealedClient, Trial, Unready, Wear};
use crate::rehearse::{Change, proposal};
use crate::value::{Step, Type, Value, json};

/// The schema version and the state, in a request to upgrade it.
const STORED_VERSION: u32 = 2;
const STORED_JSON: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Validate,
    Plan,
    /// The apply of a resource, the read of a data source, or the provider's `Configure`.
    Last,
}

#[derive(Clone)]
pub enum TryOutcome {
    /// The CLI would refuse it, or would make no such change.
    Void,
    Refused(Phase, Vec<Diagnostic>),
    /// It got no further because this call tried to reach out, or waited as if for its API.
    ReachedOut(Phase),
    /// Its last call succeeded.
    Done(Phase),
    Crashed(Phase, Arc<Crash>),
    /// A call neither answered nor reached out in time.
    Undecided,
}

impl TryOutcome {
    pub fn is_valid(&self) -> bool {
        !matches!(self, Self::Void | Self::Refused(Phase::Validate, _) | Self::Undecided)
    }

    pub fn is_past_plan(&self) -> bool {
        self.may_succeed() || matches!(self, Self::Refused(Phase::Last, _))
    }

    /// Whether the change could have been made, with a real API.
    pub fn may_succeed(&self) -> bool {
        matches!(self, Self::ReachedOut(Phase::Last) | Self::Done(Phase::Last))
    }
}

pub struct CliCalls<'a> {
    client: &'a SealedClient,
    target: &'a Target,
    tolerated: Wear,
    /// The last that is tried.
    until: Phase,
    /// What a resource's plan has given, or the plan that crashed.
    pub change: Option<Change>,
    pub planned: Option<Value>,
}

enum EarlyEnd {
    Outcome(TryOutcome),
    Unready(Unready),
}

impl<'a> CliCalls<'a> {
    pub fn new(
        client: &'a SealedClient,
        target: &'a Target,
        tolerated: Wear,
        until: Phase,
    ) -> Self {
        Self { client, target, tolerated, until, change: None, planned: None }
    }

    /// With a `state` as it is stored, this is an update that no refresh precedes.
    pub async fn run(
        &mut self,
        config: &Value,
        state: Option<&Value>,
    ) -> Result<TryOutcome, Unready> {
        match self.calls(config, state).await {
            Ok(()) => Ok(TryOutcome::Done(self.until)),
            Err(EarlyEnd::Outcome(outcome)) => Ok(outcome),
            Err(EarlyEnd::Unready(why)) => Err(why),
        }
    }

    async fn calls(&mut self, config: &Value, state: Option<&Value>) -> Result<(), EarlyEnd> {
        let target = self.target;
        if !draft::can_be_written(target.root(), config) {
            return Err(EarlyEnd::Outcome(TryOutcome::Void));
        }
        let (validate, last) = match target.subject {
            Subject::Provider => (Rpc::ValidateProviderConfig, Rpc::ConfigureProvider),
            Subject::DataSource => (Rpc::ValidateDataResourceConfig, Rpc::ReadDataSource),
            _ => (Rpc::ValidateResourceConfig, Rpc::ApplyResourceChange),
        };
        self.send(Phase::Validate, &target.call(validate, &[(Slot::Config, config)])).await?;
        let call = match last {
            _ if self.until == Phase::Validate => return Ok(()),
            Rpc::ApplyResourceChange => self.plan(config, state).await?,
            _ => target.call(last, &[(Slot::Config, config)]),
        };
        self.send(Phase::Last, &call).await.map(drop)
    }

    /// Returns the call that applies the plan.
    async fn plan(&mut self, config: &Value, state: Option<&Value>) -> Result<Call, EarlyEnd> {
        let (target, void) = (self.target, || EarlyEnd::Outcome(TryOutcome::Void));
        let prior = match state {
            Some(state) => self.upgraded(state).await?,
            None => Value::Null,
        };
        let proposed = proposal(target.root(), config, &prior);
        let values = [(Slot::Prior, &prior), (Slot::Planned, &proposed), (Slot::Config, config)];
        let call = target.call(Rpc::PlanResourceChange, &values);
        let reply = self.send(Phase::Plan, &call).await;
        let reply = reply.inspect_err(|_| self.change = Change::that_crashed_in(&call))?;
        let change = self.change.insert(Change::planned_by(&call, &reply).ok_or_else(void)?);
        self.planned = Some(change.planned().clone());
        Ok(change.call_to_apply())
    }

    /// The CLI has the provider read every stored state. What that call trips over was made up here.
    async fn upgraded(&mut self, state: &Value) -> Result<Value, EarlyEnd> {
        let (schema, void) = (&self.target.schema, || EarlyEnd::Outcome(TryOutcome::Void));
        let stored = json::to_json(state).ok_or_else(void)?.to_string();
        let mut call = self.target.call(Rpc::UpgradeResourceState, &[]);
        call.message = call.message.append_varint(STORED_VERSION, schema.version.cast_unsigned());
        call.set_field(Slot::RawState, Message::default().append(STORED_JSON, stored));
        match self.send(Phase::Plan, &call).await {
            Ok(reply) => reply.value(Slot::State, &schema.ty).and_then(Result::ok).ok_or_else(void),
            Err(EarlyEnd::Outcome(_)) => Err(void()),
            Err(unready) => Err(unready),
        }
    }

    async fn send(&self, phase: Phase, call: &Call) -> Result<Reply, EarlyEnd> {
        let tried = self.client.try_call(call, self.tolerated).await.map_err(EarlyEnd::Unready)?;
        Err(EarlyEnd::Outcome(match tried.trial {
            Trial::Answered(reply) if !reply.is_error() => return Ok(reply),
            Trial::Answered(reply) => TryOutcome::Refused(phase, reply.errors()),
            Trial::ReachedOut | Trial::Rested => TryOutcome::ReachedOut(phase),
            Trial::Crashed(crash) => TryOutcome::Crashed(phase, crash),
            Trial::Undecided => TryOutcome::Undecided,
        }))
    }
}

/// The state that a planned create may leave: it has an ID, and nothing else that was computed.
pub fn bare_state(planned: &Value, ty: &Type) -> Value {
    known(planned, ty, &|name, ty| match (name, ty) {
        ("id", Type::String) => "tfbrace".into(),
        _ => Value::Null,
    })
}

/// The same with a value for all that was computed, and this ID.
pub fn full_state(planned: &Value, ty: &Type, text: &str) -> Value {
    fn made_up(ty: &Type, text: &str, depth: usize) -> Value {
        let inner = |ty| made_up(ty, text, depth + 1);
        match ty {
            Type::String => text.into(),
            Type::Number => 1.into(),
            Type::Bool => Value::Bool(true),
            Type::List(it) | Type::Set(it) | Type::Map(it) if depth < 6 => {
                draft::collection(ty, vec![inner(it)])
            }
            Type::Object(types) => {
                Value::object(types.iter().map(|(name, ty)| (name.clone(), inner(ty))))
            }
            _ => Value::Null,
        }
    }
    known(planned, ty, &|_, ty| made_up(ty, text, 0))
}

fn known(value: &Value, ty: &Type, fill: &dyn Fn(&str, &Type) -> Value) -> Value {
    let part = |(step, child): (Step, &Value)| match &step {
        Step::Attribute(name) if child.is_unknown() => fill(name, ty.at(&step)),
        _ if child.is_unknown() => fill("", ty.at(&step)),
        _ => known(child, ty.at(&step), fill),
    };
    value.with_children(value.children().map(part))
}
