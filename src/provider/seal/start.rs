//! What a provider may do before its seal is closed.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Anything, because `Configure` may need to log in.
    Open,
    /// Only what its handshake needs, and only in the folder that it is started in.
    Sealed,
}
