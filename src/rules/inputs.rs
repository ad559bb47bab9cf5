//! The three values that a request can bring.

use std::sync::Arc;

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Prior,
    Planned,
    Config,
}

impl Input {
    pub const ALL: [Self; 3] = [Self::Prior, Self::Planned, Self::Config];
}

/// The values of a request. One that the call lacks is null. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    by_input: [Arc<Value>; 3],
    pub(super) is_legacy: bool,
}

impl Inputs {
    pub fn new(prior: Value, planned: Value, config: Value) -> Self {
        Self { by_input: [prior, planned, config].map(Arc::new), is_legacy: false }
    }

    /// Says whether the provider reads them through SDKv2, as its plan has shown.
    #[must_use]
    pub fn for_legacy_sdk(self, is_legacy: bool) -> Self {
        Self { is_legacy, ..self }
    }

    pub fn get(&self, input: Input) -> &Value {
        &self.by_input[input as usize]
    }

    #[must_use]
    pub fn with(mut self, input: Input, value: impl Into<Arc<Value>>) -> Self {
        self.by_input[input as usize] = value.into();
        self
    }

    /// Whether no edit came between the two, which takes no comparison to tell.
    pub fn shares(&self, other: &Self, input: Input) -> bool {
        Arc::ptr_eq(&self.by_input[input as usize], &other.by_input[input as usize])
    }
}
