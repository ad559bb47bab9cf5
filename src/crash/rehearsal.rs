//! What a rehearsal found out about a crash, as its report keeps it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rehearsal {
    /// If there is one, the call's suspects are its causes, and it takes all of them to cure it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// Otherwise, the top-level attributes and blocks with which alone it still crashes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smallest_part: Option<Vec<String>>,
}

/// The change was tried without its causes, and did not crash.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// A `drop_empty` rule hid each cause. Otherwise the configuration was edited.
    pub is_by_rules: bool,
    pub reach: Reach,
    /// Among the causes is a block that has nothing to set, or that is empty only without the others.
    #[serde(default)]
    pub hides_meaningful_block: bool,
}

/// How far a change got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// To its end, with no need of anything outside the provider.
    End,
    Api,
    /// To an error, in a request that had stand-ins for its unknown values.
    #[serde(other)]
    StandIn,
}

impl Reach {
    /// Completes "the change …".
    pub fn words(self) -> &'static str {
        match self {
            Self::End => "runs to its end",
            Self::Api => "gets as far as the API",
            Self::StandIn => "gets past the crash, with stand-ins for its unknown values",
        }
    }
}
