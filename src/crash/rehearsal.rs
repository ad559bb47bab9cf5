//! What a rehearsal or a scan found out about a crash, as its report keeps it.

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

/// How a scan has caused a crash. Its values are all made up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reproduction {
    /// The resource or data source, in HCL. A provider block may hold the user's values, and is not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    /// For an update, what the block was before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_block: Option<String>,
    /// The provider was no release, so the bug is to be mended in its source.
    #[serde(default)]
    pub is_of_own_build: bool,
}
