//! What containment learns about a child.

use serde_json::{Map, Value as Json};

/// Whether a reply may be passed on as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Trusted,
    /// A panic outside any handler may have shaped the reply, or the child has gone and can no
    /// longer be asked. The call's outcome is unknown. The child may still be running.
    Tainted,
}

/// A panic that was contained. The handler that it belongs to will never run again.
pub struct Parked {
    /// Go's own text. It is empty or cut short if the process that prints it failed.
    pub trace: String,
    /// `None` if the child's memory did not say which it is.
    pub handler: Option<Handler>,
}

/// The goroutine that serves one call.
#[derive(Clone)]
pub struct Handler {
    /// The call's HTTP/2 stream.
    pub stream_id: u32,
    pub new_object: Option<NewObject>,
}

/// What a create had told its SDK about its object. It has no `Debug`, because it holds secrets.
#[derive(Clone, Default)]
pub struct NewObject {
    /// What it had set, `id` included. An SDK that keeps flat text gives numbers as strings.
    pub attributes: Map<String, Json>,
    pub progress: Progress,
    /// Text from the provider's client and variables, such as an account that it has looked up.
    pub client_text: Vec<String>,
}

/// Which of the resource's own functions a create was in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Create,
    Update,
    Read,
}

/// The handlers of a child, just before it ended.
#[derive(Default)]
pub struct LastMoment {
    pub handlers: Vec<Handler>,
    /// The stream of the call on whose goroutine it ended, or which started that goroutine.
    pub culprit: Option<u32>,
    /// A panic outside any handler was under way, whatever ended the child in the end.
    pub had_stray_panic: bool,
}

/// What a handler is doing at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandlerWait {
    pub goroutine: u64,
    pub stream_id: Option<u32>,
    pub wait: Wait,
    /// If this has changed, the goroutine has run.
    pub turns: u64,
}

/// From the most hopeful to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// It runs, or waits for the network, a subprocess or the clock.
    Working,
    /// It waits for another goroutine, and a connection may bring what it needs.
    Unclear,
    /// It waits for a lock or a condition, or for a goroutine that does or that is not there.
    Locked,
}

/// How many signs of life a child has shown so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity(pub(in crate::provider) u64);

/// For whom a goroutine works, in a child that is given one call at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    ThisCall,
    /// For this call, which has panicked and is running its deferred functions.
    Unwinding,
    EarlierCall,
    /// It may serve any call, as the writer of a connection does, or none.
    Unknown,
}

/// What the goroutines of that one call are doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The call has not begun, or needs nobody else in order to go on.
    Busy,
    /// Each sleeps or waits, and at least one sleeps.
    Asleep,
    /// All of them wait for other goroutines. If `turns` has changed, one has run.
    Waiting { turns: u64, is_for_lock: bool },
}
