//! The runtime that serves calls.

use anyhow::Context;

/// One thread serves every call. It is also the one that starts the children, which the kernel
/// ends when it does.
pub fn block_on<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    crate::platform::raise_descriptor_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime
        .context("cannot start. Check the limits on open files and processes")?
        .block_on(work))
}
