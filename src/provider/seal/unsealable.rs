//! Why a provider cannot be sealed.

/// Each completes "tfbrace cannot seal the provider, because …".
#[derive(Clone, Debug, thiserror::Error)]
#[cfg_attr(not(contains_panics), allow(dead_code))]
pub enum Unsealable {
    #[error("that needs Linux on amd64 or arm64")]
    UnsupportedSystem,
    #[error(
        "the kernel refused the seccomp filter ({0}). That needs Linux 5.5 or later, and no sandbox \
         around tfbrace that forbids such a filter or listens to one itself"
    )]
    Filter(String),
    #[error("its process could not be inspected ({0})")]
    Unreadable(String),
    #[error("its connection to tfbrace could not be told from its other connections")]
    UnknownLink,
    #[error(
        "it, or a program that it started, has mapped a file into memory for writing, and no filter \
         sees such writes"
    )]
    SharedMemory,
}

impl From<std::io::Error> for Unsealable {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
