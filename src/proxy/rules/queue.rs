//! The queues of `serialize` rules.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::rules::{Action, Rule};

#[derive(Default)]
pub struct Queues(parking_lot::Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Queues {
    /// The next call of each queue goes on when the result is dropped.
    pub async fn wait(&self, rules: &[&Arc<Rule>]) -> Vec<OwnedMutexGuard<()>> {
        // Every call joins its queues in one order, so no two wait for each other.
        let names: BTreeSet<_> = rules.iter().map(|rule| queue_name(rule)).collect();
        let mut turns = Vec::new();
        for name in names {
            let queue = self.0.lock().entry(name).or_default().clone();
            turns.push(queue.lock_owned().await);
        }
        turns
    }
}

fn queue_name(rule: &Rule) -> String {
    match &*rule.action {
        Action::Serialize(serialize) if let Some(group) = &serialize.group => {
            format!("group {group}")
        }
        _ => rule.scope.to_string(),
    }
}
