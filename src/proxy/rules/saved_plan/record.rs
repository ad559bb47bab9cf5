//! What a saved plan says of the rules that it was made under. It holds none of their values.

use serde::{Deserialize, Serialize};

use crate::rules::Rule;

pub const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub format_version: u64,
    #[serde(default)]
    pub rules: Vec<RecordedRule>,
}

/// One rule that was in force.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordedRule {
    /// Its source address, in lower case.
    pub provider: String,
    pub digest: String,
    /// Whether it acted in the plan, or may in the apply. The apply cannot do without it then.
    pub is_used: bool,
    /// For the error that says it is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Such as `fill "mode" in resource "a_b"`.
pub fn name(rule: &Rule) -> String {
    let name = format!("{rule} in {}", rule.scope);
    if rule.origin.is_builtin() {
        return format!("{name}, built into tfbrace {}", env!("CARGO_PKG_VERSION"));
    }
    name
}
