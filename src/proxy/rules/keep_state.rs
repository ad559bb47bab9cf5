//! Answers a refresh that has crashed with the state that it was to refresh.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::protocol::{Call, Diagnostic, Message, Reply, Rpc, Slot};
use crate::rules::{Rule, RuleRefusal};
use crate::value::Path;

/// Where the state, the private data and the identity stand in a read's request and in its reply.
const HANDED_BACK: [(u32, u32); 3] = [(2, 1), (3, 3), (6, 5)];

/// What the CLI gets in place of `reply`, if a `keep_state` rule names its crash. `call` is the
/// CLI's own, without any edit. `count` is how many states have been kept so far.
pub fn answer(
    call: &Call,
    reply: &Reply,
    rules: &[Arc<Rule>],
    count: &AtomicUsize,
) -> Option<Reply> {
    let crash = reply.crash.as_deref()?;
    if call.rpc() != Rpc::ReadResource || call.follows_import {
        return None;
    }
    let schema = call.schema.as_ref()?;
    let state = call.value(Slot::Prior, &schema.ty)?.ok()?;
    rules.iter().find_map(|rule| match rule.keeps(&state, crash) {
        Ok(false) => None,
        Ok(true) => {
            let fields =
                HANDED_BACK.iter().filter_map(|(from, to)| Some((*to, call.message.get(*from)?)));
            let message = fields.fold(Message::default(), |all, (to, field)| all.append(to, field));
            let mut kept = Reply::ok(call.method, message);
            kept.push(&warning(rule, crash, count.fetch_add(1, Ordering::Relaxed) + 1));
            Some(kept)
        }
        Err(reason) => {
            let mut failed = reply.clone();
            failed.push(&RuleRefusal::new(rule, Path::default(), reason).diagnostic());
            Some(failed)
        }
    })
}

/// The CLI shows only the first of several warnings with one summary, so they are numbered.
fn warning(rule: &Rule, crash: &str, number: usize) -> Diagnostic {
    let type_name = rule.scope.type_name().unwrap_or_default();
    let number = if number == 1 { String::new() } else { format!(" ({number})") };
    Diagnostic::warning(
        format!("tfbrace kept the prior state of {type_name}{number}"),
        format!(
            "The provider crashed while reading this resource (crash {crash}), so it was not \
            refreshed. If the object was changed or deleted outside this configuration, the plan \
            does not show that drift.\n\n{}",
            rule.signature()
        ),
    )
}
