//! Why a call has no answer from the provider.

use std::process::ExitStatus;
use std::sync::Arc;

use super::LaunchError;
pub use crate::crash::Role;
use crate::crash::trace::{Class, Trace};
use crate::protocol::{Call, Diagnostic, Reply};

#[derive(Clone)]
pub enum Failure {
    /// The call was sent, and the child crashed.
    Crashed {
        incident: Arc<Incident>,
        role: Role,
        /// A reply that the panic may have influenced. Its state is worth keeping; its word is not.
        doubtful: Option<Box<Reply>>,
    },
    /// The call was not sent: a child crashed while it was being started or configured again.
    Unstarted(Arc<Incident>),
    /// The call was not sent: a new child refused the configuration that the old one took.
    Unconfigured(Vec<Diagnostic>),
    /// The change was not sent: the provider has crashed while changing this type.
    Refused,
    /// The change was not sent: the CLI was interrupted while it waited.
    Interrupted,
    /// The call was not sent: one child after another ended before it could be.
    Unavailable,
}

/// One panic, or one death without a trace. Nothing in it is masked yet.
pub struct Incident {
    pub trace: Option<Trace>,
    pub ending: Ending,
    /// The calls that it cost.
    pub calls: Vec<(Call, Role)>,
}

pub enum Ending {
    /// Only the panicking goroutine stopped. If `stalled`, other calls then never finished.
    Contained { stalled: bool },
    Exited {
        /// `None` if tfbrace ended a child that no longer answered.
        status: Option<ExitStatus>,
        /// The fatal line of its stderr.
        last_words: Option<String>,
        /// Set if it never got as far as serving calls.
        launch: Option<LaunchError>,
    },
}

impl Incident {
    /// Whether it may be a panic outside any handler, whose deferred functions can wake one.
    pub(super) fn may_have_woken_a_handler(&self) -> bool {
        match (&self.trace, &self.ending) {
            (Some(trace), _) => trace.rpc().is_none() && !FATAL_ERRORS.contains(&trace.class),
            // Go exits with 2 after a panic, also if `GOTRACEBACK` hides the trace.
            (None, Ending::Exited { status, .. }) => {
                status.is_none_or(|status| status.code() == Some(2))
            }
            (None, Ending::Contained { .. }) => false,
        }
    }
}

/// These end a Go program without running any deferred function.
const FATAL_ERRORS: [Class; 3] =
    [Class::ConcurrentMapAccess, Class::StackOverflow, Class::OutOfMemory];

impl Failure {
    /// With the reply that came before the crash was known.
    pub(super) fn beside(self, reply: Option<Reply>) -> Self {
        match self {
            Self::Crashed { incident, role, .. } => {
                Self::Crashed { incident, role, doubtful: reply.map(Box::new) }
            }
            other => other,
        }
    }

    /// This failure of a replayed call, as it bears on the call that waited for the replay.
    pub(super) fn during_replay(self) -> Self {
        match self {
            Self::Crashed { incident, .. } => Self::Unstarted(incident),
            other => other,
        }
    }
}
