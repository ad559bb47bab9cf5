//! The provider protocol. Versions 5 and 6 differ in a few names and numbers, and in no logic.

mod call;
mod diagnostic;
pub mod dynamic;
pub mod frame;
mod method;
pub mod plan;
mod proto;
mod reply;
mod schemas;
mod version;
mod wire;

pub use call::{Call, Operation, Requests, Streams};
pub use diagnostic::{CRASHED, Diagnostic, NOT_SENT, OUTCOME_UNKNOWN, Severity};
pub use method::{Errors, Flow, METHODS, Method, Rpc, Slot, Subject};
pub use reply::Reply;
pub use schemas::Schemas;
pub use version::Version;
pub use wire::Message;
