//! What is put to the provider in one try.

use crate::rehearse;
use crate::value::Value;

/// A create, a read or a provider block, or else the update from an earlier configuration.
#[derive(Clone, PartialEq)]
pub struct Case {
    pub config: Value,
    pub earlier: Option<Value>,
}

impl Case {
    pub fn create(config: &Value) -> Self {
        Self { config: config.clone(), earlier: None }
    }

    pub fn configs(&self) -> impl Iterator<Item = &Value> {
        [&self.config].into_iter().chain(&self.earlier)
    }
}

/// A case without all that its crash does not need.
pub struct Shrunk {
    pub case: Case,
    /// What the earlier configuration has left.
    pub state: Option<Value>,
    pub proof: Option<rehearse::Finding>,
}
