//! Reads the HTTP/2 stream ID of a parked handler out of gRPC's own record of the stream.

use super::memory::Memory;

const HANDLE_STREAM: &str = "google.golang.org/grpc.(*Server).handleStream(";

pub fn id(memory: &Memory, trace: &str) -> Option<u32> {
    let stream = address(trace)?;
    // A client's IDs are odd, and the pointers that other releases keep in their place are even.
    let id_at = |address: u64| memory.u32(address).ok().filter(|id| id % 2 == 1);
    // First in the record; then first in a record that it points to; then further on.
    id_at(stream)
        .or_else(|| id_at(memory.u64(stream).ok()?))
        .or_else(|| id_at(stream.checked_add(108)?))
}

/// The fourth word of `handleStream`'s arguments. The server and the transport come before it.
fn address(trace: &str) -> Option<u64> {
    // The panic's message may quote a trace, and under `GOTRACEBACK=all` others follow its own.
    let own = trace.rsplit("\n\ngoroutine ").find(|goroutine| {
        goroutine.lines().next().is_some_and(|header| header.contains("[running"))
            && goroutine.contains(HANDLE_STREAM)
    })?;
    let arguments = own.lines().rev().find_map(|line| line.split_once(HANDLE_STREAM))?.1;
    // Go puts `?` after a word that may be stale, which then does not parse.
    let word = arguments.trim_end_matches(')').split(", ").nth(3)?;
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}
