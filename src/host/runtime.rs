//! The runtime that serves calls.

use anyhow::Context;

use crate::platform;

/// One thread serves every call. It is also the one that starts the children, which the kernel
/// ends when it does.
pub fn block_on<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    let runtime = platform::new_runtime()
        .context("cannot start. Check the limits on open files and processes")?;
    let outcome = runtime.block_on(work);
    platform::end_runtime(runtime);
    Ok(outcome)
}
