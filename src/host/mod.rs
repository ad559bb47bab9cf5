//! Standing beside a CLI process: its arguments, signals, descendants and connections.
//!
//! Under [`run`], tfbrace starts the CLI. In [`plugin`] mode, the CLI starts tfbrace. Either way
//! that process stays in the foreground, and leaves the providers to a [`server`].

mod arguments;
mod command;
mod command_server;
mod connections;
mod control;
mod foreground;
pub mod group_probe;
mod listeners;
mod notice;
mod obstacles;
pub mod plugin;
mod plugin_server;
mod proxies;
mod reattach;
mod run;
mod runtime;
pub mod server;
mod server_handle;
mod session;
mod signals;
mod skipped_init;
mod stand_in;
mod standby;

pub use command::exit_code;
pub use control::SERVER_NAME;
pub use notice::say;
pub use proxies::guarded;
pub use run::run;
pub use runtime::block_on;
pub use stand_in::{is_stand_in, stand_in};
