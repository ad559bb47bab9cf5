//! What became of a call that was lost to a crash, and the state that can be recorded for it.

use serde_json::Value as Json;

use super::ownership::KnownText;
use super::values::Values;
use crate::crash::{CrashSite, Outcome};
use crate::environment::Environment;
use crate::golang::Executable;
use crate::protocol::{Call, Message, Operation, Reply, Rpc, Slot};
use crate::provider::LostCall;
use crate::provider::contain::{NewObject, Progress};
use crate::value::{Schema, Value, json};

/// In planned private data, SDKv2 keeps values here that the provider does not want in the state.
const RAW_VALUES: &str = "_new_extra_shim";

pub struct Loss {
    pub outcome: Outcome,
    /// A reply with the state for the CLI to record.
    pub state: Option<Reply>,
    /// The object's ID, if it may be shown. It goes into no report.
    pub id: Option<String>,
    pub site: CrashSite,
}

/// What the provider had besides a call's request.
pub struct Surroundings<'a> {
    /// The calls that configured it.
    pub settings: &'a [Call],
    pub env: &'a Environment,
    pub executable: Option<&'a Executable>,
}

impl Loss {
    /// `site` is what the trace says, and `is_before_api` what the rules know of this crash.
    pub fn of(
        lost: &LostCall,
        site: CrashSite,
        is_before_api: bool,
        around: &Surroundings,
    ) -> Self {
        let LostCall { call, new_object, .. } = lost;
        let operation = call.operation().filter(|_| call.rpc() == Rpc::ApplyResourceChange);
        let new_object = new_object.as_ref().filter(|_| operation == Some(Operation::Create));
        let site = match new_object.map(|object| object.progress) {
            Some(Progress::Read) => CrashSite::ClosingRead,
            _ => site,
        };
        let doubtful = lost.doubtful.clone().filter(|reply| is_worth_keeping(call, reply));
        let state = doubtful.or_else(|| recovered(call, new_object?, around));
        let outcome = match operation {
            Some(_) if state.is_some() => Outcome::Recorded,
            Some(_) if is_before_api => Outcome::NeverSent,
            Some(Operation::Create) if site == CrashSite::ClosingRead => Outcome::Created,
            Some(Operation::Create) => Outcome::MaybeCreated,
            Some(_) => Outcome::MaybeChanged,
            None if call.method.repeatable => Outcome::Unchanged,
            None => Outcome::Unknown,
        };
        let id = new_object.and_then(|object| object.attributes.get("id")?.as_str());
        let id = id.filter(|id| !id.is_empty() && !is_sensitive(id, call, around.settings));
        Self { outcome, state, id: id.map(str::to_owned), site }
    }

    pub fn may_be_orphan(&self) -> bool {
        matches!(self.outcome, Outcome::Created | Outcome::MaybeCreated)
    }
}

/// A doubtful state is kept only if the object would be orphaned without it: it is new, or has a
/// new ID. Otherwise the prior state is the safer one, because the next plan then tries again.
fn is_worth_keeping(call: &Call, reply: &Reply) -> bool {
    let has_new_id = || {
        let ty = &call.schema.as_ref()?.ty;
        let (prior, new) =
            (call.value(Slot::Prior, ty)?.ok()?, reply.value(Slot::State, ty)?.ok()?);
        Some(prior.get("id")? != new.get("id")?)
    };
    call.rpc() == Rpc::ApplyResourceChange
        && reply.has_value(Slot::State)
        && match call.operation() {
            Some(Operation::Create) => true,
            Some(Operation::Update) => has_new_id() == Some(true),
            _ => false,
        }
}

/// What the SDK would have returned beside an ordinary error, if this call made the object.
fn recovered(call: &Call, object: &NewObject, around: &Surroundings) -> Option<Reply> {
    let schema = call.schema.as_deref()?;
    let planned = call.value(Slot::Planned, &schema.ty)?.ok()?;
    let text_of = |name: &str| object.attributes.get(name)?.as_str().filter(|it| !it.is_empty());
    // A framework resource need have no `id`. Any value that it has computed may then be its key.
    let keys: Vec<_> = match schema.block.fields.contains_key("id") {
        true => text_of("id").into_iter().collect(),
        false => (schema.block.fields.keys())
            .filter(|name| planned.get(name).is_some_and(Value::is_unknown))
            .filter_map(|name| text_of(name))
            .collect(),
    };
    let is_own = !keys.is_empty()
        && (object.progress != Progress::Create || is_assigned(&keys, call, object, around));
    is_own.then_some(())?;

    let mut reply = Reply::ok(call.method, Message::default());
    reply.set_value(Slot::State, &state(schema, &planned, object));
    reply.set_field(Slot::Private, private_data(call.field(Slot::Private)?.as_ref()));
    Some(reply)
}

fn is_assigned(keys: &[&str], call: &Call, object: &NewObject, around: &Surroundings) -> bool {
    let mut known = KnownText::default();
    for values in around.settings.iter().chain([call]).filter_map(Values::of) {
        values.all().for_each(|value| known.add_value(value));
    }
    around.env.iter().for_each(|(_, value)| known.add(&value.to_string_lossy()));
    known.add(&sysinfo::System::host_name().unwrap_or_default());
    object.client_text.iter().for_each(|text| known.add(text));
    let constants = around.executable.map(Executable::constants);
    constants.is_some_and(|constants| keys.iter().any(|key| known.lacks_part_of(key, constants)))
}

/// The plan, with what the provider has set in the place of each unknown, or else null.
fn state(schema: &Schema, planned: &Value, object: &NewObject) -> Value {
    Value::object(schema.block.fields.iter().map(|(name, field)| {
        let planned = planned.get(name).unwrap_or(&Value::Null);
        let set = object.attributes.get(&**name).filter(|set| !set.is_null());
        let set = set.filter(|_| &**name == "id" || !planned.is_wholly_known());
        let set = set.and_then(|set| json::from_json(set, &field.ty).ok());
        (name.clone(), set.unwrap_or_else(|| planned.without_unknowns()))
    }))
}

fn private_data(planned: &[u8]) -> Vec<u8> {
    match serde_json::from_slice::<serde_json::Map<String, Json>>(planned) {
        Ok(mut entries) if entries.contains_key(RAW_VALUES) => {
            entries.remove(RAW_VALUES);
            Json::Object(entries).to_string().into_bytes()
        }
        _ => planned.to_vec(),
    }
}

/// Whether the schema keeps the ID, or a value within it, off the terminal.
fn is_sensitive(id: &str, call: &Call, settings: &[Call]) -> bool {
    let is_hidden = |schema: &Schema| schema.block.fields.get("id").is_some_and(|it| it.sensitive);
    let mut all = settings.iter().chain([call]).filter_map(Values::of);
    call.schema.as_deref().is_some_and(is_hidden)
        || all.any(|values| values.sensitive_text().iter().any(|secret| id.contains(secret)))
}
