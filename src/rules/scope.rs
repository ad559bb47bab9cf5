//! The block that holds a rule, and the calls that it can apply to.

use std::fmt;

use crate::protocol::Subject;

/// The block that holds a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The provider block itself, which stands for all of the others.
    Provider,
    Config,
    Resource(String),
    Data(String),
}

/// A call, as `on` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Validate,
    Configure,
    Upgrade,
    Read,
    Plan,
    Create,
    Update,
    Delete,
}

impl Scope {
    pub fn type_name(&self) -> Option<&str> {
        match self {
            Self::Resource(name) | Self::Data(name) => Some(name),
            Self::Provider | Self::Config => None,
        }
    }

    pub(super) fn subject(&self) -> Option<Subject> {
        match self {
            Self::Provider => None,
            Self::Config => Some(Subject::Provider),
            Self::Resource(_) => Some(Subject::Resource),
            Self::Data(_) => Some(Subject::DataSource),
        }
    }

    pub(super) fn stages(&self) -> &'static [Stage] {
        use Stage::*;
        match self {
            Self::Provider => &[],
            Self::Config => &[Validate, Configure],
            Self::Data(_) => &[Validate, Read],
            Self::Resource(_) => &[Validate, Upgrade, Read, Plan, Create, Update, Delete],
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Provider => f.write_str("provider"),
            Self::Config => f.write_str("config"),
            Self::Resource(name) => write!(f, "resource {name:?}"),
            Self::Data(name) => write!(f, "data {name:?}"),
        }
    }
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Validate => "validate",
            Self::Configure => "configure",
            Self::Upgrade => "upgrade",
            Self::Read => "read",
            Self::Plan => "plan",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}
