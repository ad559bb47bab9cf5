//! go-plugin, the layer under the provider protocol: handshake, mTLS, side services and logs.

mod handshake;
pub mod http2;
mod link;
mod log;
mod tls;

pub use handshake::{Address, Handshake, HandshakeError};
pub use link::{Exchange, Link, LinkError};
pub use log::{Level, ProviderLog, Record};
pub use tls::{Identity, TlsError};

pub const COOKIE_VARIABLE: &str = "TF_PLUGIN_MAGIC_COOKIE";
pub const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
pub const CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
pub const VERSIONS_VARIABLE: &str = "PLUGIN_PROTOCOL_VERSIONS";
/// go-plugin makes these up anew for each launch.
pub const VARIABLES_OF_ONE_LAUNCH: [&str; 2] = [CERTIFICATE_VARIABLE, VERSIONS_VARIABLE];

/// The side services. They are about a process, so each leg of the proxy has its own.
pub const SHUTDOWN: &str = "/plugin.GRPCController/Shutdown";
pub const STDIO: &str = "/plugin.GRPCStdio/StreamStdio";
pub const BROKER: &str = "/plugin.GRPCBroker/StartStream";
