//! Schemas, values and paths, and the two encodings of a value.

mod emptiness;
mod error;
pub mod json;
pub mod msgpack;
mod number;
mod path;
mod schema;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tree;
mod types;

pub use error::{DecodeError, MAX_DEPTH, Problem};
pub use number::Number;
pub use path::{Name, Path, Step};
pub use schema::{Block, Field, Nested, Nesting, Schema};
pub use tree::{Unknown, Value};
pub use types::Type;
