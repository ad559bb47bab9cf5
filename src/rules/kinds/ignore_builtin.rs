//! `ignore_builtin`: turns off the built-in rules for one path, or for a whole type.

use super::syntax::{Labels, RuleKind};

pub const KIND: RuleKind =
    RuleKind { labels: Labels::PathsOrNone, ..RuleKind::new("ignore_builtin", &[]) };
