//! What gRPC's frames say of a handler: which HTTP/2 stream it serves, and how far it has come.

use super::view::View;
use crate::golang::process::{Object, StackFrame};

const HANDLE_STREAM: &str = "grpc.(*Server).handleStream";
/// The server, and two words for the transport, come before it.
const STREAM_ARGUMENT: u64 = 3;
const MAKES_STREAMS: &str = "transport.(*http2Server).operateHeaders";
/// The parts of Go in which gRPC reads and waits.
const GO: [&str; 4] = ["runtime.", "sync.", "internal/", "io."];

pub fn stream_id(view: &View, frames: &[StackFrame]) -> Option<u32> {
    let frame = frames.iter().rfind(|frame| frame.function.ends_with(HANDLE_STREAM))?;
    // Later releases wrap the record in one that only servers have.
    let ty = (view.find_type(MAKES_STREAMS, &["st", "Stream"]))
        .or_else(|| view.find_type(MAKES_STREAMS, &["st", "id"]))?;
    let outer = Object::new(view.types, ty, view.argument(frame, STREAM_ARGUMENT)?);
    let stream = outer.field("Stream").unwrap_or(outer);
    stream.field("method")?.string()?.starts_with('/').then_some(())?;
    stream.field("id")?.bits()?.try_into().ok()
}

/// Whether it serves one of go-plugin's own streams, which stay open for as long as the process.
pub fn is_side_stream(frames: &[StackFrame]) -> bool {
    let serves = |name: &str| name.ends_with(").StreamStdio") || name.ends_with(").StartStream");
    frames.iter().any(|frame| frame.function.contains("go-plugin") && serves(frame.function))
}

/// Whether it is still receiving its request, or is already sending its reply.
pub fn is_in_transit(frames: &[StackFrame]) -> bool {
    let is_transport = |name: &str| {
        GO.iter().any(|it| name.starts_with(it)) || name.contains("google.golang.org/grpc")
    };
    frames.iter().all(|frame| is_transport(frame.function))
}
