//! Go's tracebacks, and their fingerprints.

mod backwards;
mod class;
mod fingerprint;
mod frame;
mod lexer;
mod log_line;
mod prefix;
mod reader;
mod recovered;
mod stack;
mod stderr;
#[cfg(test)]
mod tests;
mod traceback;

pub use self::class::Class;
pub use self::fingerprint::fingerprint_without_trace;
pub use self::frame::{Frame, rpc_name};
pub use self::lexer::first_token;
pub use self::log_line::{starts_log_record, without_log_time};
pub use self::prefix::{Likeness, LinePrefix};
pub use self::reader::Reader;
pub use self::stack::Found;
pub use self::stderr::starts_trace;
pub use self::traceback::Trace;
