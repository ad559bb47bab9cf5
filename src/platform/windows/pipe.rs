//! The connection between a process and its child.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, IntoRawHandle};
use std::process::Command;

use futures_util::FutureExt;
use tokio::net::windows::named_pipe::{NamedPipeClient, ServerOptions};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OVERLAPPED;
use windows_sys::Win32::System::Console::STD_OUTPUT_HANDLE;

use super::console::close_stream;
use super::files::random_name;
use crate::platform::Connection;

/// Makes the command's stdout a pipe for both directions, and returns its other end.
pub fn connect_to_child(command: &mut Command) -> io::Result<Connection> {
    let name = format!(r"\\.\pipe\tfbrace-{}", random_name());
    // The pipe takes one client. If that is anybody else, opening it fails, and nothing is sent.
    let ours = ServerOptions::new().first_pipe_instance(true).max_instances(1).create(&name)?;
    let mut options = File::options();
    command.stdout(options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).open(name)?);
    ours.connect().now_or_never().transpose()?;
    Ok(Box::new(ours))
}

/// The child's side of [`connect_to_child`].
pub fn connect_to_parent() -> io::Result<Connection> {
    let pipe = io::stdout().as_handle().try_clone_to_owned()?;
    close_stream(STD_OUTPUT_HANDLE)?;
    // SAFETY: the handle is a copy that nothing else owns.
    Ok(Box::new(unsafe { NamedPipeClient::from_raw_handle(pipe.into_raw_handle()) }?))
}
