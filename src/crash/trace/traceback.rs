//! One traceback, and which of its frames is to blame.

use serde::{Deserialize, Serialize};

use super::class::{self, Class};
use super::frame::{Frame, Layer};

const MAX_MESSAGE: usize = 4096;

/// A panic or fatal error, with the stack of the goroutine that raised it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    pub class: Class,
    /// Without `panic: `. Of nested panics, the first one's. It may have several lines.
    pub message: String,
    /// Innermost first. Empty if the trace was cut short.
    pub frames: Vec<Frame>,
    /// A checksum of the goroutine's number and addresses, which tells two crashes of one bug from
    /// one crash that was printed twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occurrence: Option<u64>,
}

impl Trace {
    /// A crash of which only the message is known.
    pub fn of_message(message: &str) -> Self {
        let class = class::of_runtime_message(message).unwrap_or(Class::ExplicitPanic);
        let message = class::without_trailer(clip(message)).to_owned();
        Self { class, message, frames: Vec::new(), occurrence: None }
    }

    /// The function to blame: the innermost that is neither Go's own, nor a plugin SDK's or cty's.
    /// If there is none, the innermost of the library that is nearest to the provider.
    pub fn top(&self) -> Option<&Frame> {
        // The CLI's own packages are those that old providers used as their SDK.
        let nearest = if self.is_of_cli() { Layer::Sdk } else { Layer::Provider };
        self.blamed().min_by_key(|frame| frame.layer().max(nearest))
    }

    /// The provider's part of the stack, from the function to blame outwards.
    pub fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        let top = self.top();
        self.frames.iter().skip_while(move |frame| Some(*frame) != top).filter(|it| it.is_own())
    }

    /// The gRPC method whose handler is on the stack, by its name in protocol 6.
    pub fn rpc(&self) -> Option<&str> {
        self.frames.iter().rev().find_map(Frame::rpc)
    }

    /// Whether Go's runtime wrote the message, which then holds none of the user's strings.
    pub fn is_runtime_error(&self) -> bool {
        self.class != Class::ExplicitPanic && class::is_runtime_wording(&self.message)
    }

    /// Whether the program caught the panic and printed the stack itself.
    pub fn was_recovered(&self) -> bool {
        self.frames.first().is_some_and(Frame::prints_stack)
    }

    /// Whether this is a crash of Terraform or OpenTofu itself.
    pub fn is_of_cli(&self) -> bool {
        self.frames.iter().any(Frame::is_of_cli)
            && self.rpc().is_none()
            && self.frames.iter().all(|frame| frame.provider_name().is_none())
    }

    /// Whether a plugin SDK is on the stack.
    pub fn uses_sdk(&self) -> bool {
        self.frames.iter().any(|frame| frame.layer() == Layer::Sdk)
    }

    /// The frames from the first panic outwards. Those above it are deferred functions that
    /// recovered it or panicked again.
    fn blamed(&self) -> impl Iterator<Item = &Frame> + Clone {
        let below_panic = self.frames.iter().rposition(Frame::is_panic).map_or(0, |at| at + 1);
        self.frames[below_panic..].iter()
    }

    /// The functions of the provider that a stack overflow went round.
    pub(super) fn recursion(&self) -> impl Iterator<Item = &Frame> {
        let own = self.blamed().filter(|frame| frame.is_own());
        own.clone().filter(move |a| own.clone().filter(|b| a.function == b.function).count() > 2)
    }
}

pub(super) fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_MESSAGE)]
}
