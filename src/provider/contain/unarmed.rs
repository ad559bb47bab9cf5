//! Why containment is not possible.

use std::io;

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

#[cfg(contains_panics)]
pub fn refused<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Unarmed {
    move |cause| Unarmed::Refused { action, cause: cause.into() }
}

/// The one distinct candidate. A guess could corrupt the child, so two are as bad as none.
#[cfg(contains_panics)]
pub fn only<T: PartialEq>(
    candidates: impl IntoIterator<Item = T>,
    what: &'static str,
) -> Result<T, Unarmed> {
    let mut candidates = candidates.into_iter();
    let first = candidates.next();
    first.filter(|first| candidates.all(|other| other == *first)).ok_or(Unarmed::Unrecognised(what))
}
