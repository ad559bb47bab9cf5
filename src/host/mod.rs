//! Standing beside a CLI process: its arguments, signals, descendants and connections.
//!
//! Under [`run`], tfbrace starts the CLI. In [`plugin`] mode, the CLI starts tfbrace.

mod arguments;
mod command;
mod connections;
pub mod group_probe;
mod notice;
pub mod plugin;
mod proxies;
mod reattach;
mod run;
mod runtime;
mod server;
mod session;
mod signals;
mod stand_in;

pub use command::exit_code;
pub use notice::say;
pub use proxies::guarded;
pub use run::run;
pub use runtime::block_on;
pub use stand_in::{is_stand_in, stand_in};
