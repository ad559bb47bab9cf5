//! Keeps a panic to the goroutine of its own call.
//!
//! One call instruction in the memory of tfbrace's own child is pointed at a short stub, which
//! parks a panicking gRPC handler where Go would end the process. `docs/containment.md` has the
//! whole account. In use:
//!
//! 1. Make a [`Channel`] and attach it to the provider's command.
//! 2. After the handshake, arm it. If that fails, the child runs as stock.
//! 3. Put every reply through [`Containment::gate`], and listen to [`Containment::next_panic`].

use std::io;

#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod system;

pub use system::{Channel, Containment, check};

/// Why a child runs as stock. Its memory is as it was.
#[derive(Debug, thiserror::Error)]
pub enum Unarmed {
    #[error("containment needs Linux on amd64 or arm64")]
    UnsupportedSystem,
    #[error("the provider is not an ELF executable for this processor (is it a wrapper script?)")]
    ForeignFormat,
    #[error("the provider is not a Go program (is it a wrapper, or packed?)")]
    NotGo,
    #[error("the provider's binary is of an unknown kind: {0} was not found, or not just once")]
    Unrecognised(&'static str),
    #[error("the process is not a child of tfbrace that holds its socket")]
    NotAttached,
    #[error("the provider's code in memory is not what was expected")]
    Altered,
    #[error("cannot {action}: {cause}")]
    Refused { action: &'static str, cause: io::Error },
}

/// Whether a reply may be passed on as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Trusted,
    /// A panic outside any handler may have shaped the reply, or the child has gone and can no
    /// longer be asked. The call's outcome is unknown. The child may still be running.
    Tainted,
}

/// A handler's goroutine that panicked and will never answer.
#[derive(Clone, Debug)]
pub struct Parked {
    /// Go's own text. It is empty or cut short if the process that prints it failed.
    pub trace: String,
}

/// How many signs of life a child has shown so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity(u64);

impl Activity {
    pub fn shows_life_since(&self, earlier: &Self) -> bool {
        self.0 > earlier.0
    }
}
