//! One call's values on their way through the rules, and its reply on the way back.

mod call;
mod messages;
#[cfg(test)]
mod properties;
mod proposal;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod trial;
mod undecided;

pub use self::call::CallEdits;
pub use self::messages::{RuleEffect, RuleRefusal};
pub use self::proposal::merge as merge_proposal;
pub use self::reply::ReplyContext;
pub use self::trial::would_act;
