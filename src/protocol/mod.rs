//! The provider protocol. Versions 5 and 6 differ in a few names and numbers, and in no logic.

mod call;
mod diagnostic;
pub mod dynamic;
pub mod frame;
mod method;
pub mod plan;
mod reply;
mod schemas;
mod wire;

pub use call::{Call, Operation, Streams};
pub use diagnostic::{CRASHED, Diagnostic, NOT_SENT, OUTCOME_UNKNOWN, Severity};
pub use method::{Errors, Flow, METHODS, Method, Rpc, Slot, Subject};
pub use reply::Reply;
pub use schemas::Schemas;
pub use wire::Message;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/provider.rs"));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V5 = 5,
    V6 = 6,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "5" => Some(Self::V5),
            "6" => Some(Self::V6),
            _ => None,
        }
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (*self as u8).fmt(f)
    }
}
