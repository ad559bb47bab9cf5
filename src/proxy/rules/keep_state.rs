//! Answers a refresh that has crashed with the state that it was to refresh.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::echo;
use crate::protocol::{Call, Diagnostic, Reply, Rpc, Slot};
use crate::rules::{Rule, RuleRefusal, alike};
use crate::value::{Path, Value};

/// Where the state, the private data and the identity stand in a read's request and in its reply.
const HANDED_BACK: [(u32, u32); 3] = [(2, 1), (3, 3), (6, 5)];

/// What `keep_state` rules have done in one command.
#[derive(Default)]
pub struct KeptStates {
    count: AtomicUsize,
    /// The CLI drops the warnings of the refresh that precedes a destroy. It then loads each state
    /// once more, so they wait here for that call.
    unshown: Option<Mutex<Vec<Unshown>>>,
}

struct Unshown {
    rule: Arc<Rule>,
    state: Value,
    warning: Diagnostic,
}

impl KeptStates {
    pub fn new(is_destroy: bool) -> Self {
        Self { unshown: is_destroy.then(Mutex::default), ..Self::default() }
    }

    /// `call` is the CLI's own, without any edit, and `rules` are those of its type.
    pub fn amend(&self, call: &Call, reply: &mut Reply, rules: &[Arc<Rule>]) {
        match call.rpc() {
            Rpc::ReadResource if !call.follows_import => self.keep(call, reply, rules),
            Rpc::UpgradeResourceState => self.warn_late(call, reply),
            _ => None,
        };
    }

    /// A line for each warning that no call could carry. Under `install`, the CLI loads the states
    /// again in another process.
    pub fn take_unshown(&self) -> Vec<String> {
        let unshown = self.unshown.iter().flat_map(|all| std::mem::take(&mut *all.lock()));
        let line = |Unshown { warning, .. }| {
            let summary = warning.summary.trim_start_matches("tfbrace ");
            format!("{summary}. {}", warning.detail.lines().next().unwrap_or_default())
        };
        unshown.map(line).collect()
    }

    fn keep(&self, call: &Call, reply: &mut Reply, rules: &[Arc<Rule>]) -> Option<()> {
        let crash = reply.crash.clone()?;
        let state = call.value(Slot::Prior, &call.schema.as_ref()?.ty)?.ok()?;
        let rule = rules.iter().find(|rule| {
            rule.keeps(&state, &crash).unwrap_or_else(|reason| {
                reply.push(&RuleRefusal::new(rule, Path::default(), reason).diagnostic());
                false
            })
        })?;
        let warning = warning(rule, &crash, self.count.fetch_add(1, Ordering::Relaxed) + 1);
        *reply = Reply::ok(call.method, echo::fields(call, &HANDED_BACK));
        reply.push(&warning);
        self.unshown.as_ref()?.lock().push(Unshown { rule: rule.clone(), state, warning });
        Some(())
    }

    fn warn_late(&self, call: &Call, reply: &mut Reply) -> Option<()> {
        let mut unshown = Some(self.unshown.as_ref()?.lock()).filter(|all| !all.is_empty())?;
        let state = reply.value(Slot::State, &call.schema.as_ref()?.ty)?.ok()?;
        let is_this = |it: &Unshown| {
            it.rule.scope.type_name() == call.type_name() && alike(&it.state, &state)
        };
        let index = unshown.iter().position(is_this)?;
        reply.push(&unshown.swap_remove(index).warning);
        Some(())
    }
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
