//! Asks whether a rule that is not in force would have had anything to do in a call.

use std::slice;
use std::sync::Arc;

use super::call::CallEdits;
use super::reply::ReplyContext;
use crate::rules::inputs::Inputs;
use crate::rules::rule::Rule;
use crate::rules::scope::Stage;
use crate::value::{Schema, Value};

/// `answer` is the state or the plan in the provider's reply, if there is one.
pub fn would_act(
    rule: &Arc<Rule>,
    schema: &Schema,
    stage: Stage,
    inputs: Inputs,
    answer: Option<&Value>,
) -> bool {
    if rule.bind(schema).is_err() {
        return false;
    }
    let Ok(edits) = CallEdits::begin(slice::from_ref(rule), schema, stage, inputs) else {
        return true;
    };
    let is_respelt = |answer| edits.finish(answer, ReplyContext::default()).value.is_some();
    edits.changes().next().is_some()
        || !edits.queues().is_empty()
        || !edits.relays().is_empty()
        || answer.is_some_and(is_respelt)
}
