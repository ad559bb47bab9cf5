//! The names by which tfbrace knows its own folders.

/// Starts the name of a private folder. With a dot, so that `rm -rf "$TMPDIR"/*` spares the folder.
pub const PRIVATE_PREFIX: &str = ".tfbrace-run.";
