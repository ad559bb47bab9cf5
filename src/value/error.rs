//! Why bytes are not a value of some type.

use super::{Path, Step};

/// The deepest nesting of collections that is decoded.
pub const MAX_DEPTH: usize = 120;

/// It names kinds and places, never a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct DecodeError {
    pub path: Path,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {expected}, found {found}")]
    WrongKind { expected: &'static str, found: &'static str },
    #[error("expected {expected} elements, found {found}")]
    WrongLength { expected: usize, found: usize },
    #[error("the attribute is missing")]
    MissingAttribute,
    #[error("it has an attribute that the schema lacks")]
    ExtraAttribute,
    #[error("it is not well formed")]
    Malformed,
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

impl DecodeError {
    /// Whether the value certainly has another type. Otherwise only tfbrace may have failed to
    /// read it.
    pub fn is_mismatch(&self) -> bool {
        !matches!(self.problem, Problem::Malformed | Problem::TooDeep)
    }

    pub(super) fn under(mut self, step: Step) -> Self {
        self.path = std::iter::once(step).chain(self.path.steps().iter().cloned()).collect();
        self
    }
}

impl From<Problem> for DecodeError {
    fn from(problem: Problem) -> Self {
        Self { path: Path::default(), problem }
    }
}
