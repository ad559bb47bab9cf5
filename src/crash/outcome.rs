//! What became of a call that a crash cost, and the code by which an error says so.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The crash happened in this call.
    Culprit,
    /// It happened in this call or in another candidate.
    Candidate,
    #[serde(other)]
    Bystander,
}

/// The names are in users' logs and reports, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The provider never saw the call.
    NeverSent,
    /// The call has no side effects.
    Unchanged,
    /// The object is in the state: tainted after a create, and under its new ID after an update.
    Recorded,
    /// The object exists, and the state lacks it.
    Created,
    /// The object may exist, and the state lacks it.
    MaybeCreated,
    /// An update or a delete may have been made, in whole or in part. The prior state stands.
    MaybeChanged,
    /// A data source or an action, say, may have had effects. So reads any name of a later release.
    #[serde(other)]
    Unknown,
}

/// The last line of an error, such as `Code: culprit/maybe-created`. Programs read this, so that
/// the words above it are free to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code(pub Role, pub Outcome);

impl Code {
    pub const LABEL: &str = "Code: ";

    /// Reads what follows [`Self::LABEL`].
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_value(text.trim().split('/').collect()).ok()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (role, outcome) = (serde_json::json!(self.0), serde_json::json!(self.1));
        let [role, outcome] = [&role, &outcome].map(|name| name.as_str().unwrap_or_default());
        write!(f, "{}{role}/{outcome}", Self::LABEL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_it_was_written() {
        let code = Code(Role::Culprit, Outcome::MaybeCreated);
        assert_eq!(code.to_string(), "Code: culprit/maybe-created");
        assert_eq!(Code::parse("culprit/maybe-created"), Some(code));
        assert_eq!(Code::parse("candidate/newer"), Some(Code(Role::Candidate, Outcome::Unknown)));
        assert_eq!(Code::parse("404"), None);
    }
}
