//! Why a call has no answer from the provider.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use super::contain::NewObject;
use super::seal::Unsealable;
use crate::crash::Role;
use crate::crash::trace::{Class, Trace};
use crate::plugin::{HandshakeError, TlsError};
use crate::protocol::{Call, Diagnostic, Reply};

/// These end a Go program without running any deferred function.
const FATAL_ERRORS: [Class; 3] =
    [Class::ConcurrentMapAccess, Class::StackOverflow, Class::OutOfMemory];

#[derive(Clone)]
pub enum Failure {
    /// The call was sent, and is this one of the crash's calls.
    Crashed(Arc<Crash>, usize),
    /// The call was sent, and tfbrace gave its process up. While the CLI is there to hear of it,
    /// that happens only to a call that may be sent again.
    Abandoned,
    /// The call was not sent: a process crashed while it was being started or configured again.
    Unstarted(Arc<Crash>),
    /// The call was not sent: a new process refused the configuration that the old one took.
    Unconfigured(Vec<Diagnostic>),
    /// The call was not sent: too many processes have been lost.
    TooManyRestarts,
}

/// One panic, or one death. Nothing in it is masked yet.
pub struct Crash {
    pub trace: Option<Trace>,
    pub kind: CrashKind,
    pub calls: Vec<LostCall>,
}

pub enum CrashKind {
    /// Only the call that panicked was lost.
    Contained,
    /// After this contained panic the other calls stopped for good, so tfbrace ended the process.
    Stalled(Arc<Crash>),
    Exited {
        /// `None` if tfbrace ended a process that no longer answered.
        status: Option<ExitStatus>,
        /// The fatal line of its stderr.
        last_words: Option<String>,
        /// Set if it never got as far as serving calls.
        launch: Option<LaunchError>,
    },
}

pub struct LostCall {
    pub call: Call,
    pub role: Role,
    /// A reply that the panic may have shaped. Its state is worth keeping; its word is not.
    pub doubtful: Option<Reply>,
    pub new_object: Option<NewObject>,
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("it could not be run: {0}")]
    Spawn(io::Error),
    #[error("it is not a program for this system and architecture")]
    Foreign,
    #[error("it ended its output before the plugin handshake")]
    NoHandshake,
    #[error("it did not finish the plugin handshake within a minute")]
    Timeout,
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    #[error("it could not be reached: {0}")]
    Connect(#[from] io::Error),
    #[error("the secure connection to it failed: {0}")]
    Tls(#[from] TlsError),
    #[error("it cannot be sealed, because {0}")]
    Seal(#[from] Unsealable),
}

impl Crash {
    /// Whether it may be a panic outside any handler, whose deferred functions can wake one.
    pub(super) fn may_have_woken_a_handler(&self) -> bool {
        match (&self.trace, &self.kind) {
            (_, CrashKind::Contained | CrashKind::Stalled(_)) => false,
            (Some(trace), _) => trace.rpc().is_none() && !FATAL_ERRORS.contains(&trace.class),
            // Go exits with 2 after a panic, also if `GOTRACEBACK` hides the trace.
            (None, CrashKind::Exited { status, .. }) => {
                status.is_none_or(|status| status.code() == Some(2))
            }
        }
    }
}
